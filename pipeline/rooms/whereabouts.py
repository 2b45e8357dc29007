"""Where a resident is, from the sensors of their room. It is causal, and needs no training."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from pipeline.activities import UNKNOWN
from pipeline.recording import US_PER_S
from pipeline.rooms.sensors import BATHROOM, BED, BEDROOM, CHAIR, Device, Event

__all__ = ["Device", "Event", "Verdict", "Whereabouts"]

IN_BED, IN_CHAIR, IN_ROOM = "in_bed", "in_chair", "in_room"
IN_BATHROOM, ELSEWHERE, OUTSIDE = "in_bathroom", "elsewhere", "outside"

EXIT_US = 3 * US_PER_S


class Verdict(NamedTuple):
    time_us: int
    where: str
    sure: bool


class Whereabouts(msgspec.Struct):
    """All that is remembered of one resident's sensors. Store it as msgpack between calls."""

    where: str = UNKNOWN
    sure: bool = False
    now_us: int | None = None
    due_us: int | None = None
    """When the verdict could next change with no event."""
    last_life_us: int | None = None
    """The last change that shows a living person."""
    faults: dict[str, str] = {}
    """The devices that are "chattering" or "stuck"."""
    states: dict[str, bool] = {}
    mats: set[str] = set()

    @property
    def mat_is_occupied(self) -> bool:
        """A sound bed sensor says so."""
        return any(self.states.get(mat) for mat in self.mats)

    def step(
        self,
        devices: Iterable[Device],
        events: Iterable[Event],
        until_us: int,
        *,
        company: Sequence[tuple[int, int]] = (),
    ) -> list[Verdict]:
        """Take in ``events``, let time run to ``until_us``, and return each change of verdict.

        ``devices`` are those that work now. Staff are in the room during ``company``.
        """
        known = {device.id: device for device in devices}
        self.mats = {name for name, device in known.items() if device.kind == BED}
        self.states = {name: on for name, on in self.states.items() if name in known}
        verdicts: list[Verdict] = []
        for time_us, name, on in events:
            now_us = self._run_to(time_us, verdicts)
            if name not in known or self.states.get(name) == on:
                continue
            self.states[name] = on
            _, kind, place = known[name]
            if any(start <= time_us < end for start, end in company) and kind != BED:
                continue
            if on:
                self.last_life_us = now_us
            if self.mat_is_occupied:
                self.due_us = None
                self._say(now_us, IN_BED, verdicts)
            elif kind == BED:
                self.due_us = now_us + EXIT_US if self.where == IN_BED else None
            elif on:
                room = IN_CHAIR if kind == CHAIR else IN_ROOM
                where = {BEDROOM: room, BATHROOM: IN_BATHROOM}.get(place, ELSEWHERE)
                self.due_us = None
                self._say(now_us, where, verdicts)
        self._run_to(until_us, verdicts)
        return verdicts

    def _run_to(self, time_us: int, verdicts: list[Verdict]) -> int:
        if self.due_us is not None and self.due_us <= time_us:
            self._say(self.due_us, IN_ROOM, verdicts)
            self.due_us = None
        self.now_us = time_us if self.now_us is None else max(time_us, self.now_us)
        return self.now_us

    def _say(self, time_us: int, where: str, verdicts: list[Verdict]) -> None:
        if where != self.where:
            self.where, self.sure = where, True
            verdicts.append(Verdict(time_us, where, True))
