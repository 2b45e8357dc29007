"""All that an open page shows live. It is always read whole, so no lost message can skew it."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q

from devices.models import DEVICE_TYPES, Maintenance
from harweb.access.rights import Right, own_wards, wards_for
from harweb.accounts.models import User
from harweb.alerts.models import Contact
from harweb.board.cards import cards
from harweb.board.tiles import Roster
from harweb.core import words
from harweb.integrations.models import Webhook
from harweb.monitoring import health, heartbeat
from recognition.models import Stay

STOPPED = "Monitoring has stopped. No new alerts can be raised: check on residents in person."
SET_BACK = (
    "The server's clock has gone back, so readings may be refused. "
    "Check on residents in person, and have the clock put right."
)


class View(NamedTuple):
    """What one page shows live."""

    ward_ids: tuple[int, ...]
    """Whose alerts reach it."""
    board_of: int | None = None
    resident_id: int | None = None


def alerting_wards(viewer: User, ward_id: int) -> tuple[int, ...]:
    """Return the wards whose alerts reach a page about ``ward_id``: it, and the viewer's own.

    There are none if the viewer may not see that ward.
    """
    shown = Q(pk=ward_id) | Q(pk__in=own_wards(viewer))
    ward_ids = tuple(wards_for(viewer, Right.VIEW_BOARD).filter(shown).values_list("pk", flat=True))
    return ward_ids if ward_id in ward_ids else ()


class LiveState:
    """A page's state. New readings alone change only its tiles, which `read` looks up anew."""

    def __init__(self, view: View, *, now: datetime) -> None:
        self.ward_ids = ward_ids = list(view.ward_ids)
        self.roster = None
        if view.board_of or view.resident_id:
            shown = Q(room__ward=view.board_of) if view.board_of else Q(resident=view.resident_id)
            self.roster = Roster(Stay.objects.in_wards(ward_ids).filter(shown), now=now)
        self.rest: dict[str, Any] = {
            "trouble": _trouble(ward_ids, now),
            "warning": " ".join([_warning(ward_ids, now), *_maintenance(ward_ids, now)]).strip(),
            "advice": _advice(view.board_of) if view.board_of else "",
        }
        self.read_alerts(now=now)

    def read_alerts(self, *, now: datetime) -> None:
        self.rest["alerts"], self.rest["more"] = cards(self.ward_ids, now=now)

    def read(self, *, now: datetime) -> dict[str, Any]:
        return self.rest | {"residents": self.roster.tiles(now=now) if self.roster else []}


def live_state(view: View, *, now: datetime) -> dict[str, Any]:
    return LiveState(view, now=now).read(now=now)


def _trouble(ward_ids: list[int], now: datetime) -> str:
    if why := health.stoppage(now=now):
        return SET_BACK if why is health.Stoppage.CLOCK_SET_BACK else STOPPED
    if (delay := health.delay(ward_ids, now=now)) > health.BEHIND_AFTER:
        behind = words.duration(delay.total_seconds())
        return (
            f"Monitoring is {behind} behind, so alerts are delayed. Check on residents in person."
        )
    return ""


def _maintenance(ward_ids: list[int], now: datetime) -> list[str]:
    going_on = Maintenance.objects.filter(ward__in=ward_ids, ends_at__gt=now)
    return [
        f"{work.device} is under maintenance until {words.clock(work.ends_at, now)}"
        + f" ({work.note})" * bool(work.note)
        + ". Its faults raise no alert, but a resident who is not monitored still does."
        for work in going_on.select_related(*DEVICE_TYPES)
    ]


def _warning(ward_ids: list[int], now: datetime) -> str:
    contacts = Contact.objects.in_wards(ward_ids).filter(Contact.failing(now))
    hooks = Webhook.objects.in_wards(ward_ids).filter(Webhook.failing(now))
    names = sorted({str(destination) for destination in (*contacts, *hooks)})
    return f"Messages to {', '.join(names)} are not getting through." if names else ""


def _advice(ward_id: int) -> str:
    """What is not set up. It is no alarm."""
    alone = not Contact.objects.filter(ward=ward_id).exists()
    no_contact = "This ward has no contact, so alerts go no further than its screens. " * alone
    return (no_contact + heartbeat.shortfall()).strip()
