"""One timeline for each resident: every moment of a stay is an activity, or a gap with a cause."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from devices.clock import MICROSECOND
from devices.models import Commissioning, Fault, FaultKind, Sensor, key_of
from harweb.alerts.models import Pause
from harweb.alerts.rules.base import Reason
from harweb.core.spans import Span, flatten
from harweb.faults.outages import upstream
from harweb.monitoring.models import Uptime
from harweb.reports.staff_word import corrections, times_down_by_sensor
from pipeline.activities import NOBODY, NOT_WORN, POSSIBLE, UNKNOWN, shows_someone
from pipeline.placements import LIMBS
from pipeline.signals import SIGNALS
from pipeline.streams import SILENCE
from pipeline.wearable.wear_limits import NOT_WORN_AFTER_US
from recognition.episodes import overlapping
from recognition.models import Agreement, Assignment, Episode, Stay
from recognition.periods import during

NOT_STAYING = "not_staying"
# By the time that a sensor is known not to be worn, it has lain still for this long.
NOT_WORN_AFTER = NOT_WORN_AFTER_US * MICROSECOND


class Cause(models.TextChoices):
    AWAY = "away", _("Away")
    WITHDRAWN = "withdrawn", _("Agreement withdrawn")
    DRILL = "drill", _("Sensor used in a drill")
    NOT_WORN = "not_worn", _("Not worn, or very still")
    NOBODY = "nobody", _("Nobody seen")
    UNSURE = "unsure", _("Activity not recognised")
    OUTAGE = "outage", _("harweb was not running")
    OFFLINE = "offline", _("Gateway offline")
    POWER = "power", _("No power")
    FAULTY = "faulty", _("Sensor faulty")
    SILENT = "silent", _("Sensor silent")
    NO_SENSOR = "no_sensor", _("No sensor assigned")


FAULT_CAUSES = {"circuit": Cause.POWER, "sensor": Cause.FAULTY}


class _Said(NamedTuple):
    started_at: datetime
    ended_at: datetime
    activity: str
    confidence: float
    decisions: int
    note: str
    model: int | None

    @property
    def is_evidence(self) -> bool:
        return shows_someone(self.activity, taught=self.model is not None)

    @property
    def is_silence(self) -> bool:
        lapse = self.activity == UNKNOWN and not self.confidence and self.decisions == 1
        return lapse or self.note == SILENCE


def trust(sensor: Sensor) -> tuple[bool, bool, bool, int]:
    """Sort key: a worn sensor is believed before one in the room, which may see a visitor.

    One on a limb comes last, since any other has more to say.
    """
    return sensor.placement in LIMBS, not sensor.streams, sensor.room_id is not None, sensor.pk


def timelines(
    resident_ids: Collection[int], start: datetime, end: datetime, *, now: datetime
) -> dict[int, list[Span]]:
    """Return the residents' timelines, in the same number of queries however many they are."""
    end = min(end, now)
    theirs, lasting = Q(resident__in=resident_ids), during(start, end)
    stays, given = defaultdict(list), defaultdict(list)
    excused, said = defaultdict(list), defaultdict(list)
    for stay in Stay.objects.filter(theirs, lasting):
        stays[stay.resident_id].append(Span(stay.monitored_from, stay.ended_at or end, UNKNOWN))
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
    episodes = overlapping(Episode.objects.filter(theirs), start, end + NOT_WORN_AFTER)
    for row in episodes.values_list("resident", "sensor", *_Said._fields):
        said[row[:2]].append(_Said(*row[2:]))
    blinded = defaultdict(list)
    for fault in Fault.objects.filter(lasting, blinds=True).exclude(kind=FaultKind.SILENT):
        cause = FAULT_CAUSES.get(fault.key[0], Cause.OFFLINE)
        blinded[fault.key].append(Span(fault.started_at, fault.ended_at or end, UNKNOWN, cause))
    drills = defaultdict(list)
    held = Commissioning.objects.filter(started_at__lt=end, ends_at__gt=start)
    for drill in held.prefetch_related("room__sensors"):
        for pk in drill.sensor_ids:
            drills[pk].append(Span(drill.started_at, drill.ends_at, UNKNOWN, Cause.DRILL))
    corrected = corrections(resident_ids, start, end)
    down = times_down_by_sensor(resident_ids, start, end)
    runs = list(Uptime.objects.all())
    outages = [Span(a.seen_at, b.started_at, UNKNOWN, Cause.OUTAGE) for a, b in pairwise(runs)]

    def timeline(resident_id: int) -> list[Span]:
        sensors = sorted({assignment.sensor for assignment in given[resident_id]}, key=trust)
        heard = [_heard(s, said[resident_id, s.pk], drills[s.pk], now) for s in sensors]
        # An empty room's sensors go on saying something, and staff set them off.
        over_rooms = next((n for n, s in enumerate(sensors) if not s.streams), len(sensors))
        known = [[span for span in own if span.activity != UNKNOWN] for own in heard]
        layers = [
            _outside(stays[resident_id], start, end),
            *known[:over_rooms],
            excused[resident_id],
            *known[over_rooms:],
            *heard,
            outages,
            *(blinded[key] for s in sensors for key in [*upstream(s), key_of(s)]),
            [
                Span(a.started_at, a.ended_at or end, UNKNOWN, Cause.SILENT)
                for a in given[resident_id]
            ],
            [Span(start, end, UNKNOWN, Cause.NO_SENSOR)],
        ]
        spans = flatten(layers, start, end)
        if down[resident_id] or corrected[resident_id]:
            # Neither makes monitored time of a gap in which nothing was sensed.
            gaps = [s for s in spans if s.activity == UNKNOWN and s.why != Cause.UNSURE]
            # But a shared room's sensor, which is nobody's, did sense a fall that staff have named.
            own = {None, *(sensor.pk for sensor in sensors)}
            named = [span for pk, span in down[resident_id] if pk not in own]
            fallen = [span for _sensor, span in down[resident_id]]
            layers = [layers[0], named, gaps, fallen, corrected[resident_id], spans]
            spans = flatten(layers, start, end)
        return [span for span in spans if span.why != NOT_STAYING]

    return {resident_id: timeline(resident_id) for resident_id in resident_ids}


def within(spans: Sequence[Span], stays: Iterable[Stay]) -> list[Span]:
    """Return the parts of a timeline that fall in some of the resident's stays."""
    return [
        span
        for stay in (stays if spans else ())
        for span in flatten([spans], stay.monitored_from, stay.ended_at or spans[-1].end)
    ]


def _outside(stays: list[Span], start: datetime, end: datetime) -> list[Span]:
    both = flatten([stays, [Span(start, end, UNKNOWN, NOT_STAYING)]], start, end)
    return [span for span in both if span.why == NOT_STAYING]


def _heard(sensor: Sensor, episodes: list[_Said], drills: list[Span], now: datetime) -> list[Span]:
    """Return what one sensor said: activities, and why the rest is no evidence of the person."""
    if not (sensed := [episode for episode in episodes if not episode.is_silence]):
        return []
    signal = SIGNALS[sensor.signal]
    spans = [_span(episode, gettext(signal.title)) for episode in sensed]
    # The newest decision still holds while the next samples are on their way.
    waiting = timedelta(0) < now - spans[-1].end <= timedelta(seconds=signal.max_silence_s)
    if waiting and sensed[-1] is episodes[-1]:
        spans[-1] = spans[-1]._replace(end=now)
    idle = [s._replace(start=s.start - NOT_WORN_AFTER) for s in spans if s.why == Cause.NOT_WORN]
    if not drills and not idle:
        return spans
    return flatten([drills, idle, spans], spans[0].start, spans[-1].end)


def _span(episode: _Said, source: str) -> Span:
    start, end, activity, *_ = episode
    if episode.is_evidence:
        note = gettext("Possible fall") if episode.note == POSSIBLE else episode.note
        return Span(start, end, activity, f"{source}: {note}" if note else source)
    return Span(start, end, UNKNOWN, cause_of(activity))


def cause_of(word: str) -> Cause:
    """Return why a sensor that says ``word`` is not monitoring anyone."""
    if word == NOT_WORN:
        return Cause.NOT_WORN
    return Cause.NOBODY if word != UNKNOWN and word.lower() in NOBODY else Cause.UNSURE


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
            seconds[str(Cause(span.why).label)] += span.seconds
    return sorted(seconds.items(), key=lambda item: -item[1])
