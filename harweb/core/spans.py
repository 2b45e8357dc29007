"""Lay spans of time over each other, so that every moment has exactly one."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from django.utils import timezone


class Span(NamedTuple):
    start: datetime
    end: datetime
    activity: str
    why: str = ""
    """For a known activity its source; for ``unknown`` the cause."""

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()


def local_moment(day: date, clock: time = time(0)) -> datetime:
    """Return that time in the home's zone, as UTC so that differences are true durations."""
    return datetime.combine(day, clock, timezone.get_current_timezone()).astimezone(UTC)


def day_bounds(day: date) -> tuple[datetime, datetime]:
    return local_moment(day), local_moment(day + timedelta(1))


def flatten(layers: Iterable[Iterable[Span]], start: datetime, end: datetime) -> list[Span]:
    """Return what shows between ``start`` and ``end``, with earlier layers on top."""
    bare, shown = [(start, end)] if start < end else [], list[Span]()
    for layer in layers:
        bare = _cover(bare, sorted(layer), shown)
    joined: list[Span] = []
    for span in sorted(shown):
        if joined and joined[-1].end == span.start and joined[-1][2:] == span[2:]:
            joined[-1] = joined[-1]._replace(end=span.end)
        else:
            joined.append(span)
    return joined


def _cover(
    bare: Sequence[tuple[datetime, datetime]], spans: Sequence[Span], shown: list[Span]
) -> list[tuple[datetime, datetime]]:
    """Add to ``shown`` the parts of ``spans`` that fall on bare time, and return what is left."""
    left, index = [], 0
    for start, end in bare:
        while index < len(spans) and spans[index].start < end:
            span = spans[index]
            if span.end > max(start, span.start):
                if span.start > start:
                    left.append((start, span.start))
                shown.append(span._replace(start=max(start, span.start), end=min(end, span.end)))
                start = min(end, span.end)
            if span.end > end:
                break
            index += 1
        if start < end:
            left.append((start, end))
    return left
