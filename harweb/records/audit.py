"""Write the audit log."""

from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.contrib.auth.base_user import AbstractBaseUser
from django.db.models import Model
from django.utils import timezone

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


visit: ContextVar[Visit | None] = ContextVar("visit", default=None)


def record(
    kind: Kind, text: str, about: Model | None = None, *, by: AbstractBaseUser | None, now: datetime
) -> None:
    """Add an entry. ``text`` can never be erased, so it must not name a resident.

    It is in English, whoever acts. `test_audited_verbs.py` holds every route to both.
    """
    if current := visit.get():
        current.recorded = True
    AuditEntry.objects.create(
        at=now,
        kind=kind,
        by_id=by.pk if by else None,
        ward_id=_ward_id(about) if about else None,
        resident_id=resident_id(about),
        text=text[:300],
        subject=f"{about._meta.verbose_name_raw} {about.pk or ''}".strip() if about else "",
        address=current.address if current else "",
    )


def change(
    text: str, about: Model | None = None, *, by: AbstractBaseUser | None, now: datetime
) -> None:
    """Add the entry for a change, in the transaction of the verb that makes it."""
    record(Kind.CHANGE, text, about, by=by, now=now)


def record_view(text: str, about: Model | None, *, by: AbstractBaseUser) -> None:
    now = timezone.now()
    lately = AuditEntry.objects.filter(resident=resident_id(about), at__gt=now - ONE_LOOK)
    if not lately.filter(by=by.pk, text=text).exists():
        record(Kind.VIEW, text, about, by=by, now=now)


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


def signed_in(user: AbstractBaseUser, **signal: Any) -> None:
    record(Kind.SIGN_IN, "Signed in", by=user, now=timezone.now())


def signed_out(user: AbstractBaseUser | None, **signal: Any) -> None:
    if user:
        record(Kind.SIGN_IN, "Signed out", by=user, now=timezone.now())
