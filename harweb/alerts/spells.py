"""Open and close spells. The caller owns the transaction."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from devices.clock import as_datetime
from devices.models import Room
from harweb.alerts.judging import judge
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Spell
from harweb.alerts.rules import NOT_MONITORED, UNMONITORED
from harweb.push import refresh_on_commit
from pipeline.spells import EXITS, Kind
from pipeline.watching import ACTIVITY, FALLS
from recognition.lineup import Lineups
from recognition.models import Resident
from recognition.tenures import Tenure
from recognition.tracking import Report

# How long someone lay still cannot be told from a short stretch of late data.
BACKFILLED_KINDS = (Kind.SAT_UP, *EXITS, Kind.DOWN)


def record(reports: Sequence[Report], *, now: datetime) -> set[int]:
    """Store what recognition found, raise what is due, and return the wards concerned."""
    wards = _wards_of([report.tenure for report in reports])
    eventful = [(r, ward) for r, ward in zip(reports, wards, strict=True) if r.changes]
    if eventful:
        lock_wards(ward for _, ward in eventful)
        lineups = Lineups(report.tenure.room_id for report, _ in eventful)
        for report, ward_id in eventful:
            _record(report, ward_id, lineups, now)
            if any(change.kind == Kind.DOWN for change in report.changes):
                refresh_on_commit([ward_id])
    return set(wards)


def _wards_of(tenures: list[Tenure]) -> list[int]:
    """Alerts go to the ward that a resident is in now, which need not be where they were seen."""
    residents = Resident.objects.filter(pk__in={t.resident_id for t in tenures if t.resident_id})
    rooms = Room.objects.filter(pk__in={t.room_id for t in tenures if not t.resident_id})
    of_resident = dict(residents.order_by().values_list("pk", "ward"))
    of_room = dict(rooms.values_list("pk", "ward"))
    return [of_resident[t.resident_id] if t.resident_id else of_room[t.room_id] for t in tenures]


def _record(report: Report, ward_id: int, lineups: Lineups, now: datetime) -> None:
    sensor, tenure = report.sensor, report.tenure
    # Samples from the past say nothing of what is going on now.
    past = report.until if report.backfilled else tenure.ended_at
    stored = Spell.objects.filter(sensor=sensor, ended_at=None)
    going_on = {} if past else {spell.kind: spell for spell in stored}
    touched = []
    for change in report.changes:
        if report.backfilled and change.kind not in BACKFILLED_KINDS:
            continue
        if spell := going_on.pop(change.kind, None):
            spell.ended_at = max(as_datetime(change.at_us), spell.started_at)
            # Lying on the floor looks like lying in bed.
            spell.cut_short = change.began or (change.kind in EXITS and Kind.DOWN in going_on)
            touched.append(spell)
        if change.began:
            fall_model = report.lineup.version(FALLS) if change.kind == Kind.DOWN else None
            going_on[change.kind] = spell = Spell(
                kind=change.kind,
                ward_id=ward_id,
                room_id=tenure.room_id,
                resident_id=tenure.resident_id,
                sensor=sensor,
                model_id=fall_model or report.lineup.version(ACTIVITY),
                earliest_at=as_datetime(change.earliest_us),
                started_at=as_datetime(change.at_us),
                stands_in=change.kind == Kind.SAT_UP
                and Kind.OUT_OF_BED not in lineups.visible(sensor, tenure.room_id),
                backfilled=past is not None,
            )
            touched.append(spell)
    if past:
        for spell in going_on.values():
            spell.ended_at, spell.cut_short = past, True
    # Timers run by the samples' clock here: more of them may be waiting. The sweep does the rest.
    judge({id(spell): spell for spell in touched}.values(), until=report.until, now=now)


def end(spells: Iterable[Spell], *, now: datetime, cut_short: bool = False) -> None:
    """End open spells. The caller holds their wards' locks."""
    ending = list(spells)
    for spell in ending:
        spell.ended_at, spell.cut_short = max(now, spell.started_at), cut_short
        if spell.kind == UNMONITORED:
            # If its alert was held back until now, it would call someone for nothing.
            spell.settled = [NOT_MONITORED.name]
    judge(ending, until=now, now=now)
