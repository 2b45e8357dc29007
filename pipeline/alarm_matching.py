"""Alarms, matched one to one with the events that should have raised them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from pipeline.activities import IN_BED, IN_CHAIR, LYING, ON_FEET, UPRIGHT, fallen, is_fall
from pipeline.conditions import Kind, conditions_in
from pipeline.recogniser import Decisions
from pipeline.recording import US_PER_S, IntArray, Recording, StrArray
from pipeline.sightings import FALL_SETTLES_US
from pipeline.signals import Signal
from pipeline.trials import Trial

EARLY_S = 5
LATE_S = 10
# A change somewhere in a longer unlabelled stretch can't be told from a false alarm.
LONGEST_UNLABELLED_S = 10

ONSETS = {"bed_exit": Kind.OUT_OF_BED, "chair_exit": Kind.OUT_OF_CHAIR, "sitting_up": Kind.SAT_UP}
"""The condition whose beginning each kind of event is."""


class Matches(NamedTuple):
    delays_s: list[float]
    """One for each event that raised an alarm."""
    missed_s: list[float]
    false_s: list[float]


def kinds_for(activities: Collection[str]) -> list[str]:
    """Return the kinds of event that a change among ``activities`` can be."""
    said = set(activities)
    possible = {
        "bed_exit": said & IN_BED and said & (ON_FEET | IN_CHAIR),
        "chair_exit": said & IN_CHAIR and said & (ON_FEET | IN_BED),
        "sitting_up": {LYING, UPRIGHT} <= said,
        "fall": any(map(is_fall, said)),
    }
    return [kind for kind, can_be in possible.items() if can_be]


def match(trial: Trial, kind: str, least_confidence: float = 0) -> Matches:
    """Give each alarm the first waiting event that it is in time for."""
    time_s, decisions = trial.recording.time_s, trial.decisions
    _, alarms = _onsets(decisions.activity, decisions.time_us, kind, trial.recording.signal)
    alarms = alarms[decisions.confidence[alarms] >= least_confidence]
    waiting = find(trial.truth, trial.recording, kind)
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


def find(truth: StrArray, recording: Recording, kind: str) -> list[Event]:
    """Return the true events, each with the times between which an alarm is right."""
    time_s = recording.time_s
    before, after = _onsets(truth, recording.samples.time_us, kind, recording.signal)
    if kind == "fall":
        # A fall's label may cover a whole clip, with the impact anywhere in it.
        ends = np.flatnonzero(np.diff(fallen(truth).astype(int), append=0) < 0)
        opens_s, closes_s = time_s[after], time_s[ends]
    else:
        unlabelled_s = np.cumsum(np.diff(time_s, prepend=0) * (truth == ""))
        timed = unlabelled_s[after] - unlabelled_s[before] <= LONGEST_UNLABELLED_S
        before, after = before[timed], after[timed]
        opens_s, closes_s = time_s[before], time_s[after]
    columns = (opens_s - EARLY_S, time_s[after], closes_s + LATE_S)
    return list(map(Event, *(column.tolist() for column in columns)))


def _onsets(
    activities: StrArray, time_us: IntArray, kind: str, signal: Signal
) -> tuple[IntArray, IntArray]:
    """Return the last row before, and the first row after, each event."""
    if kind == "fall":
        after = np.flatnonzero(np.diff(fallen(activities).astype(int), prepend=0) > 0)
        return after - 1, after
    rows = _near_changes(activities, time_us)
    # Readings may share an instant, so each row is nudged to a microsecond of its own.
    own_us = time_us[rows] + np.arange(len(rows))
    found = conditions_in(Decisions.of(own_us, activities[rows], np.ones(len(rows))), signal)
    onsets_us = [(c.earliest_us, c.started_us) for c in found if c.kind == ONSETS[kind]]
    before, after = rows[np.searchsorted(own_us, np.reshape(onsets_us, (-1, 2)))].T
    return before, after


def _near_changes(activities: StrArray, time_us: IntArray) -> IntArray:
    """Return the rows that can matter: the last of each run, and its first few seconds."""
    if not len(activities):
        return np.array([], np.int64)
    starts = np.append(True, activities[1:] != activities[:-1])
    since_us = time_us - time_us[starts][np.cumsum(starts) - 1]
    return np.flatnonzero((since_us <= FALL_SETTLES_US + US_PER_S) | np.roll(starts, -1))
