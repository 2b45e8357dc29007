"""Search the audit log."""

from datetime import date, timedelta

from django.db.models import Q, QuerySet

from harweb.access.models import Membership
from harweb.access.rights import Right, rights_of, wards_for
from harweb.accounts.models import User
from harweb.core.spans import local_moment
from harweb.records.models import AuditEntry
from recognition.models import Resident


def visible_to(user: User) -> QuerySet[AuditEntry]:
    """Return what happened in a manager's wards, and what their staff did outside any ward."""
    if Right.ADMINISTER in rights_of(user):
        return AuditEntry.objects.all()
    wards = list(wards_for(user, Right.KEEP_RECORDS))
    staff = Membership.objects.filter(ward__in=wards).values("user")
    theirs = Q(resident__in=Resident.objects.in_wards(wards).values("pk"))
    elsewhere = Q(ward=None, resident=None, by__in=staff)
    return AuditEntry.objects.filter(Q(ward__in=wards) | theirs | elsewhere)


def names_for(user: User) -> dict[int, str]:
    """Return what to call each resident. One who has left for another ward is only a number."""
    own = Resident.objects.in_wards(wards_for(user, Right.KEEP_RECORDS))
    moved = Resident.objects.values_list("pk", flat=True)
    return {pk: f"Moved resident {pk}" for pk in moved} | dict(own.values_list("pk", "name"))


def search(
    user: User, q: str = "", kind: str = "", first: date | None = None, last: date | None = None
) -> QuerySet[AuditEntry]:
    """Each word of ``q`` must be in the entry's text, or name its person or its resident."""
    found = visible_to(user)
    names = Resident.objects.in_wards(wards_for(user, Right.KEEP_RECORDS)).values_list("pk", "name")
    for word in q.casefold().split()[:8]:
        # Compared here, because SQLite knows the cases of ASCII letters only.
        residents = [pk for pk, name in names if word in name.casefold()]
        staff = [u.pk for u in User.objects.all() if word in f"{u} {u.username}".casefold()]
        found = found.filter(Q(text__icontains=word) | Q(resident__in=residents) | Q(by__in=staff))
    if kind:
        found = found.filter(kind=kind)
    if first:
        found = found.filter(at__gte=local_moment(first))
    if last:
        found = found.filter(at__lt=local_moment(last + timedelta(1)))
    return found
