"""What it will mean if a room's sensors say nothing more. All of it is a guess."""

from collections.abc import Iterator

from msgspec.structs import replace

from pipeline.activities import ELSEWHERE, IN_BATHROOM, IN_ROOM, ON_BED, ON_CHAIR, UNKNOWN
from pipeline.rooms.durations import (
    BEDTIME,
    BRIEF_US,
    DAY,
    DAYTIME,
    FORGET_US,
    FRESH_US,
    LINK_US,
    PASSING_US,
    SETTLE_US,
    STAY_US,
    left_of,
    since,
)
from pipeline.rooms.room import Room
from pipeline.rooms.sensors import BATHROOM, BEDROOM, MOTION
from pipeline.rooms.trail import Run, Sighting

Meanings = Iterator[tuple[int, Sighting]]
"""When each takes the place of the last sighting. Of two at one time, the first counts."""


def meanings(
    seen: Sighting, room: Room, stir: Run | None, *, just_rose: bool, utc_offset_us: int
) -> Meanings:
    yield from _fading(seen)
    if seen.pressed_us is not None:
        yield seen.pressed_us + BRIEF_US, _rest(seen.pressed_us)
    if seen.where in (ON_BED, IN_ROOM) and room.is_watched:
        yield from _unseen_way_to_the_bathroom(seen, room)
    # Nobody has gone, or gone still, while a sensor there is kept on.
    kept_on = [sensor.changed_us + STAY_US for sensor in room.kept_on(seen.place)]
    if seen.leaving and not room.holds_someone(seen.place):
        where, since_us = seen.leaving
        yield max([since_us + LINK_US, *kept_on]), Sighting(where, seen.time_us)
    if seen.where in (ON_BED, ON_CHAIR):
        yield from _at_rest(seen, room, stir)
    elif seen.leaving:
        return
    elif seen.where == IN_ROOM and room.stillness_is_rest:
        due_us = max([seen.time_us + SETTLE_US, *kept_on])
        rest = _rest(seen.time_us)
        if not just_rose and (day_us := left_of(DAYTIME, due_us + utc_offset_us)):
            rest.nap_ends_us, rest.fresh = due_us + day_us, seen.fresh
        yield due_us, rest
    elif seen.where == IN_ROOM and room.may_miss_a_sleeper:
        yield from _beside_an_empty_mat(seen, room, kept_on, utc_offset_us)
    elif seen.by_the_door and room.stillness_is_rest and not room.holds_someone(ELSEWHERE):
        yield max([seen.time_us + FRESH_US, *kept_on]), _rest(seen.time_us)
    elif seen.where == IN_BATHROOM and not room.holds_someone(BATHROOM):
        yield from _in_the_bathroom(seen, room, is_kept_on=bool(kept_on))


def _rest(moved_us: int) -> Sighting:
    return Sighting(ON_BED, moved_us, rest_us=moved_us)


def _beside_an_empty_mat(
    seen: Sighting, room: Room, kept_on: list[int], utc_offset_us: int
) -> Meanings:
    """They are long still at night, and never lay down: the mat is dead, or this is the floor."""
    due_us = max([seen.time_us + STAY_US, *kept_on])
    evening_us = due_us - since(BEDTIME[0], due_us + utc_offset_us)
    if not left_of(BEDTIME, due_us + utc_offset_us):
        due_us = evening_us = evening_us + DAY
    if not room.was_in_bed_since(evening_us):
        yield due_us, replace(_rest(seen.time_us), off_the_mat=True)


def _fading(seen: Sighting) -> Meanings:
    if seen.stirred_us:
        first_us, last_us = seen.stirred_us
        due_us = min(last_us, first_us + SETTLE_US) + LINK_US
        yield due_us, replace(seen, rest_us=last_us, stirred_us=None)
    if seen.nap_ends_us:
        yield seen.nap_ends_us, replace(seen, nap_ends_us=None)
    if seen.fresh:
        yield seen.time_us + FRESH_US, replace(seen, fresh=False)


def _unseen_way_to_the_bathroom(seen: Sighting, room: Room) -> Meanings:
    """Whoever went in last has not come out, though they were taken for staff or not noticed."""
    last = room.last_to_move
    if last and (last.kind, last.place) == (MOTION, BATHROOM) and last.moved_us >= seen.time_us:
        yield last.moved_us + LINK_US, Sighting(IN_BATHROOM, last.moved_us)


def _at_rest(seen: Sighting, room: Room, stir: Run | None) -> Meanings:
    yield seen.time_us + FORGET_US, Sighting(UNKNOWN, seen.time_us)
    # A sensor that is kept on by someone walking about sends nothing more.
    for sensor in room.kept_on(BEDROOM) if seen.where == ON_BED else []:
        if stir and stir.first_us <= sensor.changed_us <= stir.last_us:
            due_us = stir.first_us + SETTLE_US + (sensor.hold_us or 0)
            yield due_us, Sighting(IN_ROOM, due_us)


def _in_the_bathroom(seen: Sighting, room: Room, *, is_kept_on: bool) -> Meanings:
    if room.is_flat and (seen.passing or seen.is_lone or is_kept_on or not room.sees_bedroom):
        lapse = Sighting(UNKNOWN, seen.time_us, lone_us=seen.lone_us, lapsed=True)
        yield seen.time_us + FRESH_US, lapse
    # After a short visit the bedroom's sensor is still on, and has nothing new to say.
    for sensor in [] if is_kept_on else room.kept_on(BEDROOM):
        if sensor.hold_us is not None and 0 <= seen.time_us - sensor.changed_us < FRESH_US:
            due_us = seen.time_us + sensor.hold_us + PASSING_US
            yield due_us, Sighting(IN_ROOM, due_us)
