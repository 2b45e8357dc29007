"""The only place that knows who may see which ward."""

from datetime import datetime
from enum import StrEnum, auto

from django.contrib.auth.models import AnonymousUser
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from devices.models import Ward
from harweb.access.models import Membership
from harweb.accounts.models import Role, User


class Right(StrEnum):
    VIEW_BOARD = auto()
    VIEW_RESIDENTS = auto()
    ANSWER_ALERTS = auto()
    GIVE_CARE = auto()
    """Care plans, pauses, sensors' wearers, teaching and corrections."""
    MANAGE_WARD = auto()
    """Admissions, the escalation chain, wall displays and models."""
    VIEW_DEVICES = auto()
    MANAGE_DEVICES = auto()
    KEEP_RECORDS = auto()
    MANAGE_STAFF = auto()
    ADMINISTER = auto()


# An API token's scopes are rights.
SCOPE_WORDS = {
    Right.VIEW_BOARD: "See the board",
    Right.VIEW_RESIDENTS: "Read residents, alerts and events",
    Right.ANSWER_ALERTS: "Claim and resolve alerts",
    Right.GIVE_CARE: "Change care plans, pauses, agreements and labels",
    Right.MANAGE_WARD: "Manage admissions, escalation, webhooks and models",
    Right.VIEW_DEVICES: "Read rooms, devices and faults",
    Right.MANAGE_DEVICES: "Manage rooms, devices and faults",
    Right.KEEP_RECORDS: "Read reports and the audit log; export and erase",
    Right.MANAGE_STAFF: "Manage staff and tokens",
    Right.ADMINISTER: "Set retention, and add wards",
}


_WATCH = {Right.VIEW_BOARD, Right.VIEW_RESIDENTS, Right.ANSWER_ALERTS, Right.VIEW_DEVICES}
RIGHTS: dict[str, set[Right]] = {
    Role.STATION: {Right.VIEW_BOARD},
    Role.INTEGRATION: _WATCH,
    Role.CAREGIVER: _WATCH | {Right.GIVE_CARE},
    Role.TECHNICIAN: {Right.VIEW_DEVICES, Right.MANAGE_DEVICES},
    Role.MANAGER: set(Right) - {Right.ADMINISTER},
    Role.ADMINISTRATOR: set(Right),
}


def rights_of(user: User | AnonymousUser) -> set[Right]:
    if not isinstance(user, User) or not user.is_active:
        return set()
    return {right for right in RIGHTS[user.role] if user.scopes is None or right in user.scopes}


def wards_for(user: User | AnonymousUser, right: Right) -> QuerySet[Ward]:
    if not isinstance(user, User) or right not in rights_of(user):
        return Ward.objects.none()
    return Ward.objects.all() if user.role == Role.ADMINISTRATOR else own_wards(user)


def own_wards(user: User) -> QuerySet[Ward]:
    """Return the wards of which ``user`` is a member now."""
    return Ward.objects.filter(pk__in=_valid_at(timezone.now()).filter(user=user).values("ward"))


def held_in_ward(right: Right, now: datetime) -> Q:
    """Filter rows that have a ``user`` and a ``ward`` to those whose user has the right there."""
    roles = [role for role, rights in RIGHTS.items() if right in rights]
    member = Exists(_valid_at(now).filter(user=OuterRef("user"), ward=OuterRef("ward")))
    return Q(Q(user__role=Role.ADMINISTRATOR) | member, user__is_active=True, user__role__in=roles)


def _valid_at(now: datetime) -> QuerySet[Membership]:
    return Membership.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now))
