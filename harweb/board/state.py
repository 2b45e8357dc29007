"""All that an open page shows live. It is always read whole, so no lost message can skew it."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from devices.models import DEVICE_TYPES, Maintenance
from harweb.access.rights import Right, own_wards, wards_for
from harweb.accounts.models import User
from harweb.alerts.models import Contact
from harweb.board.cards import cards
from harweb.board.on_shift import shift_state
from harweb.board.overview import alerts_by_ward, head_counts
from harweb.board.tiles import Roster
from harweb.core import words
from harweb.integrations.models import Webhook
from harweb.monitoring import health, heartbeat
from recognition.models import Stay

STOPPED = gettext_lazy(
    "Monitoring has stopped. No new alerts can be raised: check on residents in person."
)
SET_BACK = gettext_lazy(
    "The server's clock has gone back, so readings may be refused. "
    "Check on residents in person, and have the clock put right."
)


class View(NamedTuple):
    """What one page shows live."""

    ward_ids: tuple[int, ...]
    """Whose alerts reach it."""
    board_of: int | None = None
    resident_id: int | None = None
    other_ids: tuple[int, ...] = ()
    """The wards that its viewer may see but does not hear, as an administrator may."""
    is_overview: bool = False
    language: str = ""


def view_for(viewer: User, ward_id: int | None) -> View | None:
    """Return what a page about ``ward_id`` hears: that ward, and the viewer's own.

    The overview, which is about no one ward, hears all that the viewer may see.
    """
    wards = wards_for(viewer, Right.VIEW_BOARD).annotate(is_own=Q(pk__in=own_wards(viewer)))
    is_own = dict(wards.values_list("pk", "is_own"))
    if ward_id is None:
        return View(tuple(is_own), is_overview=True) if is_own else None
    if ward_id not in is_own:
        return None
    heard = tuple(pk for pk in is_own if is_own[pk] or pk == ward_id)
    return View(heard, other_ids=tuple(pk for pk in is_own if pk not in heard))


class LiveState:
    """A page's state. New readings alone change only its tiles, which `read` looks up anew."""

    def __init__(self, view: View, *, now: datetime) -> None:
        self.view = view
        self.ward_ids = ward_ids = list(view.ward_ids)
        self.head_counts = head_counts(ward_ids, now=now) if view.is_overview else {}
        self.roster = None
        if view.board_of or view.resident_id:
            shown = Q(room__ward=view.board_of) if view.board_of else Q(resident=view.resident_id)
            self.roster = Roster(Stay.objects.in_wards(ward_ids).filter(shown), now=now)
        self.rest: dict[str, Any] = {
            "trouble": _trouble(ward_ids, now),
            "warning": " ".join([_warning(ward_ids, now), *_maintenance(ward_ids, now)]).strip(),
            "advice": _advice(view.board_of) if view.board_of else "",
        }
        if view.board_of:
            self.rest["shift"] = shift = shift_state(view.board_of, now=now)
            self.rest["warning"] = f"{shift['warning']} {self.rest['warning']}".strip()
        self.read_alerts(now=now)

    def read_alerts(self, *, now: datetime) -> None:
        self.rest["alerts"], self.rest["more"] = cards(self.ward_ids, now=now)
        others = alerts_by_ward(self.view.other_ids)
        self.rest["elsewhere"] = [ward for ward in others if ward["alarm"]]
        if self.view.is_overview:
            wards = alerts_by_ward(self.ward_ids)
            self.rest["wards"] = [ward | self.head_counts[ward["id"]] for ward in wards]

    def read(self, *, now: datetime) -> dict[str, Any]:
        return self.rest | {"residents": self.roster.tiles(now=now) if self.roster else []}


def live_state(view: View, *, now: datetime) -> dict[str, Any]:
    return LiveState(view, now=now).read(now=now)


def _trouble(ward_ids: list[int], now: datetime) -> str:
    if why := health.stoppage(now=now):
        return str(SET_BACK if why is health.Stoppage.CLOCK_SET_BACK else STOPPED)
    if (delay := health.delay(ward_ids, now=now)) > health.BEHIND_AFTER:
        return _(
            "Monitoring is %(duration)s behind, so alerts are delayed. "
            "Check on residents in person."
        ) % {"duration": words.duration(delay.total_seconds())}
    return ""


def _maintenance(ward_ids: list[int], now: datetime) -> list[str]:
    going_on = Maintenance.objects.filter(ward__in=ward_ids, ends_at__gt=now)
    sentence = _(
        "%(device)s is under maintenance until %(time)s%(note)s. "
        "Its faults raise no alert, but a resident who is not monitored still does."
    )
    return [
        sentence
        % {
            "device": work.device,
            "time": words.clock(work.ends_at, now),
            "note": f" ({work.note})" * bool(work.note),
        }
        for work in going_on.select_related(*DEVICE_TYPES)
    ]


def _warning(ward_ids: list[int], now: datetime) -> str:
    contacts = Contact.objects.in_wards(ward_ids).filter(Contact.failing(now))
    hooks = Webhook.objects.in_wards(ward_ids).filter(Webhook.failing(now))
    names = sorted({str(destination) for destination in (*contacts, *hooks)})
    if not names:
        return ""
    return _("Messages to %(names)s are not getting through.") % {"names": ", ".join(names)}


def _advice(ward_id: int) -> str:
    """What is not set up. It is no alarm."""
    alone = not Contact.objects.filter(ward=ward_id).exists()
    no_contact = _("This ward has no contact, so alerts reach only its screens and phones.") * alone
    return f"{no_contact} {heartbeat.shortfall()}".strip()
