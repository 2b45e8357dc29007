"""A simulated starter kit in a care home's room: what its sensors say as a resident moves."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from pipeline.activities import IN_BATHROOM, IN_ROOM, ON_BED, ON_CHAIR, OUTSIDE
from pipeline.recording import US_PER_S
from pipeline.rooms.sensors import BATHROOM, BED, BEDROOM, DOOR, ELSEWHERE, MOTION, Device, Event

MAT = Device("bed-mat", BED, BEDROOM)
BEDROOM_MOTION = Device("bedroom-motion", MOTION, BEDROOM)
BATHROOM_MOTION = Device("bathroom-motion", MOTION, BATHROOM)
ROOM_DOOR = Device("room-door", DOOR, BEDROOM)
STARTER_KIT = (MAT, BEDROOM_MOTION, BATHROOM_MOTION, ROOM_DOOR)

HOLD_S = 90.0
"""Zigbee2MQTT clears a motion sensor this long after the last movement."""
WALK_S = 8.0
DOOR_OPEN_S = 4.0
MOVES_EVERY_S = {ON_BED: (1200, 3600), ON_CHAIR: (240, 900), IN_ROOM: (5, 40), IN_BATHROOM: (5, 40)}
AWAY = (ELSEWHERE, OUTSIDE)

Step = tuple[str, float]
"""Where the resident is, in the words of `whereabouts`, and for how many seconds."""
Span = tuple[float, float]


def starter_kit_events(
    script: Iterable[Step], rng: np.random.Generator, *, start_us: int = 0, hold_s: float = HOLD_S
) -> list[Event]:
    """Return what `STARTER_KIT` reports, oldest first: each device's state, and then its changes.

    Each step but the first starts with a walk of `WALK_S` across the bedroom. What would come
    after the script's end is left out.
    """
    on: dict[Device, list[Span]] = {device: [] for device in STARTER_KIT}
    now_s, was = 0.0, None
    for where, length_s in script:
        if where not in (*MOVES_EVERY_S, *AWAY) or not length_s > 0:
            raise ValueError(f"A resident can't be {where!r} for {length_s} s.")
        end_s = now_s + length_s
        stays = was in (None, where) or (was in AWAY and where in AWAY)
        there_s = now_s if stays else now_s + min(WALK_S, length_s / 2)
        if not stays:
            on[BEDROOM_MOTION] += [(at_s, at_s + hold_s) for at_s in (now_s + 1, there_s - 1)]
            if was in AWAY or where in AWAY:
                opens_s = now_s if was in AWAY else there_s
                on[ROOM_DOOR].append((opens_s, opens_s + DOOR_OPEN_S))
        if where == ON_BED:
            on[MAT].append((there_s, end_s))
        if where not in AWAY:
            sensor = BATHROOM_MOTION if where == IN_BATHROOM else BEDROOM_MOTION
            on[sensor] += [(at_s, at_s + hold_s) for at_s in _moves(where, there_s, end_s, rng)]
        now_s, was = end_s, where
    changes = [
        (max(at_s, 0), device.id, state)
        for device, spans in on.items()
        for at_s, state in _changes(spans)
        if at_s < now_s
    ]
    changes.sort(key=lambda change: change[0])
    return [Event(start_us + round(at_s * US_PER_S), name, state) for at_s, name, state in changes]


def _moves(where: str, start_s: float, end_s: float, rng: np.random.Generator) -> Iterator[float]:
    while start_s < end_s:
        yield start_s
        start_s += rng.uniform(*MOVES_EVERY_S[where])


def _changes(spans: list[Span]) -> Iterator[tuple[float, bool]]:
    """Yield the first state, and the edges of ``spans`` with those that touch made one."""
    spans = sorted(spans)
    if not spans or spans[0][0] > 0:
        yield 0.0, False
    if spans:
        yield spans[0][0], True
        for (_, end_s), (start_s, _) in pairwise(spans):
            if start_s > end_s:
                yield from ((end_s, False), (start_s, True))
        yield spans[-1][1], False
