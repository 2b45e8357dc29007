"""Keep each resident's account, as spells. The caller owns the transaction."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.clock import MICROSECOND, as_datetime, as_us
from devices.models import Room
from harweb.alerts.ledger import Ledger, Whose, ledger_of, open_ledgers
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import CarePlan, Spell
from harweb.alerts.rules.base import Priority
from harweb.alerts.rules.watching import NOT_MONITORED, UNMONITORED
from harweb.alerts.timers import for_possible_fall, judge, last_seen_doing
from harweb.core.push import refresh_on_commit
from pipeline.activities import ABOUT, FALL, LYING, ON_FEET, SEATED, UNPLACED
from pipeline.conditions import ENDED_BY, FELT, GONE, Condition, Kind, Witness
from pipeline.sightings import FALL_SETTLES_US, Sighting
from pipeline.signals import SIGNALS
from recognition import whereabouts
from recognition.attribution import Tenure
from recognition.episodes import LONGEST
from recognition.following import Report
from recognition.models import Agreement, Assignment, Episode, Resident, RoomTrack, Stay, Track

_residents = bulk.Query(
    lambda ids, _: Resident.objects.filter(pk__in=ids).order_by().values_list("pk", "ward")
)
_rooms = bulk.Query(
    lambda ids, _: Room.objects.filter(pk__in=ids).order_by().values_list("pk", "ward")
)


@bulk.Query
def _on_a_mat(residents: RawSQL, since: datetime) -> QuerySet[RoomTrack, Any]:
    found = RoomTrack.objects.filter(pk__in=residents, on_mat=True, checked_at__gt=since)
    return found.values_list("pk")


@bulk.Query
def _seen(residents: RawSQL, since: datetime) -> QuerySet[Track, Any]:
    found = Track.objects.filter(resident__in=residents, known_at__gt=since)
    return found.values_list("resident", "sensor__room")


def wards_of(tenures: Sequence[Tenure]) -> list[int]:
    """Alerts go to the ward that a resident is in now, which need not be where they were seen."""
    of_resident = dict(_residents.rows({t.resident_id for t in tenures}))
    of_room = dict(_rooms.rows({t.room_id for t in tenures if not t.resident_id}))
    return [of_resident[t.resident_id] if t.resident_id else of_room[t.room_id] for t in tenures]


def record(reports: Sequence[Report], ward_ids: Sequence[int], *, now: datetime) -> list[Ledger]:
    """Enter what recognition found, and return the ledgers, whose spells are still to be judged."""
    eventful: dict[Whose, list[tuple[Report, int]]] = defaultdict(list)
    for report, ward_id in zip(reports, ward_ids, strict=True):
        if report.sightings or report.changes:
            eventful[Whose.of(report.tenure)].append((report, ward_id))
    if not eventful:
        return []
    lock_wards(ward_id for own in eventful.values() for _, ward_id in own)
    ledgers = open_ledgers({whose: _earliest(own) for whose, own in eventful.items()}, now=now)
    _weigh_witnesses(eventful, ledgers, now)
    for whose, own in eventful.items():
        for report, ward_id in own:
            _enter(report, ward_id, ledgers[whose])
    return list(ledgers.values())


def _weigh_witnesses(
    eventful: dict[Whose, list[tuple[Report, int]]], ledgers: dict[Whose, Ledger], now: datetime
) -> None:
    """Tell the accounts that have doubtful news which surer sensors see the resident now."""
    doubting = [
        whose.resident_id
        for whose, own in eventful.items()
        if any(seen.doubtful for report, _ in own for seen in report.sightings)
    ]
    if not any(doubting):
        return
    lately = now - whereabouts.LAPSES_AFTER
    for (pk,) in _on_a_mat.rows(doubting, lately):
        ledgers[Whose(pk)].account.on_mat = True
    for pk, room_id in _seen.rows(doubting, lately):
        ledgers[Whose(pk)].account.is_worn |= room_id is None


def _earliest(reports: Sequence[tuple[Report, int]]) -> datetime:
    seen = [one.at_us for report, _ in reports for one in report.sightings]
    return as_datetime(min(seen + [one.at_us for report, _ in reports for one in report.changes]))


def _enter(report: Report, ward_id: int, ledger: Ledger) -> None:
    account, tenure = ledger.account, report.tenure
    witness = Witness(report.sensor.pk, report.sensor.is_worn)
    for seen in report.sightings:
        if seen.activity == FALL:
            refresh_on_commit([ward_id])
            if _has_refused(tenure):
                continue
        if seen.possible and not _wants_possible_falls(tenure, as_datetime(seen.at_us)):
            account.pass_over(seen, witness)
        else:
            account.see(seen, witness)
    for change in report.changes:
        account.feel(change, witness)
    if report.backfilled or tenure.ended_at:
        _bring_up_to_date(ledger, report)
    ledger.copy_changes(report, ward_id)


def _wants_possible_falls(tenure: Tenure, at: datetime) -> bool:
    """One that nobody will answer must not have them down, which would hide their exits."""
    plan = CarePlan.of(tenure.resident_id or 0).settings
    return for_possible_fall(plan, at).priority not in (Priority.OFF, Priority.LOG)


def _has_refused(tenure: Tenure) -> bool:
    """Misdated samples may slip past the check at ingest, which goes by their dates."""
    theirs = Q(resident=tenure.resident_id)
    there = Stay.objects.filter(room=tenure.room_id, ended_at=None).values("resident")
    return (
        Agreement.withdrawn()
        .filter(theirs if tenure.resident_id else Q(resident__in=there))
        .exists()
    )


def _bring_up_to_date(ledger: Ledger, report: Report) -> None:
    """Hold what evidence from the past has left open against what was seen since."""
    account, tenure, done = ledger.account, report.tenure, set[Condition]()
    while left := [c for c in account.changed if c.ended_us is None and c not in done]:
        done.add(condition := left[0])
        if condition.kind in FELT:
            if tenure.ended_at and not _still_has(tenure, report.sensor.pk):
                account.end(condition, as_us(tenure.ended_at), cut_short=True)
        elif later := _seen_over(condition, ledger.whose, report.until):
            account.see(*later)
    if tenure.ended_at and not _is_staying(tenure):
        for condition in [c for c in account.changed if c.ended_us is None]:
            account.end(condition, as_us(tenure.ended_at), cut_short=True)


def _seen_over(open_: Condition, whose: Whose, since: datetime) -> tuple[Sighting, Witness] | None:
    since = max(since, as_datetime(open_.started_us + FALL_SETTLES_US) + MICROSECOND)
    ending = Q(activity__in=ENDED_BY[open_.kind])
    if open_.kind == Kind.DOWN:
        ending &= Q(sensor=open_.witness.id) | Q(activity__in=ON_FEET, sensor__room=None)
    for signal in SIGNALS.values():
        if signal.stoop_s:
            brief = Q(ended_at__lt=F("started_at") + timedelta(seconds=signal.stoop_s))
            ending &= ~(brief & Q(activity=LYING, sensor__signal=signal.name))
    later = Episode.objects.filter(
        whose.filter, ending, started_at__gte=since - LONGEST, ended_at__gte=since
    )
    if not (episode := later.select_related("sensor").order_by("started_at").first()):
        return None
    at_us = as_us(max(episode.started_at, since))
    return Sighting(episode.activity, at_us), Witness(episode.sensor_id, episode.sensor.is_worn)


def _still_has(tenure: Tenure, sensor_id: int) -> bool:
    held = Assignment.objects.filter(resident=tenure.resident_id, ended_at=None)
    return held.filter(sensor=sensor_id).exists()


def _is_staying(tenure: Tenure) -> bool:
    """A room is always there."""
    staying = Stay.objects.filter(resident=tenure.resident_id, ended_at=None)
    return not tenure.resident_id or staying.exists()


def end(spells: Iterable[Spell], *, now: datetime, cut_short: bool = False) -> None:
    """End open spells. The caller holds their wards' locks."""
    ending = list(spells)
    for spell in ending:
        spell.ended_at, spell.cut_short = max(now, spell.started_at), cut_short
        if spell.kind == UNMONITORED:
            # If its alert was held back until now, it would call someone for nothing.
            spell.settled = [NOT_MONITORED.name]
    judge(ending, until=now, now=now)


def end_unfelt(resident_ids: Iterable[int], *, now: datetime) -> None:
    """End the spells that only a sensor which they no longer have could end."""
    held = Assignment.objects.filter(
        resident=OuterRef("resident"), sensor=OuterRef("sensor"), ended_at=None
    )
    felt = Spell.objects.filter(resident__in=resident_ids, kind__in=FELT + GONE, ended_at=None)
    end(felt.exclude(Exists(held)), now=now, cut_short=True)


def attend_fall(down: Spell, *, now: datetime) -> None:
    """Take the word of staff that it is over. Someone who is then lying has been put to bed."""
    ledger, doing = ledger_of(down, now=now), last_seen_doing(down.resident_id)
    nowhere = ON_FEET | ABOUT | UNPLACED
    place = Kind.IN_CHAIR if doing in SEATED else None if doing in nowhere else Kind.IN_BED
    ledger.account.attend(place, max(as_us(now), as_us(down.started_at)))
    ledger.copy(down.ward_id, down.room_id)
    judge(ledger.changed.values(), until=now, now=now)
