"""One timeline for each resident: every moment of a stay is an activity, or a gap with a cause."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from django.db import models
from django.db.models import Q

from devices.models import Fault, FaultKind, Sensor, key_of
from harweb.alerts.models import Pause
from harweb.alerts.rules import Reason
from harweb.faults.outages import upstream
from harweb.monitoring.models import Uptime
from harweb.reports.layers import Span, flatten
from pipeline.activities import UNKNOWN
from pipeline.signals import SIGNALS
from recognition.dating import during
from recognition.episodes import overlapping
from recognition.models import Agreement, Assignment, Episode, Stay

NOT_STAYING = "not_staying"


class Cause(models.TextChoices):
    AWAY = "away", "Away"
    WITHDRAWN = "withdrawn", "Agreement withdrawn"
    UNSURE = "unsure", "Activity not recognised"
    OUTAGE = "outage", "harweb was not running"
    OFFLINE = "offline", "Gateway offline"
    POWER = "power", "No power"
    FAULTY = "faulty", "Sensor faulty"
    SILENT = "silent", "Sensor silent"
    NO_SENSOR = "no_sensor", "No sensor assigned"


FAULT_CAUSES = {"circuit": Cause.POWER, "sensor": Cause.FAULTY}


class _Said(NamedTuple):
    started_at: datetime
    ended_at: datetime
    activity: str
    confidence: float
    note: str


def trust(sensor: Sensor) -> tuple[bool, int]:
    """Sort key: a worn sensor is believed before one in the room, which may see a visitor."""
    return sensor.room_id is not None, sensor.pk


def timelines(
    resident_ids: Collection[int], start: datetime, end: datetime, *, now: datetime
) -> dict[int, list[Span]]:
    """Return the residents' timelines, in the same number of queries however many they are."""
    end = min(end, now)
    theirs, lasting = Q(resident__in=resident_ids), during(start, end)
    stays, given = defaultdict(list), defaultdict(list)
    excused, said = defaultdict(list), defaultdict(list)
    for stay in Stay.objects.filter(theirs, lasting):
        stays[stay.resident_id].append(Span(stay.started_at, stay.ended_at or end, UNKNOWN))
    for assignment in Assignment.objects.filter(theirs, lasting).select_related("sensor__gateway"):
        given[assignment.resident_id].append(assignment)
    for pause in Pause.objects.filter(theirs, reason=Reason.AWAY, ends_at__gt=start):
        excused[pause.resident_id].append(
            Span(pause.started_at, pause.ends_at, UNKNOWN, Cause.AWAY)
        )
    for no in Agreement.objects.filter(theirs, lasting, monitoring=False):
        excused[no.resident_id].append(
            Span(no.started_at, no.ended_at or end, UNKNOWN, Cause.WITHDRAWN)
        )
    episodes = overlapping(Episode.objects.filter(theirs), start, end)
    for row in episodes.values_list("resident", "sensor", *_Said._fields):
        said[row[:2]].append(_Said(*row[2:]))
    blinded = defaultdict(list)
    for fault in Fault.objects.filter(lasting, blinds=True).exclude(kind=FaultKind.SILENT):
        cause = FAULT_CAUSES.get(fault.key[0], Cause.OFFLINE)
        blinded[fault.key].append(Span(fault.started_at, fault.ended_at or end, UNKNOWN, cause))
    runs = list(Uptime.objects.all())
    outages = [Span(a.seen_at, b.started_at, UNKNOWN, Cause.OUTAGE) for a, b in pairwise(runs)]

    def timeline(resident_id: int) -> list[Span]:
        sensors = sorted({assignment.sensor for assignment in given[resident_id]}, key=trust)
        episodes = [episode for sensor in sensors for episode in said[resident_id, sensor.pk]]
        layers = [
            _outside(stays[resident_id], start, end),
            *(_known(sensor, said[resident_id, sensor.pk], now) for sensor in sensors),
            excused[resident_id],
            # A lapse into silence has no confidence at all; a model that is unsure has some.
            [
                Span(a, b, UNKNOWN, Cause.UNSURE)
                for a, b, _, confidence, _ in episodes
                if confidence
            ],
            outages,
            *(blinded[key] for s in sensors for key in [*upstream(s), key_of(s)]),
            [
                Span(a.started_at, a.ended_at or end, UNKNOWN, Cause.SILENT)
                for a in given[resident_id]
            ],
            [Span(start, end, UNKNOWN, Cause.NO_SENSOR)],
        ]
        return [span for span in flatten(layers, start, end) if span.why != NOT_STAYING]

    return {resident_id: timeline(resident_id) for resident_id in resident_ids}


def _outside(stays: list[Span], start: datetime, end: datetime) -> list[Span]:
    both = flatten([stays, [Span(start, end, UNKNOWN, NOT_STAYING)]], start, end)
    return [span for span in both if span.why == NOT_STAYING]


def _known(sensor: Sensor, episodes: list[_Said], now: datetime) -> list[Span]:
    signal = SIGNALS[sensor.signal]
    spans = [
        Span(start, end, activity, f"{signal.title}: {note}" if note else signal.title)
        for start, end, activity, _, note in episodes
    ]
    # The newest decision still holds while the next samples are on their way.
    if spans and timedelta(0) < now - spans[-1].end <= timedelta(seconds=signal.max_silence_s):
        spans[-1] = spans[-1]._replace(end=now)
    return [span for span in spans if span.activity != UNKNOWN]


def monitored_share(spans: Iterable[Span]) -> float | None:
    """Return the share of time with a known activity. Time away counts neither way."""
    present = [span for span in spans if span.why != Cause.AWAY]
    total = sum(span.seconds for span in present)
    known = sum(span.seconds for span in present if span.activity != UNKNOWN)
    return known / total if total else None


def gaps_by_cause(spans: Iterable[Span]) -> list[tuple[str, float]]:
    """Return each cause in words with its seconds, the longest first."""
    seconds: dict[str, float] = defaultdict(float)
    for span in spans:
        if span.activity == UNKNOWN:
            seconds[Cause(span.why).label] += span.seconds
    return sorted(seconds.items(), key=lambda item: -item[1])
