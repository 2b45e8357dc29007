"""The few batches of a long backlog that tell its whole story, and so are sent ahead of the rest.

The present cannot go alone. The server would take a fall to have lasted until now, and raise "Still
on the floor" for someone who got up hours ago. Given each change in order, it keeps the right
account at once, and the batches that come late only fill in the timeline.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from heapq import nlargest
from itertools import groupby
from typing import NamedTuple

import msgspec

from pipeline.activities import is_fall

# Longer than the server waits to believe that someone is lying, and shorter than the silence after
# which it takes "fall" for another fall.
SETTLED_AFTER = timedelta(seconds=10)
# Of a fall's aftermath, enough to show whether they got up.
AFTER_A_FALL = 12


class _Decided(msgspec.Struct):
    activity: frozenset[str]
    abnormal: frozenset[bool] = frozenset()
    note: frozenset[str] = frozenset()


class _Batch(msgspec.Struct):
    start: datetime
    decisions: _Decided | None = None


class _Said(NamedTuple):
    activities: frozenset[str]
    abnormal: bool
    fall_notes: frozenset[str] | None
    """A fall's note says whether it is sure. None if there is no fall."""


def turning_points(waiting: Iterable[tuple[int, bytes]], *, most: int) -> set[int]:
    """Return the numbers of at most that many: those of falls first, and then the newest."""
    ranked, since_fall = list[tuple[bool, int]](), AFTER_A_FALL
    for number, shows_fall in _changes(waiting):
        since_fall = 0 if shows_fall else since_fall + 1
        ranked.append((since_fall < AFTER_A_FALL, number))
    return {number for _, number in nlargest(most, ranked)}


def _changes(waiting: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bool]]:
    """Of each run of batches that say the same, yield the first, a settled one, and the last."""
    decode = msgspec.msgpack.Decoder(_Batch).decode
    batches = ((number, decode(packed)) for number, packed in waiting)
    decided = ((number, b.start, _said(b.decisions)) for number, b in batches if b.decisions)
    for said, run in groupby(decided, key=lambda row: row[2]):
        shows_fall, taken, taken_at = said.fall_notes is not None, list[int](), None
        for number, start, _ in run:
            wants_more = shows_fall or len(taken) < 2
            if not taken_at or (wants_more and abs(start - taken_at) >= SETTLED_AFTER):
                taken.append(number)
                taken_at = start
        yield from ((own, shows_fall) for own in dict.fromkeys([*taken, number]))


def _said(decided: _Decided) -> _Said:
    fell = any(map(is_fall, decided.activity))
    return _Said(decided.activity, any(decided.abnormal), decided.note if fell else None)
