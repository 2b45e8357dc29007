"""Where a resident is, from the sensors of their room. It is causal, and needs no training.

A sound mat or chair says where they are. Otherwise they are where they were last seen, and what
silence means depends on what came before it: see `silence`. docs/rooms-method.md has the figures.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import msgspec

from pipeline.activities import ELSEWHERE, IN_BATHROOM, IN_ROOM, ON_BED, ON_CHAIR, OUTSIDE, UNKNOWN
from pipeline.rooms import silence
from pipeline.rooms.durations import (
    BEDTIME,
    FRESH_US,
    LINK_US,
    PASSING_US,
    SETTLE_US,
    left_of,
)
from pipeline.rooms.room import CHATTERING, HOLDING, PADS, Room, Sensor
from pipeline.rooms.sensors import (
    BATHROOM,
    BED,
    BEDROOM,
    BUTTON,
    CHAIR,
    CONTACT,
    DOOR,
    EXIT,
    FALL,
    MOTION,
    PRESENCE,
    Device,
    Event,
    Lag,
)
from pipeline.rooms.trail import Run, Sighting, Verdict, extended, going

__all__ = ["Device", "Event", "Verdict", "Whereabouts"]

SEEN_IN = {BEDROOM: IN_ROOM, BATHROOM: IN_BATHROOM, ELSEWHERE: ELSEWHERE, EXIT: ELSEWHERE}
RESTING_ON = {BED: ON_BED, CHAIR: ON_CHAIR}

Timer = tuple[int, Callable[[], None]]


class Whereabouts(msgspec.Struct, omit_defaults=True):
    """All that is remembered of one resident's sensors. Store it as msgpack between calls."""

    where: str = UNKNOWN
    sure: bool = False
    rest_us: int | None = None
    last_life_us: int | None = None
    """The last change that shows a living person who is not known to be staff."""
    now_us: int | None = None
    room: Room = msgspec.field(default_factory=Room)
    seen: Sighting = msgspec.field(default_factory=Sighting)
    stir: Run | None = None
    """The latest movement in the bedroom."""
    stray: Run | None = None
    """Firings that nothing has borne out."""
    visited_us: int | None = None
    """When someone came in while the resident was still."""
    door_us: int = 0
    """When the room's door last opened or closed."""
    rose_us: int | None = None
    """When a firing last ended a stay in bed."""
    outer: str = ""
    """The sensor that last saw them elsewhere."""
    utc_offset_us: int = 0
    """The caller sets this, so that the time of day is known."""
    lag: Lag | None = None
    """The caller sets this before an event that was queued, and clears it before a fresh one."""
    told_us: int = 0
    """The caller's note of how it dated the last verdict, so that none is dated before it."""

    @property
    def due_us(self) -> int | None:
        """When the verdict or a fault could next change with no event."""
        return min((due_us for due_us, _ in self._timers()), default=None)

    @property
    def faults(self) -> dict[str, str]:
        """The devices that are "chattering", "stuck" or "blind"."""
        return {name: sensor.fault for name, sensor in self.room.sensors.items() if sensor.fault}

    @property
    def mat_is_occupied(self) -> bool:
        """A sound bed sensor says so."""
        pad = self.room.pad
        return pad is not None and pad.kind == BED

    def step(
        self,
        devices: Iterable[Device],
        events: Iterable[Event],
        until_us: int,
        *,
        company: Sequence[tuple[int, int]] = (),
    ) -> list[Verdict]:
        """Take in ``events``, let time run to ``until_us``, and return each change of verdict.

        ``devices`` are those that work now. One that is left out is forgotten, so send its
        state again when it returns. Staff are in the room from each start in ``company`` to
        just before its end. An event from before an earlier ``until_us`` counts as of then.
        The verdicts are the same however events are cut into calls. Call again at `due_us`.
        """
        events = list(events)
        verdicts: list[Verdict] = []
        now_us = self._run_to(events[0].time_us if events else until_us, verdicts)
        self._use(devices)
        self._say(now_us, verdicts)
        for time_us, name, on in events:
            now_us = self._run_to(time_us, verdicts)
            sensor = self.room.sensors.get(name)
            if sensor and sensor.report(on, now_us, queued=self.lag is not None):
                self._hear(name, now_us, any(start <= time_us < end for start, end in company))
                self._say(now_us, verdicts)
        self._run_to(until_us, verdicts)
        return verdicts

    def _use(self, devices: Iterable[Device]) -> None:
        lost, new = self.room.use(devices)
        # A guess at the bed gives way to a mat, even before the mat has spoken.
        outranked = self.seen.where == ON_BED and any(sensor.kind == BED for sensor in new)
        if outranked or any(map(self._rested_on, lost)) or not self.room.sensors:
            pad = self.room.pad
            self.seen = Sighting(RESTING_ON[pad.kind], pad.changed_us) if pad else Sighting()

    def _rested_on(self, lost: Sensor) -> bool:
        """Say whether the verdict needed a device that is lost, to give it or to end it."""
        if self.seen.where == ON_BED:
            return lost.kind == BED or (lost.kind != BUTTON and not self.room.has(BED))
        if self.seen.where == ON_CHAIR:
            return lost.kind == CHAIR
        return lost.place == self.seen.place and all(s.place != lost.place for s in self.room)

    def _run_to(self, time_us: int, verdicts: list[Verdict]) -> int:
        now_us = time_us if self.now_us is None else self.now_us
        time_us = max(time_us, now_us)
        while timers := [timer for timer in self._timers() if timer[0] <= time_us]:
            due_us, act = min(timers, key=lambda timer: timer[0])
            now_us = max(now_us, due_us)
            act()
            self._say(now_us, verdicts)
        self.now_us = time_us
        return time_us

    def _say(self, now_us: int, verdicts: list[Verdict]) -> None:
        seen = self.seen
        is_unshown = seen.nap_ends_us or (seen.off_the_mat and self.room.has(BED))
        where = IN_ROOM if is_unshown else seen.where
        if pad := self.room.pad:
            doubted_us = pad.doubted_us if pad.kind == BED else None
            verdict = Verdict(now_us, RESTING_ON[pad.kind], not pad.doubts, doubted_us)
        elif where in (ON_BED, ON_CHAIR, UNKNOWN):
            verdict = Verdict(now_us, where, False, seen.rest_us)
        else:
            sure = seen.fresh or self.room.holds_someone(self.seen.place)
            verdict = Verdict(now_us, where, sure, seen.rest_us)
        if verdict[1:] != (self.where, self.sure, self.rest_us):
            _, self.where, self.sure, self.rest_us = verdict
            verdicts.append(verdict)

    def _hear(self, name: str, now_us: int, in_company: bool) -> None:
        sensor = self.room.sensors[name]
        # The other kinds go off by themselves.
        acted = sensor.on or sensor.kind in (*PADS, DOOR)
        if sensor.is_own:
            self._hear_pad(sensor, now_us)
        elif sensor.kind == BUTTON or (sensor.fault and sensor.kind == PRESENCE):
            pass
        elif sensor.fault == CHATTERING and sensor.kind not in HOLDING:
            self._take_back(sensor)
        elif not acted:
            self._hear_off(sensor, now_us)
        elif in_company:
            self._hear_staff(sensor, now_us)
        else:
            self._hear_movement(name, now_us)
        if (sensor.kind, sensor.place) == (DOOR, BEDROOM):
            self.door_us = now_us
        by_others = in_company or (self._is_visited(now_us) and sensor.kind != BUTTON)
        if acted and (sensor.is_own or not by_others) and not sensor.fault and sensor.kind != FALL:
            lived_us = now_us - (self.lag.most_us if self.lag else 0)
            self.last_life_us = max(lived_us, self.last_life_us or lived_us)

    def _take_back(self, chattering: Sensor) -> None:
        """Forget a sighting that nothing but a chattering sensor gave."""
        sound = (s for s in self.room if not s.fault and s.place == chattering.place)
        is_borne_out = self.room.pad or any(s.changed_us >= self.seen.time_us for s in sound)
        if chattering.place == self.seen.place and not is_borne_out:
            self.seen = Sighting()

    def _hear_pad(self, pad: Sensor, now_us: int) -> None:
        seen = self.seen
        if not pad.fault:
            if pad.on:
                self.seen = Sighting(RESTING_ON[pad.kind], now_us)
        elif (pad.kind, pad.fault) == (BED, CHATTERING):
            # It may chatter with nobody on it, so it can't bring them past a sensor unseen.
            near = seen.where in (IN_ROOM, UNKNOWN) or not self.room.is_watched
            if seen.where == ON_BED:
                seen.time_us, seen.off_the_mat, self.stir = now_us, False, None
                if not self.room.has(MOTION, BEDROOM):
                    self._note_stirring(now_us)
            elif near and seen.where != OUTSIDE and seen.pressed_us is None:
                seen.pressed_us = now_us

    def _hear_off(self, sensor: Sensor, now_us: int) -> None:
        seen = self.seen
        if seen.where == IN_ROOM and sensor.place == BEDROOM and sensor is self.room.last_to_move:
            # It was kept on by someone, and not by a lost message.
            seen.fresh |= sensor.kind == MOTION and now_us - seen.time_us < FRESH_US
        if sensor.kind == MOTION and (moved_us := sensor.moved_us) > seen.time_us:
            if sensor.place == self.seen.place:
                seen.time_us, seen.passing = moved_us, False
                self._note_stirring(moved_us)
                if seen.leaving and moved_us - seen.leaving[1] > PASSING_US:
                    seen.leaving = None
            elif sensor.place == BATHROOM and seen.lapsed:
                lone_us = moved_us if seen.is_lone else None
                self.seen = Sighting(IN_BATHROOM, moved_us, fresh=True, lone_us=lone_us)
        elif sensor.kind == PRESENCE and sensor.place == self.seen.place:
            # A radar may lose a sleeper, but not one who has just moved.
            stirred = self.stir and now_us - self.stir.last_us < SETTLE_US and not self.room.pad
            if seen.where == IN_ROOM or (seen.where == ON_BED and stirred):
                seen.leaving = ELSEWHERE, now_us
            elif seen.where == IN_BATHROOM:
                seen.leaving = IN_ROOM if self.room.holds_someone(BEDROOM) else UNKNOWN, now_us

    def _hear_staff(self, sensor: Sensor, now_us: int) -> None:
        if self.seen.where == IN_BATHROOM and sensor.place != BATHROOM:
            # They may have been helped out, and staff have seen them either way.
            self.seen = Sighting()
        elif self.seen.where == IN_ROOM:
            self.seen = Sighting(IN_ROOM, now_us, self.seen.fresh and sensor.kind != DOOR)

    def _hear_movement(self, name: str, now_us: int) -> None:
        sensor = self.room.sensors[name]
        if not (self.room.pad and self._is_visitor(sensor, now_us)):
            self.room.doubt_those_against(sensor, now_us)
        if pad := self.room.pad:
            self._hear_beside(pad, name, now_us)
            return
        if sensor.place == BEDROOM and sensor.kind != FALL:
            self._note_stirring(now_us)
            if self._is_visitor(sensor, now_us):
                return
            if left_of(BEDTIME, now_us + self.utc_offset_us):
                self.room.doubt_empty_bed(now_us)
            self.stir = extended(self.stir, name, now_us)
            turning_over = sensor.kind != DOOR and now_us - self.stir.first_us < SETTLE_US
            if self.seen.where == ON_BED and turning_over:
                self.seen.time_us, self.seen.fresh, self.seen.leaving = now_us, True, None
                return
        if self._is_borne_out(name, now_us):
            self._see(name, now_us)

    def _hear_beside(self, pad: Sensor, name: str, now_us: int) -> None:
        """Doubt a mat if someone stirs, goes to the room's door, and nobody had come in."""
        sensor = self.room.sensors[name]
        if sensor.place != BEDROOM or not self.room.is_watched:
            return
        if sensor.kind == MOTION:
            self.stir = extended(self.stir, name, now_us)
        elif sensor.kind == DOOR and sensor.on and (stir := going(self.stir, now_us)):
            others_us = max(pad.changed_us, self.door_us)
            if others_us + FRESH_US < stir.first_us < now_us - PASSING_US:
                pad.doubt(now_us)

    def _note_stirring(self, moved_us: int) -> None:
        """With no mat, a fall beside the bed looks like turning over, and leaving like a visit."""
        if self.seen.where == ON_BED and not self.room.pad:
            first_us, last_us = self.seen.stirred_us or (moved_us, moved_us)
            self.seen.stirred_us = first_us, max(last_us, moved_us)

    def _is_visitor(self, sensor: Sensor, now_us: int) -> bool:
        """Say whether someone came in: nobody reaches the door from inside without moving."""
        if self.seen.where not in (ON_BED, IN_ROOM, IN_BATHROOM) or not self.room.is_watched:
            return False
        if self._is_visited(now_us):
            return True
        moving = self.room.kept_on(BEDROOM) or self.room.kept_on(self.seen.place)
        still = now_us - self.seen.time_us > LINK_US and not moving
        if (sensor.kind, sensor.place) == (DOOR, BEDROOM) and still:
            self.visited_us = now_us
        return self.visited_us == now_us

    def _is_visited(self, now_us: int) -> bool:
        return self.visited_us is not None and now_us - self.visited_us < SETTLE_US

    def _is_borne_out(self, name: str, now_us: int) -> bool:
        """Say whether to believe a firing. One alone doesn't move someone long at rest."""
        sensor, seen = self.room.sensors[name], self.seen
        if sensor.fault and self.seen.place == BEDROOM:
            return False
        if sensor.place in (BATHROOM, EXIT) or sensor.kind in (DOOR, FALL, PRESENCE):
            return True
        if seen.where == ON_BED:
            if going(self.stir, now_us):
                return True
        elif not (self.room.is_flat and seen.is_long_gone(now_us)) or sensor.place == seen.place:
            return True
        self.stray = extended(self.stray, name, now_us)
        return self.stray.device != name or now_us - self.stray.first_us > LINK_US

    def _see(self, name: str, now_us: int) -> None:
        sensor = self.room.sensors[name]
        before, self.seen = self.seen, Sighting(SEEN_IN[sensor.place], now_us, fresh=True)
        seen, quiet_us = self.seen, now_us - before.time_us
        if sensor.place == EXIT and sensor.kind in (DOOR, CONTACT):
            home_again = before.where == OUTSIDE and quiet_us > FRESH_US
            seen.coming_in = home_again or (before.coming_in and quiet_us <= LINK_US)
            seen.leaving = None if seen.coming_in else (OUTSIDE, now_us)
        elif (sensor.kind, sensor.place) == (DOOR, BEDROOM) and not self.room.is_flat:
            seen.leaving = ELSEWHERE, now_us
        elif before.leaving and before.leaving[0] == OUTSIDE:
            seen.leaving = before.leaving if now_us - before.leaving[1] <= PASSING_US else None
        if before.where == ON_BED and not before.nap_ends_us:
            self.rose_us = now_us
        if sensor.place == ELSEWHERE:
            seen.by_the_door, self.outer = self._is_by_the_door(name, before, now_us), name
        if sensor.place == BATHROOM:
            # A door or a flush is the last thing that someone touches on the way out.
            seen.passing = sensor.kind in (DOOR, CONTACT) or self.room.was_blind(BATHROOM, now_us)
            self.visited_us = None if before.where == IN_BATHROOM else self.visited_us
            lone = before.is_long_gone(now_us) or before.lapsed
            seen.lone_us = now_us if lone else before.lone_us

    def _is_by_the_door(self, name: str, before: Sighting, now_us: int) -> bool:
        """Say whether they came past this sensor to the bedroom, and only it has fired since."""
        stir, came_in = going(self.stir, now_us), before.where == IN_ROOM or before.by_the_door
        if not (stir and came_in and name == self.outer) or self._rose(LINK_US, stir.last_us):
            return False
        return left_of(BEDTIME, now_us + self.utc_offset_us) > 0

    def _rose(self, within_us: int, of_us: int) -> bool:
        return self.rose_us is not None and of_us - self.rose_us <= within_us

    def _timers(self) -> Iterator[Timer]:
        for sensor in self.room:
            if change := sensor.next_fault:
                yield change[0], partial(setattr, sensor, "fault", change[1])
            if (due_us := sensor.releases_us) is not None:
                yield due_us, partial(self._release, sensor)
        if not self.room.pad:
            just_rose, offset_us = self._rose(FRESH_US, self.seen.time_us), self.utc_offset_us
            for due_us, guess in silence.meanings(
                self.seen, self.room, self.stir, just_rose=just_rose, utc_offset_us=offset_us
            ):
                yield due_us, partial(self._guess, guess)

    def _guess(self, guess: Sighting) -> None:
        self.seen, self.stir = guess, self.stir if guess.where == self.seen.where else None

    def _release(self, pad: Sensor) -> None:
        pad.release()
        # Beside a mat that chatters, a flicker is more of the same, and nobody got up.
        chatter = any(s is not pad and s.kind == BED and s.fault == CHATTERING for s in self.room)
        more_chatter = chatter and pad.kind == BED and pad.just_flickered
        if pad.is_own and self.seen.where == RESTING_ON[pad.kind] and not more_chatter:
            other = self.room.pad
            where = RESTING_ON[other.kind] if other else IN_ROOM
            self.seen, self.visited_us = Sighting(where, pad.changed_us, fresh=True), None
