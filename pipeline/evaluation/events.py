"""Alarms, matched one to one with the events that should have raised them."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from pipeline.activities import (
    IN_BED,
    IN_CHAIR,
    LYING,
    NO_ACTIVITY,
    SITTING,
    TRANSITIONS,
    UNKNOWN,
    UPRIGHT,
    is_fall,
)
from pipeline.evaluation.trials import Trial
from pipeline.recording import FloatArray, IntArray, StrArray

EARLY_S = 5
LATE_S = 10
# A change somewhere in a longer unlabelled stretch can't be told from a false alarm.
LONGEST_UNLABELLED_S = 10

# Someone who is sitting, or changing posture, may be in a place or out of it.
VAGUE = {"", UNKNOWN, NO_ACTIVITY, SITTING, UPRIGHT, *TRANSITIONS}

BEFORE, SILENT, AFTER = -1, 0, 1


def _leaving(place: Collection[str]) -> Callable[[str], int]:
    def side(activity: str) -> int:
        if activity in place:
            return BEFORE
        return SILENT if activity in VAGUE else AFTER

    return side


SIDES: dict[str, Callable[[str], int]] = {
    "bed_exit": _leaving(IN_BED),
    "chair_exit": _leaving(IN_CHAIR),
    "sitting_up": lambda activity: {LYING: BEFORE, UPRIGHT: AFTER}.get(activity, SILENT),
    "fall": lambda activity: AFTER if is_fall(activity) else BEFORE,
}
"""For each kind of event, the side of it on which an activity lies."""


class Matches(NamedTuple):
    delays_s: list[float]
    """One for each event that raised an alarm."""
    missed_s: list[float]
    false_s: list[float]


def kinds_for(activities: Collection[str]) -> list[str]:
    """Return the kinds of event that a change among ``activities`` can be."""
    return [kind for kind, side in SIDES.items() if _can_be(kind, set(map(side, activities)))]


def _can_be(kind: str, sides: set[int]) -> bool:
    return AFTER in sides and (kind == "fall" or BEFORE in sides)


def match(trial: Trial, kind: str, least_confidence: float = 0) -> Matches:
    """Give each alarm the first waiting event that it is in time for."""
    time_s, decisions = trial.recording.time_s, trial.decisions
    _, alarms = _crossings(_sides(decisions.activity, kind), kind)
    alarms = alarms[decisions.confidence[alarms] >= least_confidence]
    waiting = find(trial.truth, time_s, kind)
    matches, next_event = Matches([], [], []), 0
    for alarm_s in trial.decided_s[alarms].tolist():
        while next_event < len(waiting) and waiting[next_event].closes_s < alarm_s:
            matches.missed_s.append(waiting[next_event].at_s)
            next_event += 1
        if next_event < len(waiting) and waiting[next_event].opens_s <= alarm_s:
            matches.delays_s.append(alarm_s - waiting[next_event].at_s)
            next_event += 1
        elif trial.truth[np.searchsorted(time_s, alarm_s, side="right") - 1]:
            matches.false_s.append(alarm_s)
    matches.missed_s.extend(event.at_s for event in waiting[next_event:])
    return matches


class Event(NamedTuple):
    opens_s: float
    at_s: float
    closes_s: float


def find(truth: StrArray, time_s: FloatArray, kind: str) -> list[Event]:
    """Return the true events, each with the times between which an alarm is right."""
    sides = _sides(truth, kind)
    before, after = _crossings(sides, kind)
    if kind == "fall":
        # A fall's label may cover a whole clip, with the impact anywhere in it.
        ends = np.flatnonzero(np.diff(sides, append=BEFORE) < 0)
        opens_s, closes_s = time_s[after], time_s[ends]
    else:
        unlabelled_s = np.cumsum(np.diff(time_s, prepend=0) * (truth == ""))
        timed = unlabelled_s[after] - unlabelled_s[before] <= LONGEST_UNLABELLED_S
        before, after = before[timed], after[timed]
        opens_s, closes_s = time_s[before], time_s[after]
    columns = (opens_s - EARLY_S, time_s[after], closes_s + LATE_S)
    return list(map(Event, *(column.tolist() for column in columns)))


def _sides(activities: StrArray, kind: str) -> IntArray:
    names, index = np.unique(activities, return_inverse=True)
    return np.array([SIDES[kind](name) for name in names.tolist()], np.int64)[index]


def _crossings(sides: IntArray, kind: str) -> tuple[IntArray, IntArray]:
    """Return the last row before, and the first row after, each event."""
    rows = np.flatnonzero(sides)
    # An exit needs someone seen in the place first; a fall needs nothing before it.
    earlier = np.concatenate([[BEFORE if kind == "fall" else SILENT], sides[rows]])[:-1]
    crossed = np.flatnonzero((earlier == BEFORE) & (sides[rows] == AFTER))
    return rows[crossed - 1], rows[crossed]
