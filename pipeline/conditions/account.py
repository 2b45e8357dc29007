"""One resident's conditions, such as in bed or down, from the evidence of all their sensors.

This is the only definition of a bed exit: live alerts, `harweb evaluate` and the daily figures
all use it. Evidence is held against what was so at its own time, so it may come late, twice, or
from a sensor that lags another.
"""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from pipeline.activities import (
    ABOUT,
    ELSEWHERE,
    FALL,
    IN_BATHROOM,
    IN_BED,
    IN_CHAIR,
    LYING,
    MOVING,
    ON_BED,
    ON_CHAIR,
    ON_FEET,
    OUTSIDE,
    RECOVERED,
    SEATED_UP,
    SITTING,
    UNKNOWN,
    UPRIGHT,
)
from pipeline.conditions.kinds import (
    DOUBTS,
    ENDED_BY,
    EXIT_FROM,
    EXITS,
    GONE,
    PLACES,
    STAFF,
    Change,
    Condition,
    Kind,
    Witness,
)
from pipeline.recogniser import Decisions
from pipeline.recording import US_PER_S
from pipeline.sightings import FALL_SETTLES_US, Sighting, Sightings
from pipeline.signals import Signal

# Two sensors, or two passes over the same samples, date one movement this far apart at most.
SAME_EVENT_US = 10 * US_PER_S
# Someone who is still down can't fall again, and a radar may take this long to be sure.
SAME_FALL_US = 60 * US_PER_S
# One sensor may go on seeing the edge of the bed for this long after another saw them leave it.
LAG_US = 120 * US_PER_S
# For this long after staff have closed a fall, getting up is being helped off the floor.
HELPED_US = 120 * US_PER_S
# No rule waits longer than this, from the start of its hours.
DOUBT_LASTS_US = 48 * 3600 * US_PER_S

# A condition found in the past is over, at the latest, when one of these is known to have begun.
_OVER_BY = {
    Kind.IN_BED: (*PLACES, Kind.OUT_OF_BED, Kind.DOWN),
    Kind.IN_CHAIR: (*PLACES, Kind.OUT_OF_CHAIR, Kind.DOWN),
    Kind.SAT_UP: (Kind.SAT_UP, Kind.OUT_OF_BED, Kind.DOWN),
    Kind.OUT_OF_BED: (Kind.OUT_OF_BED, Kind.IN_BED),
    Kind.OUT_OF_CHAIR: (Kind.OUT_OF_CHAIR, *PLACES),
}
_PLACE_OF = dict.fromkeys(IN_BED, Kind.IN_BED) | dict.fromkeys(IN_CHAIR, Kind.IN_CHAIR)
_GONE_TO = {IN_BATHROOM: Kind.IN_BATHROOM, ELSEWHERE: Kind.OUT_OF_ROOM, OUTSIDE: Kind.OUT_OF_ROOM}
_START = attrgetter("started_us")


class Account:
    """``changed`` lists the conditions that evidence has begun, ended or dated anew, in order."""

    def __init__(self, known: Iterable[Condition] = ()) -> None:
        self._of: dict[Kind, list[Condition]] = defaultdict(list)
        for condition in sorted(known, key=_START):
            self._of[condition.kind].append(condition)
        self.changed: dict[Condition, None] = {}
        self.on_mat = False
        """A sound bed sensor is occupied now."""
        self.is_worn = False
        """A sensor that they wear sees them now."""
        self._leeway_us = 0
        """That of the evidence in hand, which passes to what it begins."""

    def holding(self, kind: Kind, time_us: int) -> Condition | None:
        latest = self._latest(kind, time_us)
        return latest if latest and latest.lasts_past(time_us) else None

    def see(self, seen: Sighting, witness: Witness) -> None:
        self._leeway_us = seen.leeway_us
        self._see(seen, witness)
        self._leeway_us = 0

    def _see(self, seen: Sighting, witness: Witness) -> None:
        time_us = seen.at_us
        if seen.activity == FALL:
            self._fall(time_us, witness, possible=seen.possible)
            return
        if seen.activity == MOVING:
            return
        if seen.activity == UNKNOWN:
            # Room sensors have come to doubt it or, if that is not doubtful, have been lost.
            if seen.doubtful:
                self._carry_on(Kind.MAYBE_IN_BATHROOM, witness, time_us)
            self._end([Kind.IN_BATHROOM], time_us, cut_short=True)
            return
        if seen.doubtful and self._is_overruled(seen, witness):
            return
        if down := self.holding(Kind.DOWN, time_us):
            # The floor looks like a bed, so nothing counts until they are up, and that is no exit.
            if not _shows_them_up(seen, witness, down):
                return
            self._end([Kind.DOWN, *PLACES], time_us)
        else:
            self._recall(seen, witness)
        was = self._place(time_us)
        place = _place_of(seen.activity, was.kind if was else None)
        if self._lags(seen, witness, was, place):
            return
        if seen.activity not in SEATED_UP:
            self._end([Kind.SAT_UP], time_us)
        elif seen.before == LYING and was and was.kind == Kind.IN_BED and not _helped(was, seen):
            self._begin(Kind.SAT_UP, witness, seen.before_us, time_us)
        if is_guess := seen.doubtful and not witness.worn:
            self._doubt(seen, witness)
        else:
            self._clear_doubts(seen.activity, time_us)
        if was and was.kind != place and not seen.quiet and not _helped(was, seen):
            since_us = max(seen.before_us, was.started_us)
            self._begin(EXIT_FROM[was.kind], witness, since_us, time_us, possible=was.possible)
        self.put(place, witness, time_us, possible=is_guess)
        if seen.activity in ABOUT:
            # A bathroom down the corridor is no way back into the room.
            over = [kind for kind in GONE if seen.activity in ENDED_BY[kind]]
            self._end(over, time_us)
            if gone := _GONE_TO.get(seen.activity):
                self._begin(gone, witness, time_us, time_us)

    def pass_over(self, seen: Sighting, witness: Witness) -> None:
        """Keep a possible fall that nobody wants to hear of, and let it change nothing else."""
        at_us = seen.at_us
        if not self._knows_of_fall(at_us, witness) and not self.holding(Kind.DOWN, at_us):
            fall = Condition(Kind.DOWN, witness, at_us, at_us, at_us, cut_short=True, possible=True)
            insort(self._of[Kind.DOWN], fall, key=_START)
            self.changed[fall] = None

    def put(
        self, place: Kind | None, witness: Witness, time_us: int, *, possible: bool = False
    ) -> None:
        """Have them in a place, or in none, from ``time_us``. That alone is no exit."""
        self._end([other for other in PLACES if other != place], time_us)
        if place:
            self._end(EXITS if place == Kind.IN_BED else [Kind.OUT_OF_CHAIR], time_us)
            self._end(GONE, time_us)
            self._begin(place, witness, time_us, time_us, possible=possible)

    def attend(self, place: Kind | None, time_us: int) -> None:
        """Take the word of staff that a fall is over, and that they have left them in ``place``."""
        self._end([Kind.DOWN, *EXITS, *GONE], time_us, cut_short=True)
        self._clear_doubts(ON_BED, time_us)
        self.put(place, STAFF, time_us)

    def feel(self, change: Change, witness: Witness) -> None:
        latest = self._of[change.kind][-1:]
        going_on = [condition for condition in latest if condition.ended_us is None]
        if change.began and not going_on:
            start_us = max([change.at_us, *(condition.ended_us or 0 for condition in latest)])
            self._add(Condition(change.kind, witness, change.earliest_us, start_us))
        for condition in () if change.began else going_on:
            self.end(condition, change.at_us)

    def end(self, condition: Condition, time_us: int, *, cut_short: bool = False) -> None:
        condition.ended_us, condition.cut_short = max(time_us, condition.started_us), cut_short
        self.changed[condition] = None

    def _doubt(self, guess: Sighting, witness: Witness) -> None:
        at_us = guess.at_us
        if guess.activity == ON_BED and not self.holding(Kind.OUT_OF_BED, at_us):
            # No exit was seen, but a fall beside the bed would look just the same.
            moved_us = guess.moved_us or at_us
            self._add(Condition(Kind.MAYBE_OUT_OF_BED, witness, moved_us, at_us, possible=True))
            for old in self._open(Kind.MAYBE_OUT_OF_BED):
                if at_us - old.started_us > DOUBT_LASTS_US:
                    self.end(old, at_us, cut_short=True)
        for doubt, kind in DOUBTS.items():
            if guess.activity in ENDED_BY[kind]:
                self._carry_on(doubt, witness, at_us)

    def _carry_on(self, doubt: Kind, witness: Witness, at_us: int) -> None:
        if over := self.holding(DOUBTS[doubt], at_us):
            self.end(over, at_us, cut_short=True)
            self._add(left := Condition(doubt, witness, over.started_us, at_us))
            left.leeway_us = over.leeway_us

    def _open(self, doubt: Kind) -> list[Condition]:
        return [condition for condition in self._of[doubt] if condition.ended_us is None]

    def _clear_doubts(self, activity: str, time_us: int) -> None:
        for doubt, kind in DOUBTS.items():
            for open_ in self._open(doubt):
                if activity in ENDED_BY[doubt] and open_.started_us <= time_us:
                    self.end(open_, time_us, cut_short=activity not in ENDED_BY[kind])

    def _is_overruled(self, seen: Sighting, witness: Witness) -> bool:
        """A mat outweighs a tag's doubtful exit, and a worn sensor outweighs a room's guess."""
        if witness.worn:
            return self.on_mat and seen.activity not in IN_BED
        known = (self.holding(kind, seen.at_us) for kind in (*PLACES, *EXITS))
        return self.is_worn and any(c and c.witness.worn for c in known)

    def _fall(self, time_us: int, witness: Witness, *, possible: bool) -> None:
        known = self._knows_of_fall(time_us, witness)
        if known and not known.possible:
            return
        down = self.holding(Kind.DOWN, time_us)
        same = known or (down if down and time_us - down.started_us <= SAME_FALL_US else None)
        if same and same.possible and not possible and same.ended_us is None:
            same.possible, self.changed[same] = False, None
            return
        # Someone who struggles on the floor has not fallen again.
        if same and possible:
            return
        # A sensor may take the floor for the bed before the fall is known.
        bed = self._latest(Kind.IN_BED, time_us + SAME_EVENT_US)
        left = self._of[Kind.OUT_OF_BED][-1:]
        if bed and bed.ended_us is None and bed.started_us > time_us - SAME_EVENT_US:
            self.end(bed, bed.started_us)
            if left and left[0].ended_us == bed.started_us:
                left[0].ended_us, self.changed[left[0]] = None, None
        self._end([Kind.SAT_UP, *PLACES], time_us)
        # Nobody saw them get up between two falls.
        self._end([Kind.DOWN], time_us, cut_short=True)
        self._add(Condition(Kind.DOWN, witness, time_us, time_us, possible=possible))

    def _knows_of_fall(self, time_us: int, witness: Witness) -> Condition | None:
        for fall in filter(
            None, [self._latest(Kind.DOWN, time_us), self._next(Kind.DOWN, time_us)]
        ):
            within_us = FALL_SETTLES_US if fall.witness == witness else SAME_EVENT_US
            if fall.witness != witness and fall is self.holding(Kind.DOWN, time_us):
                within_us = SAME_FALL_US
            if abs(fall.started_us - time_us) <= within_us:
                return fall
        return None

    def _recall(self, seen: Sighting, witness: Witness) -> None:
        """Believe a sensor that had them in a place until just now, whatever another once said."""
        if not (place := _PLACE_OF.get(seen.before)) or self.holding(place, seen.at_us):
            return
        known = [self._latest(kind, seen.at_us) for kind in (*PLACES, EXIT_FROM[place])]
        since_us = seen.before_us - LAG_US
        fall = self._latest(Kind.DOWN, seen.at_us)
        if not any(c and c.started_us > since_us for c in known) and not (
            fall and fall.lasts_past(since_us)
        ):
            self.put(place, witness, seen.before_us)

    def _lags(
        self, seen: Sighting, witness: Witness, was: Condition | None, place: Kind | None
    ) -> bool:
        """Say whether a sensor has yet to see the move that another one has just reported."""
        came_from = _PLACE_OF.get(seen.before)
        if place and place == came_from and (left := self.holding(EXIT_FROM[place], seen.at_us)):
            return left.witness != witness and seen.at_us - left.started_us <= LAG_US
        if not was or was.kind in (place, came_from) or was.witness in (witness, STAFF):
            return False
        return bool(seen.before) and seen.at_us - was.started_us <= SAME_EVENT_US

    def _begin(
        self, kind: Kind, witness: Witness, earliest_us: int, time_us: int, possible: bool = False
    ) -> None:
        if held := self.holding(kind, time_us):
            if held.possible and not possible:
                held.possible, self.changed[held] = False, None
            return
        known = self._next(kind, time_us)
        if known and kind not in PLACES and known.earliest_us - SAME_EVENT_US <= time_us:
            # It was first seen across a silence, or by a slower sensor.
            known.earliest_us, known.started_us = earliest_us, time_us
            self.changed[known] = None
        else:
            self._add(Condition(kind, witness, earliest_us, time_us, possible=possible))

    def _add(self, new: Condition) -> None:
        new.leeway_us = self._leeway_us
        later = (self._next(kind, new.started_us) for kind in _OVER_BY.get(new.kind, [new.kind]))
        if following := min(filter(None, later), key=_START, default=None):
            new.ended_us, new.cut_short = following.started_us, following.kind == new.kind
        insort(self._of[new.kind], new, key=_START)
        self.changed[new] = None

    def _end(self, kinds: Iterable[Kind], time_us: int, *, cut_short: bool = False) -> None:
        for kind in kinds:
            if condition := self.holding(kind, time_us):
                self.end(condition, time_us, cut_short=cut_short)

    def _place(self, time_us: int) -> Condition | None:
        return self.holding(Kind.IN_BED, time_us) or self.holding(Kind.IN_CHAIR, time_us)

    def _latest(self, kind: Kind, time_us: int) -> Condition | None:
        index = bisect_right(own := self._of[kind], time_us, key=_START)
        return own[index - 1] if index else None

    def _next(self, kind: Kind, time_us: int) -> Condition | None:
        index = bisect_right(own := self._of[kind], time_us, key=_START)
        return own[index] if index < len(own) else None


def conditions_in(decisions: Decisions, signal: Signal) -> list[Condition]:
    """Return the conditions that a ward would be told of, by one sensor that decided so."""
    account = Account()
    for seen in Sightings().follow(decisions, signal):
        account.see(seen, Witness(0))
    return list(account.changed)


def _place_of(activity: str, was: Kind | None) -> Kind | None:
    # A wearable cannot tell the edge of the bed from a chair, except by what came before.
    if activity == UPRIGHT:
        return was
    return was or Kind.IN_CHAIR if activity == SITTING else _PLACE_OF.get(activity)


def _helped(was: Condition, seen: Sighting) -> bool:
    return was.witness == STAFF and seen.at_us - was.started_us <= HELPED_US


def _shows_them_up(seen: Sighting, witness: Witness, down: Condition) -> bool:
    if seen.at_us - seen.leeway_us - down.started_us <= FALL_SETTLES_US:
        return False
    # Movement in the room may be theirs on the floor, but weight on their bed or chair is not.
    if seen.activity in (ON_BED, ON_CHAIR):
        return not seen.doubtful
    if witness == down.witness:
        return seen.activity in RECOVERED
    # Sitting on the floor looks like sitting on a chair, and a radar may be seeing the nurse.
    return seen.activity in ON_FEET and (witness.worn or not down.witness.worn)
