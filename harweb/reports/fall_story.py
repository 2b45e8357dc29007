"""Each fall in full: its record, the minutes before it, and the time on the floor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum, auto
from typing import Any, NamedTuple

from django.db.models import Q
from django.utils.text import capfirst

from harweb.alerts.models import Alert
from harweb.care.models import Check, FallRecord, FallRevision, Round, Task
from harweb.care.models.falls import Answer, Cause, Injury, Place, Told
from harweb.core.spans import Span, flatten
from harweb.reports.timeline import timelines
from pipeline.activities import UNKNOWN, is_fall

BEFORE = timedelta(minutes=30)
MOST_STEPS = 8
CHOICES: dict[str, Any] = {
    "place": Place,
    "witnessed": Answer,
    "head_struck": Answer,
    "injury": Injury,
    "told": Told,
    "causes": Cause,
}


class Source(StrEnum):
    STAFF = auto()
    SENSOR = auto()
    CLOSED = auto()
    """Nothing saw them get up. It is the time until the alert was closed, or watching ended."""
    GOING_ON = auto()


class Floor(NamedTuple):
    seconds: float
    source: Source
    at_most: bool = False
    """It is not known when they fell, and this counts from the earliest time."""

    @property
    def is_known(self) -> bool:
        return not self.at_most and self.source in (Source.STAFF, Source.SENSOR)


def on_the_floor(alert: Alert, record: FallRecord | None, now: datetime) -> Floor | None:
    """Staff's own figure comes first."""
    if record and record.floor_minutes is not None:
        return Floor(60 * record.floor_minutes, Source.STAFF)
    if not (down := alert.spell):
        return None
    source = Source.CLOSED if down.cut_short else Source.SENSOR
    seconds = ((down.ended_at or now) - down.timed_from).total_seconds()
    return Floor(seconds, source if down.ended_at else Source.GOING_ON, bool(down.leeway))


def label_of(name: str) -> str:
    field: Any = FallRecord._meta.get_field(name)
    return str(capfirst(field.verbose_name))


def answer_in_words(name: str, value: Any) -> str:
    if name not in CHOICES:
        return "" if value is None else str(value)
    codes = value if isinstance(value, list) else filter(None, [value])
    return "; ".join(str(CHOICES[name](code).label) for code in codes)


@dataclass
class Story:
    alert: Alert
    record: FallRecord | None
    floor: Floor | None

    def answers(self) -> list[tuple[str, str]]:
        names = [name for name in FallRecord.ANSWERS if name != "floor_minutes"]
        told = [(name, answer_in_words(name, getattr(self.record, name))) for name in names]
        return [(label_of(name), text) for name, text in told if text or name in FallRecord.NEEDED]

    def revisions(self) -> Iterator[tuple[FallRevision, list[tuple[str, str, str]]]]:
        """Yield each saving, with the answers that it replaced: label, before and after."""
        for revision in self.record.revisions.all() if self.record else ():
            changes = [
                (label_of(name), answer_in_words(name, old), answer_in_words(name, new))
                for name, (old, new) in revision.changes.items()
            ]
            yield revision, [change for change in changes if change[1] or revision.reason]

    def observations(self) -> list[Check | Round]:
        """Return those that were made, and those that were missed, in order."""
        if not self.record or not (series := list(self.record.series.all())):
            return []
        last = series[-1]
        span = (series[0].started_at, last.stopped_at or last.ends_at + timedelta(hours=8))
        theirs = Q(resident=self.record.resident_id, task=Task.OBSERVATION)
        made = Check.objects.filter(theirs, at__range=span).select_related(
            "by", "voided_by", "note"
        )
        missed = Round.objects.filter(theirs, due_at__range=span, result=Round.Result.MISSED)
        both: list[Check | Round] = [*made, *missed]
        return sorted(both, key=lambda one: one.at if isinstance(one, Check) else one.due_at)


def stories(falls: Sequence[Alert], *, now: datetime) -> list[Story]:
    records = FallRecord.objects.filter(alert__in=falls).select_related("finished_by")
    whole = records.prefetch_related(
        "revisions__by", "actions__done_by", "series__started_by", "series__stopped_by"
    )
    of = {record.alert_id: record for record in whole}
    return [Story(a, of.get(a.pk), on_the_floor(a, of.get(a.pk), now)) for a in falls]


class Before(NamedTuple):
    steps: list[Span]
    """The last things that the sensors saw. It is empty if they saw nothing."""
    last_check: Check | None


def minutes_before(alert: Alert, *, now: datetime) -> Before:
    if not (pk := alert.resident_id):
        return Before([], None)
    end = alert.spell.started_at if alert.spell else alert.occurred_at
    spans = flatten([timelines([pk], end - BEFORE, end, now=now)[pk]], end - BEFORE, end)
    steps = flatten([[span._replace(why="") for span in spans]], end - BEFORE, end)
    steps = [span for span in steps if span.seconds >= 1 and not is_fall(span.activity)]
    seen = any(span.activity != UNKNOWN for span in steps)
    made = Check.objects.filter(resident=pk, at__range=(end - timedelta(1), end), voided_at=None)
    return Before(steps[-MOST_STEPS:] * seen, made.select_related("by").last())
