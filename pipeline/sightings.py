"""Boil one sensor's decisions down to evidence: the moments at which it saw something new."""

from typing import NamedTuple

import msgspec

from pipeline.activities import (
    FALL,
    LYING,
    MOVING,
    ON_FEET,
    PLACED,
    POSSIBLE,
    RECOVERED,
    WALKING,
    is_fall,
)
from pipeline.recogniser import Decisions
from pipeline.recording import US_PER_S
from pipeline.signals import Signal

# The activity model lags a fall, and may go on saying "walking" for a moment.
FALL_SETTLES_US = 5 * US_PER_S
# A radar goes on saying "fall" for as long as they are down.
SAME_FALL_US = 30 * US_PER_S
# After a silence this long, even the same activity is news: another sensor may have spoken since.
NEWS_AFTER_US = 30 * US_PER_S
# A tag that is read by chance, and is less confident than this, may be overruled by a mat.
SURE = 0.9


class Sighting(NamedTuple):
    activity: str
    at_us: int
    before: str = ""
    """What the same sensor had seen until ``before_us``, if anything."""
    before_us: int = 0
    quiet: bool = False
    """It is a new model's opinion, and not a movement."""
    doubtful: bool = False
    """A surer sensor's word stands against it."""
    possible: bool = False
    """It is a fall of which the sensor itself is not sure."""
    moved_us: int | None = None
    """If it is a guess that they are at rest, the movement after which they went still."""
    leeway_us: int = 0
    """It may have been this much earlier: its message waited, and had no time in it."""


class Sightings(msgspec.Struct):
    """``unknown`` and passing movements are no news: lying, unknown, walking is two sightings."""

    activity: str = ""
    placed_us: int = 0
    lay_us: int | None = None
    fell_us: int | None = None
    """When it last said "fall", unless it has seen them up since."""
    fell_possibly: bool = False
    doubtful: bool = False
    taken_over: bool = False
    """A new model came to ``activity``, and nobody has been told."""

    def follow(self, decisions: Decisions, signal: Signal) -> list[Sighting]:
        found = [Sighting(self.activity, self.placed_us, quiet=True)] if self.taken_over else []
        self.taken_over, stoop_us = False, signal.stoop_s * US_PER_S
        going_on: str | None = None
        for time_us, activity, confidence, note in zip(
            decisions.time_us.tolist(),
            decisions.activity.tolist(),
            decisions.confidence.tolist(),
            decisions.note.tolist(),
            strict=True,
        ):
            if activity == going_on and time_us - self.placed_us <= NEWS_AFTER_US:
                self.placed_us = time_us
                continue
            doubt, going_on = confidence < SURE and signal.comes_and_goes, None
            if activity in PLACED:
                if not self._has_settled(activity, time_us, stoop_us):
                    continue
                said, activity = activity, WALKING if activity in ON_FEET else activity
                news = activity != self.activity or time_us - self.placed_us > NEWS_AFTER_US
                if news or (self.doubtful and not doubt):
                    before = self.activity, self.placed_us
                    found.append(Sighting(activity, time_us, *before, doubtful=doubt))
                    self.doubtful = doubt
                self.activity, self.placed_us = activity, time_us
                self.fell_us = None if activity in RECOVERED else self.fell_us
                going_on = None if self.doubtful else said
            elif is_fall(activity):
                found += self._fall(time_us, possible=note == POSSIBLE)
            elif activity == MOVING:
                if self.activity != MOVING or time_us - self.placed_us > NEWS_AFTER_US:
                    found.append(Sighting(MOVING, time_us, self.activity, self.placed_us))
                self.activity, self.placed_us = MOVING, time_us
        return found

    def _fall(self, time_us: int, *, possible: bool) -> list[Sighting]:
        is_new = self.fell_us is None or time_us - self.fell_us > SAME_FALL_US
        is_surer, self.fell_us = self.fell_possibly and not possible, time_us
        if not is_new and not is_surer:
            return []
        self.activity, self.placed_us, self.fell_possibly = FALL, time_us, possible
        return [Sighting(FALL, time_us, possible=possible)]

    def _has_settled(self, activity: str, time_us: int, stoop_us: int) -> bool:
        if activity != LYING or self.lay_us is None:
            self.lay_us = time_us if activity == LYING else None
        if self.activity == FALL and time_us - self.placed_us <= FALL_SETTLES_US:
            return False
        return self.lay_us is None or time_us - self.lay_us >= stoop_us
