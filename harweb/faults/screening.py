"""Check batches on their way to recognition, in one query a round while all is well."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.clock import as_datetime, as_us
from devices.models import FaultKind, ReadingBatch, Sensor, SensorNotice, SensorWatch
from devices.models.batches import DECISIONS
from devices.readings import MAX_BATCH_SPAN
from harweb.alerts.models import Spell
from pipeline.activities import NO_ACTIVITY
from pipeline.conditions import Kind
from pipeline.live.clashes import clashes
from pipeline.live.sensor_health import FLAPPING, WRONG_CLOCK, Vitals
from pipeline.phrases import Phrase, say
from pipeline.signals import SIGNALS
from recognition.following import Report

SET_BACK = say("clock_repeats")
ONSETS = {
    Kind.SAT_UP: "often_sat_up",
    Kind.OUT_OF_BED: "often_bed_exit",
    Kind.OUT_OF_CHAIR: "often_chair_exit",
}


@bulk.Query
def _known(ids: RawSQL, _: datetime) -> QuerySet[Sensor, Any]:
    columns = ("pk", "watch__vitals", "track__last_at", "track__says", "track__known_at")
    return Sensor.objects.filter(pk__in=ids).order_by().values_list(*columns)


class Screening:
    """The caller holds the sensors' locks and owns the transaction."""

    def __init__(self, sensors: Sequence[Sensor]) -> None:
        self.sensors = {sensor.id: sensor for sensor in sensors}
        self.stored, self.vitals, self.last_us = {}, {}, {}
        self.newest_at: dict[int, datetime | None] = {}
        for pk, stored, last_at, says, known_at in _known.rows(self.sensors):
            self.stored[pk] = stored or {}
            self.vitals[pk] = vitals = msgspec.convert(self.stored[pk], Vitals)
            self.last_us[pk], self.newest_at[pk] = as_us(last_at) if last_at else None, last_at
            lost = says == NO_ACTIVITY
            if lost and known_at and last_at and (last_at - known_at).total_seconds() < 30:
                vitals.count(FLAPPING, "often_lost", as_us(known_at))

    def wrong_clocks(self) -> set[int]:
        return {pk for pk, vitals in self.vitals.items() if WRONG_CLOCK in vitals.problems}

    def usable(self, batches: Sequence[ReadingBatch]) -> list[ReadingBatch]:
        """Set frozen and out-of-range data aside, back to where it began, and return the rest.

        Misdated batches are marked as set aside, and returned too.
        """
        self._mark_set_back(batches)
        bad: dict[tuple[int, str, datetime], datetime] = {}
        for batch in batches:
            pk, end_us = batch.sensor_id, as_us(batch.last_at)
            vitals, signal = self.vitals[pk], SIGNALS[self.sensors[pk].signal]
            known, received_us = set(vitals.problems), as_us(batch.received_at)
            if batch.error:
                continue
            # Late data says nothing of how the sensor is now, unless it is all that comes.
            if end_us <= (self.last_us[pk] or 0):
                vitals.check_late(end_us, received_us)
                continue
            if batch.kind == DECISIONS:
                kind = vitals.check_decisions(batch.samples, received_us)
            else:
                kind = vitals.check(signal, batch.samples, received_us, self.last_us[pk])
            self.last_us[pk] = None if kind else end_us
            if kind:
                batch.error = kind
                if kind not in known:
                    bad[pk, kind, as_datetime(vitals.bad_since_us(kind))] = batch.last_at
        for (pk, kind, since), until in bad.items():
            own = ReadingBatch.objects.filter(sensor=pk, last_at__range=(since, until))
            own.filter(first_at__gte=since).update(error=kind)
        for kind in {batch.error for batch in batches} - {""}:
            marked = [batch.pk for batch in batches if batch.error == kind]
            ReadingBatch.objects.filter(pk__in=marked).update(error=kind)
        return [batch for batch in batches if batch.error in ("", WRONG_CLOCK)]

    def _mark_set_back(self, batches: Sequence[ReadingBatch]) -> None:
        notices = None
        for batch in sorted(batches, key=lambda b: (b.received_at, b.first_at)):
            pk, newest_at = batch.sensor_id, self.newest_at[batch.sensor_id]
            if batch.error:
                continue
            if newest_at and batch.first_at <= newest_at and self._clashes(batch):
                batch.error = WRONG_CLOCK
                self.vitals[pk].problems[WRONG_CLOCK] = SET_BACK
                notices = notices or Notices(batch.received_at)
                notices.refused(pk, WRONG_CLOCK, SET_BACK)
            else:
                self.newest_at[pk] = max(batch.last_at, newest_at or batch.last_at)
        if notices:
            notices.save()

    def _clashes(self, batch: ReadingBatch) -> bool:
        signal = SIGNALS[self.sensors[batch.sensor_id].signal]
        if signal.comes_and_goes and batch.kind == batch.Kind.SAMPLES:
            return False
        overlapping = ReadingBatch.objects.filter(
            Q(pending=False) | Q(received_at__lt=batch.received_at) | Q(pk__lt=batch.pk),
            sensor=batch.sensor_id,
            kind=batch.kind,
            error="",
            last_at__range=(batch.first_at, batch.last_at + MAX_BATCH_SPAN),
            first_at__lte=batch.last_at,
        )
        return any(clashes(batch.samples, known.samples) for known in overlapping)

    def finish(
        self, reports: Sequence[Report], changed_spells: Sequence[Spell], *, now: datetime
    ) -> None:
        """Count what recognition found, and store what has changed."""
        notices = Notices(now)
        for report in reports:
            if report.seems_at and not report.tenure.ended_at:
                notices.refused(
                    report.sensor.pk, FaultKind.MISPLACED, say(f"seems_{report.seems_at}")
                )
        notices.save()
        live = {report.sensor.id for report in reports if not report.backfilled}
        for spell in changed_spells:
            if not spell.pk and spell.sensor_id in live and spell.kind in ONSETS:
                code, at_us = ONSETS[Kind(spell.kind)], as_us(spell.started_at)
                self.vitals[spell.sensor_id].count(FLAPPING, code, at_us)
        changed = [
            SensorWatch(pk, plain, bool(vitals.problems))
            for pk, vitals in self.vitals.items()
            if (plain := msgspec.to_builtins(vitals)) != self.stored[pk]
        ]
        bulk.upsert(changed, unique=["sensor"], update=["vitals", "troubled"])


class Notices:
    """What one ingest request says of its sensors' health."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.latest: dict[tuple[int, str], SensorNotice] = {}

    def battery(self, sensor_id: int, percent: float | None, is_low: bool | None) -> None:
        if percent is not None or is_low is not None:
            why = say("says_battery_low") if is_low else ""
            self._add(sensor_id, FaultKind.LOW_BATTERY, battery_percent=percent, phrase=why)

    def link(self, sensor_id: int, quality: int | None) -> None:
        if quality is not None:
            self._add(sensor_id, FaultKind.WEAK_LINK, link_quality=quality)

    def refused(self, sensor_id: int, kind: str, why: Phrase) -> None:
        self._add(sensor_id, kind, phrase=why[:200] if isinstance(why, str) else why)

    def _add(self, sensor_id: int, kind: str, **said: object) -> None:
        notice = SensorNotice(sensor_id=sensor_id, kind=kind, at=self.now, **said)
        self.latest[sensor_id, kind] = notice

    def save(self) -> None:
        bulk.upsert(
            [self.latest[key] for key in sorted(self.latest)],
            unique=["sensor", "kind"],
            update=["at", "battery_percent", "link_quality", "phrase"],
        )
