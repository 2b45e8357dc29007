"""What is remembered of a room's devices, and which of them to believe."""

from collections.abc import Iterable, Iterator

import msgspec

from pipeline.rooms.durations import (
    BRIEF_US,
    FRESH_US,
    HOUR,
    LINK_US,
    MINUTE,
    RELEASE_US,
    RESTLESS_US,
    STAY_US,
    STUCK_US,
    WARY_US,
)
from pipeline.rooms.sensors import (
    BATHROOM,
    BED,
    BEDROOM,
    BUTTON,
    CHAIR,
    CONTACT,
    DOOR,
    ELSEWHERE,
    FALL,
    MOTION,
    PRESENCE,
    Device,
)

CHATTERING, STUCK, BLIND = "chattering", "stuck", "blind"

MOST_FLICKERS = 6
"""Nobody lies down for under a minute this often within `FRESH_US`: the device is chattering."""
CLEAN_STAYS = 2
"""A chattering mat or chair is believed again after this many long stays in a row."""
MOST_DOUBTS = 10
"""Someone moved in another room in this many minutes of one stay: the device is stuck."""

PADS = (BED, CHAIR)
HOLDING = (*PADS, PRESENCE)
"""These stay on while someone is there, however still."""
LONGEST_RUN_US = {MOTION: RESTLESS_US, DOOR: FRESH_US, CONTACT: FRESH_US}
"""One that fires again and again for longer than this is chattering."""


class Sensor(msgspec.Struct, omit_defaults=True):
    kind: str
    place: str
    on: bool = False
    changed_us: int = 0
    says_off: bool = False
    hold_us: int | None = None
    """Its shortest time on: a motion sensor stays on this long after the last movement."""
    occupied: bool = False
    """A mat or a chair is on, or went off and may only be blinking."""
    blinked_us: int | None = None
    """When it was last off for less than `RELEASE_US`."""
    fault: str = ""
    flickers_us: list[int] = []
    clean_stays: int = 0
    doubts: int = 0
    doubted_us: int | None = None
    run_us: tuple[int, int] | None = None
    """The first and last of its latest firings that followed each other within `LINK_US`."""
    was_queued: bool = False
    """Its last change waited on the way, so how long it has been on or off is not known."""

    def report(self, on: bool, now_us: int, *, queued: bool = False) -> bool:
        """Take in a state, and say whether something happened."""
        self.says_off |= not on
        # A repeat is a bridge's cache, unless repeating is the only way that the device has.
        if on == self.on and (self.says_off or self.kind in (*HOLDING, FALL)):
            return False
        is_timed, self.was_queued = not (queued or self.was_queued), queued
        if queued:
            self.blinked_us = None
        if not on:
            self._end_stay(now_us - self.changed_us if is_timed else BRIEF_US, now_us)
        elif self.kind in PADS:
            if is_timed and self.hold_us is not None and now_us - self.changed_us < RELEASE_US:
                self.blinked_us = now_us
            if self.fault in (STUCK, BLIND) or self.clean_stays >= CLEAN_STAYS:
                self.fault, self.clean_stays = "", 0
            self.doubts, self.doubted_us = 0, None
            self.occupied |= not self.fault
        elif self.kind in LONGEST_RUN_US:
            self._fire(now_us)
        elif self.kind == PRESENCE:
            self.doubts, self.doubted_us = 0, None
            self.fault = "" if self.fault == BLIND else self.fault
        self.on, self.changed_us = on, now_us
        return True

    def _fire(self, now_us: int) -> None:
        first_us, last_us = self.run_us or (now_us, now_us)
        self.run_us = (first_us if now_us - last_us <= LINK_US else now_us), now_us
        if now_us - self.run_us[0] > LONGEST_RUN_US[self.kind]:
            self.fault = CHATTERING

    def _end_stay(self, length_us: int, now_us: int) -> None:
        self.hold_us = length_us if self.hold_us is None else min(self.hold_us, length_us)
        if self.fault == STUCK and not self.occupied:
            self.fault = ""
        if self.kind in HOLDING and length_us < BRIEF_US:
            recent = [at_us for at_us in self.flickers_us if now_us - at_us < FRESH_US]
            self.flickers_us, self.clean_stays = [*recent, now_us][-MOST_FLICKERS:], 0
            if len(self.flickers_us) == MOST_FLICKERS:
                self.fault = CHATTERING
        elif self.fault == CHATTERING and self.doubts < MOST_DOUBTS:
            self.clean_stays += STAY_US <= length_us < STUCK_US
        self.doubts, self.doubted_us = 0, None

    def doubt(self, now_us: int, *, every_us: int = MINUTE) -> None:
        """Note that someone moved where, by this device, they were not."""
        if self.doubted_us is None or now_us - self.doubted_us >= every_us:
            self.doubts, self.doubted_us = self.doubts + 1, now_us
        if self.doubts >= MOST_DOUBTS:
            self.fault = self.fault or (STUCK if self.on else BLIND)

    def release(self) -> None:
        self.occupied = False
        if self.fault == STUCK:
            self.fault = ""

    @property
    def is_own(self) -> bool:
        """It is the resident's mat or chair. A chair in another room may hold anyone."""
        return self.kind == BED or (self.kind, self.place) == (CHAIR, BEDROOM)

    @property
    def moved_us(self) -> int:
        """When it last noticed someone."""
        has_cleared = self.kind == MOTION and not self.on
        return self.changed_us - ((self.hold_us or 0) if has_cleared else 0)

    @property
    def just_flickered(self) -> bool:
        return self.flickers_us[-1:] == [self.changed_us]

    @property
    def releases_us(self) -> int | None:
        if self.on or not self.occupied:
            return None
        blinks = self.blinked_us is not None and self.changed_us - self.blinked_us < WARY_US
        return self.changed_us + (RELEASE_US if blinks else 0)

    @property
    def next_fault(self) -> tuple[int, str] | None:
        """When `fault` changes if the device says nothing more, and to what."""
        if self.kind == PRESENCE and self.fault == CHATTERING:
            # Nobody stays an hour in a bathroom, so calm has to be proof enough.
            return self.flickers_us[-1] + STAY_US, ""
        if self.run_us and self.fault == CHATTERING:
            return self.run_us[1] + FRESH_US, ""
        can_stick = self.kind in HOLDING or (self.kind in (MOTION, FALL, BUTTON) and self.says_off)
        if can_stick and self.on and not self.fault:
            return self.changed_us + STUCK_US, STUCK
        return None


class Room(msgspec.Struct):
    sensors: dict[str, Sensor] = {}

    def __iter__(self) -> Iterator[Sensor]:
        return iter(self.sensors.values())

    def use(self, devices: Iterable[Device]) -> tuple[list[Sensor], list[Sensor]]:
        """Keep just ``devices``, and return those that are lost and those that are new."""
        before, self.sensors, new = self.sensors, {}, []
        for name, kind, place in sorted(set(devices)):
            if name in before and (before[name].kind, before[name].place) == (kind, place):
                self.sensors[name] = before.pop(name)
            else:
                self.sensors[name] = Sensor(kind, place)
                new.append(self.sensors[name])
        return list(before.values()), new

    def has(self, kind: str, place: str | None = None) -> bool:
        """A mat that chatters counts, since it still shows the way into bed."""
        usable = (s for s in self if not s.fault or (s.kind, s.fault) == (BED, CHATTERING))
        return any(s.kind == kind and place in (None, s.place) for s in usable)

    @property
    def is_flat(self) -> bool:
        """It has sensors in other rooms, where a care home's room has a door to the corridor."""
        return any(sensor.place == ELSEWHERE for sensor in self)

    @property
    def sees_bedroom(self) -> bool:
        return any(s.place == BEDROOM and s.kind not in (BUTTON, FALL) for s in self)

    @property
    def is_watched(self) -> bool:
        """Nobody gets from the bed, the bathroom or the door to another of them unseen."""
        return self.has(MOTION, BEDROOM) and not self.is_flat

    @property
    def stillness_is_rest(self) -> bool:
        """Nothing better tells of the bed, nobody has fallen, and movement would be noticed."""
        only_presence = self.has(PRESENCE, BEDROOM) and not self.has(MOTION, BEDROOM)
        return not (self.has(BED) or self._sees_a_fall or only_presence)

    @property
    def may_miss_a_sleeper(self) -> bool:
        """It has a mat, which may have failed unnoticed, and movement would be seen without it."""
        return self.has(BED) and self.has(MOTION, BEDROOM) and not self._sees_a_fall

    @property
    def _sees_a_fall(self) -> bool:
        return any(sensor.kind == FALL and sensor.on for sensor in self)

    def was_in_bed_since(self, time_us: int) -> bool:
        used = (s for s in self if s.kind == BED and s.hold_us is not None and not s.fault)
        return any(mat.changed_us >= time_us for mat in used)

    @property
    def pad(self) -> Sensor | None:
        """The sound mat that is occupied, or else such a chair."""
        pads = [s for s in self if s.occupied and not s.fault and s.is_own]
        return min(pads, key=lambda pad: (pad.kind != BED, pad.doubts), default=None)

    def holds_someone(self, place: str) -> bool:
        """Say whether a device that sees a still person has one at ``place``."""
        still = (PRESENCE, CHAIR, FALL)
        return any(s.on and s.place == place and s.kind in still and not s.fault for s in self)

    def doubt_those_against(self, moved: Sensor, now_us: int) -> None:
        """Doubt what has them in the bedroom as they move outside it, and a blind radar."""
        for other in (s for s in self if s.kind in HOLDING):
            if other.on:
                is_wrong = other.place == BEDROOM != moved.place
            else:
                beside = (other.kind, moved.kind, other.place) == (PRESENCE, MOTION, moved.place)
                is_wrong = beside and other.says_off
            if is_wrong:
                other.doubt(now_us)

    def doubt_empty_bed(self, now_us: int) -> None:
        """Note movement in the bedroom at night. A bed that stays empty two nights is blind."""
        mats = [sensor for sensor in self if sensor.kind == BED]
        # One half of a double bed may rightly stay empty.
        last = max(
            mats, key=lambda mat: (mat.on, mat.hold_us is not None, mat.changed_us), default=None
        )
        if last and not last.on:
            last.doubt(now_us, every_us=HOUR)

    def kept_on(self, place: str) -> list[Sensor]:
        """Return the sound motion sensors at ``place`` that are on, and will say when not."""
        on = (s for s in self if s.on and s.kind == MOTION and s.place == place)
        return [sensor for sensor in on if sensor.says_off and not sensor.fault]

    @property
    def last_to_move(self) -> Sensor | None:
        """The sensor that noticed someone last. That is not known while one still does."""
        if any(self.kept_on(place) or self.holds_someone(place) for place in (BEDROOM, BATHROOM)):
            return None
        heard = [s for s in self if (s.on or s.hold_us is not None) and not s.fault]
        return max(heard, key=lambda s: (s.moved_us, s.place != BATHROOM), default=None)

    def was_blind(self, place: str, now_us: int) -> bool:
        """Say whether a sensor outside ``place`` had just fired, and could not fire again."""
        firing = (s for s in self if s.on and s.kind == MOTION and not s.says_off)
        return any(s.place != place and now_us - s.changed_us < BRIEF_US for s in firing)
