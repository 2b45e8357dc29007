"""Check batches on their way to recognition, in one query a round while all is well."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from devices.clock import as_datetime, as_us
from devices.models import FaultKind, ReadingBatch, Sensor, SensorNotice, SensorWatch
from pipeline.activities import NO_ACTIVITY
from pipeline.signals import SIGNALS
from pipeline.spells import Kind
from pipeline.vitals import FLAPPING, Vitals
from recognition.tracking import Report

ONSETS = {
    Kind.SAT_UP: "reported sitting up",
    Kind.OUT_OF_BED: "reported a bed exit",
    Kind.OUT_OF_CHAIR: "reported a chair exit",
}


class Screening:
    """The caller holds the sensors' locks and owns the transaction."""

    def __init__(self, sensors: Sequence[Sensor]) -> None:
        self.sensors = {sensor.pk: sensor for sensor in sensors}
        self.stored, self.vitals, self.last_us = {}, {}, {}
        known = Sensor.objects.filter(pk__in=self.sensors).order_by()
        for pk, stored, last_at, activity, since in known.values_list(
            "pk", "watch__vitals", "track__last_at", "track__activity", "track__since"
        ):
            self.stored[pk] = stored or {}
            self.vitals[pk] = vitals = msgspec.convert(self.stored[pk], Vitals)
            self.last_us[pk] = as_us(last_at) if last_at else None
            if (
                activity == NO_ACTIVITY
                and since
                and last_at
                and (last_at - since).total_seconds() < 30
            ):
                vitals.count(FLAPPING, "lost sight of the person", as_us(since))

    def usable(self, batches: Sequence[ReadingBatch]) -> list[ReadingBatch]:
        """Set frozen and out-of-range data aside, back to where it began, and return the rest."""
        bad: dict[tuple[int, str, datetime], datetime] = {}
        for batch in batches:
            pk, end_us = batch.sensor_id, as_us(batch.last_at)
            # Late data says nothing of how the sensor is now.
            if batch.error or end_us <= (self.last_us[pk] or 0):
                continue
            vitals, signal = self.vitals[pk], SIGNALS[self.sensors[pk].signal]
            known, received_us = set(vitals.problems), as_us(batch.received_at)
            if batch.kind == batch.Kind.DECISIONS:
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
        return [batch for batch in batches if not batch.error]

    def finish(self, reports: Sequence[Report]) -> None:
        """Count what recognition found, and store what has changed."""
        for report in reports:
            for change in () if report.backfilled else report.changes:
                if change.began and change.kind in ONSETS:
                    self.vitals[report.sensor.pk].count(FLAPPING, ONSETS[change.kind], change.at_us)
        changed = [
            SensorWatch(pk, plain, bool(vitals.problems))
            for pk, vitals in self.vitals.items()
            if (plain := msgspec.to_builtins(vitals)) != self.stored[pk]
        ]
        SensorWatch.objects.bulk_create(
            changed,
            update_conflicts=True,
            unique_fields=["sensor"],
            update_fields=["vitals", "troubled"],
        )


class Notices:
    """What one ingest request says of its sensors' health."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.latest: dict[tuple[int, str], SensorNotice] = {}

    def battery(self, sensor_id: int, percent: float | None) -> None:
        if percent is not None:
            self._add(sensor_id, FaultKind.LOW_BATTERY, percent, "")

    def refused(self, sensor_id: int, kind: str, why: str) -> None:
        self._add(sensor_id, kind, None, why[:200])

    def _add(self, sensor_id: int, kind: str, percent: float | None, why: str) -> None:
        self.latest[sensor_id, kind] = SensorNotice(
            sensor_id=sensor_id, kind=kind, at=self.now, battery_percent=percent, refusal=why
        )

    def save(self) -> None:
        SensorNotice.objects.bulk_create(
            [self.latest[key] for key in sorted(self.latest)],
            update_conflicts=True,
            unique_fields=["sensor", "kind"],
            update_fields=["at", "battery_percent", "refusal"],
        )
