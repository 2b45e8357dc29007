"""One alert in full: what was sensed, and the rule, model and device state in force."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import reduce
from operator import or_

import msgspec
from django.db.models import Q

from devices.models import Fault, Sensor, key_of
from devices.readings import samples_between, usable_batches
from harweb.alerts import incidents
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import Setting
from harweb.core.spans import Span
from harweb.faults.outages import upstream
from harweb.faults.states import FAULTS
from harweb.reports.timeline import Cause, timelines, trust
from pipeline.activities import UNKNOWN
from pipeline.recording import NO_SAMPLES, Samples
from pipeline.rooms.states import LOCATING
from pipeline.signals import SIGNALS
from recognition.attribution import tenures_since
from recognition.episodes import overlapping
from recognition.models import Assignment, Episode, ModelVersion
from recognition.periods import holding_at

TIMELINE_AROUND = timedelta(minutes=5)
SAMPLES_AROUND = timedelta(seconds=20)


@dataclass
class Incident:
    moment: datetime
    """When the sensor saw it begin."""
    spans: list[Span]
    sensor: Sensor | None
    samples: Samples
    setting: Setting | None
    model: ModelVersion | None
    faults: list[Fault]
    others: list[Alert]
    """The other alerts on its card. The note of their one answer is kept with one of them."""

    @property
    def is_joined(self) -> bool:
        """It came from all of a room's sensors, and is only filed under the surest."""
        return bool(self.sensor and self.sensor.kind in LOCATING)


def incident(alert: Alert, *, sensed: bool = True, now: datetime) -> Incident:
    """Without ``sensed``, the timeline and the samples are left out."""
    spell = alert.spell
    moment, sensors = spell.started_at if spell else alert.occurred_at, _sensors(alert)
    sensor = (spell and spell.sensor) or next(iter(sensors), None)
    models = ModelVersion.objects.defer("bundle", "scores")
    return Incident(
        moment,
        _spans(alert, sensor, moment, now) if sensed else [],
        sensor,
        _samples(alert, sensor, moment) if sensor and sensed else NO_SAMPLES,
        msgspec.convert(alert.setting, Setting | None),
        models.filter(pk=spell.model_id).first() if spell and spell.model_id else None,
        _faults(alert, {*sensors, *filter(None, [sensor])}),
        incidents.others_with(alert),
    )


def _sensors(alert: Alert) -> list[Sensor]:
    worn = Assignment.objects.filter(holding_at(alert.occurred_at), resident=alert.resident_id)
    there = Q(pk__in=worn.values("sensor")) | Q(room=alert.room_id, room__isnull=False)
    return sorted(Sensor.objects.filter(there).select_related("gateway"), key=trust)


def _spans(alert: Alert, sensor: Sensor | None, moment: datetime, now: datetime) -> list[Span]:
    start, end = moment - TIMELINE_AROUND, moment + TIMELINE_AROUND
    if alert.resident_id:
        return timelines([alert.resident_id], start, end, now=now)[alert.resident_id]
    if not sensor:
        return []
    episodes = overlapping(Episode.objects.filter(sensor=sensor, resident=None), start, end)
    why = {UNKNOWN: Cause.UNSURE.value}
    return [
        Span(e.started_at, e.ended_at, e.activity, why.get(e.activity, str(sensor)))
        for e in episodes
    ]


def _samples(alert: Alert, sensor: Sensor, moment: datetime) -> Samples:
    if not SIGNALS[sensor.signal].has_accelerometer:
        return NO_SAMPLES
    start = moment - SAMPLES_AROUND
    near = samples_between(usable_batches(sensor.pk), start, moment + SAMPLES_AROUND)
    theirs = (
        t for t in tenures_since([sensor], moment)[sensor.pk] if t.resident_id == alert.resident_id
    )
    return next((tenure.clip(near) for tenure in theirs), NO_SAMPLES)


def _faults(alert: Alert, sensors: set[Sensor]) -> list[Fault]:
    keys = [key for sensor in sensors for key in (key_of(sensor), *upstream(sensor))]
    devices = reduce(or_, (Q(**{name: pk}) for name, pk in keys), Q(pk=alert.fault_id))
    return list(FAULTS.filter(devices, holding_at(alert.occurred_at) | Q(pk=alert.fault_id)))
