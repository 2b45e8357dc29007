"""All that an open page shows live. It is always sent whole, so no lost message can skew it."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from devices.models import DEVICE_TYPES, Maintenance, Ward
from harweb.access.rights import Right, own_wards, wards_for
from harweb.accounts.models import User
from harweb.alerts.models import Contact
from harweb.board.cards import Deck
from harweb.board.incidents import leads_in
from harweb.board.memo import AFRESH, Afresh
from harweb.board.on_shift import shift_state
from harweb.board.overview import alerts_by_ward, head_counts
from harweb.board.tiles import Roster
from harweb.core import words
from harweb.core.push import Changed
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

Ids = tuple[int, ...]


class View(NamedTuple):
    """What one page shows live."""

    ward_ids: Ids
    """Whose alerts reach it."""
    board_of: int | None = None
    resident_id: int | None = None
    other_ids: Ids = ()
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
    """A page's state. Each kind of news has only its own part looked up anew."""

    def __init__(self, view: View, memo: Afresh = AFRESH) -> None:
        self.view, self.memo, self.deck = view, memo, Deck(view.ward_ids)
        shown = Q(room__ward=view.board_of) if view.board_of else Q(resident=view.resident_id)
        self.stays = Stay.objects.in_wards(view.ward_ids).filter(shown)
        self.roster: Roster | None = None
        self.rest: dict[str, Any] = {}

    def read(self, changed: Changed, *, now: datetime) -> dict[str, Any]:
        """The first reading must be of anything."""
        if changed >= Changed.ANYTHING:
            self._read_the_rest(now)
        if changed >= Changed.ALERTS:
            self._read_alerts(now)
        return self.rest | {"residents": self.roster.tiles(now=now) if self.roster else []}

    def _read_the_rest(self, now: datetime) -> None:
        view, memo, ward_ids = self.view, self.memo, self.view.ward_ids
        memo.review(now=now)
        self.head_counts = head_counts(ward_ids, now=now) if view.is_overview else {}
        self.wards = memo(_wards, ward_ids if view.is_overview else (), view.other_ids, now=now)
        if view.board_of or view.resident_id:
            self.roster = Roster(self.stays, now=now, memo=memo)
        warnings = [
            memo(_warning, ward_ids, now=now),
            *(_maintenance_words(work, now) for work in memo(_maintenance, ward_ids, now=now)),
        ]
        self.rest = {"trouble": _trouble(ward_ids, now), "advice": ""}
        if view.board_of:
            self.rest["advice"] = memo(_advice, view.board_of, now=now)
            self.rest["shift"] = shift = shift_state(view.board_of, now=now, memo=memo)
            warnings.insert(0, shift["warning"])
        self.rest["warning"] = " ".join(filter(None, warnings))

    def _read_alerts(self, now: datetime) -> None:
        self.rest["alerts"], self.rest["more"], leads = self.deck.read(now=now)
        listed, others = self.wards
        lines = alerts_by_ward(others, leads_in(self.view.other_ids))
        self.rest["elsewhere"] = [line for line in lines if line["alarm"]]
        if self.view.is_overview:
            lines = alerts_by_ward(listed, leads)
            self.rest["wards"] = [line | self.head_counts[line["id"]] for line in lines]


def live_state(view: View, *, now: datetime) -> dict[str, Any]:
    return LiveState(view).read(Changed.ANYTHING, now=now)


def _wards(*groups: Ids, now: datetime) -> list[list[Ward]]:
    return [list(Ward.objects.filter(pk__in=ids)) for ids in groups]


def _trouble(ward_ids: Ids, now: datetime) -> str:
    if why := health.stoppage(now=now):
        return str(SET_BACK if why is health.Stoppage.CLOCK_SET_BACK else STOPPED)
    if (delay := health.delay(ward_ids, now=now)) > health.BEHIND_AFTER:
        return _(
            "Monitoring is %(duration)s behind, so alerts are delayed. "
            "Check on residents in person."
        ) % {"duration": words.duration(delay.total_seconds())}
    return ""


def _maintenance(ward_ids: Ids, *, now: datetime) -> list[Maintenance]:
    going_on = Maintenance.objects.filter(ward__in=ward_ids, ends_at__gt=now)
    return list(going_on.prefetch_related(*DEVICE_TYPES))


def _maintenance_words(work: Maintenance, now: datetime) -> str:
    return _(
        "%(device)s is under maintenance until %(time)s%(note)s. "
        "Its faults raise no alert, but a resident who is not monitored still does."
    ) % {
        "device": work.device,
        "time": words.clock(work.ends_at, now),
        "note": f" ({work.note})" * bool(work.note),
    }


def _warning(ward_ids: Ids, *, now: datetime) -> str:
    contacts = Contact.objects.in_wards(ward_ids).filter(Contact.failing(now))
    hooks = Webhook.objects.in_wards(ward_ids).filter(Webhook.failing(now))
    names = sorted({str(destination) for destination in (*contacts, *hooks)})
    if not names:
        return ""
    return _("Messages to %(names)s are not getting through.") % {"names": ", ".join(names)}


def _advice(ward_id: int, *, now: datetime) -> str:
    """What is not set up. It is no alarm."""
    alone = not Contact.objects.filter(ward=ward_id).exists()
    no_contact = _("This ward has no contact, so alerts reach only its screens and phones.") * alone
    return f"{no_contact} {heartbeat.shortfall()}".strip()
