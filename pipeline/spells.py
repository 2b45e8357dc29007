"""Turn decisions into spells: stretches of time that a care plan may want to hear about."""

from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import msgspec

from pipeline.activities import (
    IN_BED,
    IN_CHAIR,
    LYING,
    ON_FEET,
    SITTING,
    SITTING_ON_BED,
    UPRIGHT,
    is_fall,
)
from pipeline.recogniser import Decisions
from pipeline.recording import US_PER_S

# The activity model lags a fall, and may go on saying "walking" for a moment.
FALL_SETTLES_US = 5 * US_PER_S
SAME_FALL_US = 30 * US_PER_S
# On held-out trials of ordinary movement, no run of abnormal readings reached either figure.
UNUSUAL_AFTER_US = 60 * US_PER_S
UNUSUAL_MIN_DECISIONS = 10

SEATED_UP = frozenset({SITTING_ON_BED, SITTING, UPRIGHT})
PLACED = IN_BED | IN_CHAIR | ON_FEET | SEATED_UP
RECOVERED = ON_FEET | IN_CHAIR | {SITTING_ON_BED}
_is_fall = lru_cache(maxsize=256)(is_fall)


class Kind(StrEnum):
    SAT_UP = "sat_up"
    OUT_OF_BED = "out_of_bed"
    OUT_OF_CHAIR = "out_of_chair"
    DOWN = "down"
    STILL = "still"
    UNTURNED = "unturned"
    UNUSUAL = "unusual"


EXITS = (Kind.OUT_OF_BED, Kind.OUT_OF_CHAIR)


class Change(NamedTuple):
    kind: Kind
    began: bool
    at_us: int
    earliest_us: int
    """It happened after this and by ``at_us``: the two differ when the sensor was silent."""


class Spells(msgspec.Struct):
    """Follows one sensor's decisions.

    ``unknown`` and passing movements change nothing, so in bed, then unknown, then walking is
    one bed exit.
    """

    place: str = ""
    activity: str = ""
    placed_us: int = 0
    open: dict[Kind, int] = {}
    lay_us: int | None = None
    fell_us: int = 0
    abnormal_since_us: int = 0
    abnormal_count: int = 0

    def follow(self, decisions: Decisions, *, lying_settles_us: int = 0) -> list[Change]:
        """Lying puts someone in bed only once it has lasted ``lying_settles_us``."""
        changes: list[Change] = []
        for time_us, activity, abnormal in zip(
            decisions.time_us.tolist(),
            decisions.activity.tolist(),
            decisions.abnormal.tolist(),
            strict=True,
        ):
            if activity not in PLACED and _is_fall(activity):
                self._fall(time_us, changes)
                continue
            if abnormal or self.abnormal_count:
                self._count_abnormal(time_us, abnormal, changes)
            if activity not in PLACED:
                continue
            if activity != LYING or self.lay_us is None:
                self.lay_us = time_us if activity == LYING else None
            if self.lay_us is not None and time_us - self.lay_us < lying_settles_us:
                continue
            if (
                activity in RECOVERED
                and time_us - self.open.get(Kind.DOWN, time_us) > FALL_SETTLES_US
            ):
                self._end(Kind.DOWN, time_us, changes)
            if activity != self.activity:
                self._move(time_us, activity, changes)
            self.activity, self.placed_us = activity, time_us
        return changes

    def _move(self, time_us: int, activity: str, changes: list[Change]) -> None:
        place = self._place_of(activity)
        if self.activity == LYING and activity in SEATED_UP:
            self._begin(Kind.SAT_UP, time_us, self.placed_us, changes)
        elif activity not in SEATED_UP:
            self._end(Kind.SAT_UP, time_us, changes)
        if self.place == "bed" and place != "bed":
            self._begin(Kind.OUT_OF_BED, time_us, self.placed_us, changes)
        if self.place == "chair" and place != "chair":
            self._begin(Kind.OUT_OF_CHAIR, time_us, self.placed_us, changes)
        # Lying after a fall is most likely on the floor, and must not read as back in bed.
        on_floor = activity == LYING and Kind.DOWN in self.open
        if place == "bed" and not on_floor:
            self._end(Kind.OUT_OF_BED, time_us, changes)
        if place and not on_floor:
            self._end(Kind.OUT_OF_CHAIR, time_us, changes)
        self.place = place

    def _place_of(self, activity: str) -> str:
        if activity in IN_BED:
            return "bed"
        if activity == UPRIGHT:
            return self.place
        # A wearable cannot tell the edge of the bed from a chair, except by what came before.
        if activity == SITTING:
            return self.place or "chair"
        return "chair" if activity in IN_CHAIR else ""

    def _fall(self, time_us: int, changes: list[Change]) -> None:
        # A radar goes on saying "fall" for as long as they are down.
        if Kind.DOWN not in self.open or time_us - self.fell_us > SAME_FALL_US:
            self._begin(Kind.DOWN, time_us, time_us, changes)
        self.fell_us = time_us

    def _count_abnormal(self, time_us: int, abnormal: bool, changes: list[Change]) -> None:
        if not abnormal:
            self.abnormal_count = 0
            self._end(Kind.UNUSUAL, time_us, changes)
            return
        if not self.abnormal_count:
            self.abnormal_since_us = time_us
        self.abnormal_count += 1
        if (
            self.abnormal_count >= UNUSUAL_MIN_DECISIONS
            and time_us - self.abnormal_since_us >= UNUSUAL_AFTER_US
            and Kind.UNUSUAL not in self.open
        ):
            self._begin(Kind.UNUSUAL, time_us, self.abnormal_since_us, changes)

    def _begin(self, kind: Kind, time_us: int, earliest_us: int, changes: list[Change]) -> None:
        # One that is open is not known to be over: nobody saw them get up between two falls.
        self.open[kind] = time_us
        changes.append(Change(kind, True, time_us, earliest_us))

    def _end(self, kind: Kind, time_us: int, changes: list[Change]) -> None:
        if self.open.pop(kind, None) is not None:
            changes.append(Change(kind, False, time_us, time_us))
