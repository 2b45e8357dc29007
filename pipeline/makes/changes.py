"""A message is not an event. Work out from the last known value what, if anything, has happened."""

import msgspec

from pipeline.errors import InputError
from pipeline.makes.mapping import Mapping, Message
from pipeline.rooms import sensors
from pipeline.rooms.states import Said

# These say where someone is, not that something happened, so saying it again raises nothing.
HOLDING = (sensors.BED, sensors.CHAIR, sensors.PRESENCE)
ONE_PRESS_S = 3
SAME_EVERY_S = 300
# Less than the minute of a gateway's silence after which the server forgets a state.
HOLDING_EVERY_S = 30
LATELY_S = 60


def check_fits(mapping: Mapping, kind: str) -> None:
    if kind in HOLDING and (mapping.events or not mapping.off):
        raise InputError("A bed, chair or presence sensor must also say when it is empty.")


class Memory(msgspec.Struct, omit_defaults=True):
    """What is remembered of one sensor, between messages and through a restart."""

    value: str | None = None
    """The last one that meant on or off."""
    event_id: str = ""
    event_s: float = 0
    seen_s: float | None = None
    told_s: float = 0
    state_s: float = 0
    """When the server was last told anything, and on or off. 0 once it was told to forget."""
    available: bool = False
    """Its bridge has said so since it last started."""

    def hear(
        self, mapping: Mapping, kind: str, message: Message, *, replayed: bool, now_s: float
    ) -> Said | None:
        """Take in a message, and return what to tell the server, if anything."""
        on, was = mapping.is_on(message.value), mapping.is_on(self.value)
        is_stale = message.seen_s is not None and message.seen_s == self.seen_s
        self.seen_s = message.seen_s or self.seen_s
        if on is not None:
            self.value = message.value
        if replayed:
            # Many motion sensors are cleared by a timer in the bridge, which a restart loses.
            in_doubt = on != was or (on and kind == sensors.MOTION)
            says_something = message.value is not None and was is not None and not mapping.events
            return self.forget() if in_doubt and says_something else None
        if mapping.events:
            is_old = is_stale and abs(now_s - (message.seen_s or 0)) > LATELY_S
            if on and not is_old and self._is_new_event(message.event_id, now_s):
                return self._tell(Said.ON, now_s)
            if on is False and was and kind != sensors.BUTTON:
                return self._tell(Said.OFF, now_s)
        elif on is None:
            if message.value is not None and self.state_s:
                return self.forget()
        elif on != was:
            # The first value ever heard may have lain in a cache for months.
            may_be_old = on and was is None and mapping.cached and kind not in HOLDING
            bounces = on and kind == sensors.BUTTON and not self._is_new_event("", now_s)
            if not (may_be_old or bounces):
                return self._tell(Said(on), now_s)
        elif kind in HOLDING and not is_stale and abs(now_s - self.state_s) >= HOLDING_EVERY_S:
            return self._tell(Said(on), now_s)
        return None if is_stale else self.alive(now_s)

    def is_recent(self, message: Message, now_s: float) -> bool:
        """Say whether its own time shows that a message is not from a cache."""
        seen_s = message.seen_s
        return seen_s is not None and seen_s != self.seen_s and abs(now_s - seen_s) <= LATELY_S

    def alive(self, now_s: float) -> Said | None:
        if abs(now_s - self.told_s) < SAME_EVERY_S:
            return None
        return self._tell(Said.SAME, now_s)

    def forget(self, said: Said = Said.UNKNOWN) -> Said:
        """The value is kept, or a cached fall would pass for a new one."""
        self.told_s = self.state_s = 0
        return said

    def _is_new_event(self, event_id: str, now_s: float) -> bool:
        is_copy = event_id == self.event_id if event_id else abs(now_s - self.event_s) < ONE_PRESS_S
        if not is_copy:
            self.event_id, self.event_s = event_id, now_s
        return not is_copy

    def _tell(self, said: Said, now_s: float) -> Said:
        self.told_s, self.state_s = now_s, self.state_s if said == Said.SAME else now_s
        return said
