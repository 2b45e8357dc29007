"""Write the audit log, and search it."""

from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from harweb.access.models import Membership
from harweb.access.rights import Right, rights_of, wards_for
from harweb.accounts.models import User
from harweb.core.spans import local_moment
from harweb.records.models import AuditEntry
from recognition.models import Resident

Kind = AuditEntry.Kind
# Pages refresh themselves and programs poll. Within this time that is still one look.
ONE_LOOK = timedelta(minutes=10)


@dataclass
class Visit:
    """The request that is being answered."""

    address: str
    recorded: bool = False
    undone: bool = False


visit: ContextVar[Visit | None] = ContextVar("visit", default=None)


def record(
    kind: Kind, text: str, about: Model | None = None, *, by: User | None, now: datetime
) -> None:
    """Add an entry. ``text`` can never be erased, so it must not name a resident."""
    if current := visit.get():
        current.recorded = True
    AuditEntry.objects.create(
        at=now,
        kind=kind,
        by=by,
        ward_id=_ward_id(about) if about else None,
        resident_id=resident_id(about),
        text=text[:300],
        subject=f"{about._meta.verbose_name} {about.pk or ''}".strip() if about else "",
        address=current.address if current else "",
    )


def change(text: str, about: Model | None = None, *, by: User | None, now: datetime) -> None:
    """Add the entry for a change, in the transaction of the verb that makes it."""
    record(Kind.CHANGE, text, about, by=by, now=now)


def record_view(text: str, about: Model | None, *, by: User) -> None:
    now = timezone.now()
    lately = AuditEntry.objects.filter(resident=resident_id(about), at__gt=now - ONE_LOOK)
    if not lately.filter(by=by, text=text).exists():
        record(Kind.VIEW, text, about, by=by, now=now)


def undone() -> None:
    """Say that the request's change was rolled back, so that it is not logged as made."""
    if current := visit.get():
        current.undone = True


def resident_id(about: Model | None) -> int | None:
    return about.pk if isinstance(about, Resident) else getattr(about, "resident_id", None)


def _ward_id(about: Model) -> int | None:
    if about._meta.model_name == "ward":
        return int(about.pk)
    # Their labels and timeline may be from rooms of a ward that they have left. An alert is not
    # only theirs: it is also the ward's that had to answer it.
    if about._meta.model_name != "alert" and (resident := resident_id(about)):
        return Resident.objects.filter(pk=resident).values_list("ward", flat=True).first()
    *steps, last = getattr(about, "ward_path", "ward").split("__")
    owner: Any = about
    for step in steps:
        owner = getattr(owner, step)
    return getattr(owner, f"{last}_id", None)


def signed_in(user: User, **signal: Any) -> None:
    record(Kind.SIGN_IN, "Signed in", by=user, now=timezone.now())


def signed_out(user: User | None, **signal: Any) -> None:
    if user:
        record(Kind.SIGN_IN, "Signed out", by=user, now=timezone.now())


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
