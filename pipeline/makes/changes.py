"""A message is not an event. Work out from the last known value what, if anything, has happened."""

from typing import NamedTuple

import msgspec

from pipeline.errors import InputError
from pipeline.makes.mapping import Mapping, Message
from pipeline.rooms import sensors
from pipeline.rooms.states import Said

# These say where someone is, not that something happened, so saying it again raises nothing.
HOLDING = (sensors.BED, sensors.CHAIR, sensors.PRESENCE)
ONE_PRESS_S = 3
# A device that restarts counts from the start again, so an id that was last seen long ago is new.
SAME_ID_S = 600
SAME_EVERY_S = 300
# Less than the minute of a gateway's silence after which the server forgets a state.
HOLDING_EVERY_S = 30
LATELY_S = 60
# Zigbee2MQTT sends what it has retained once more, 2 s after it connects.
COPIES_WITHIN_S = 5
EMERGENCIES = (sensors.BUTTON, sensors.FALL)


class Start(NamedTuple):
    """A bridge has connected, and may send each device's cached state again, with no mark."""

    at_s: float
    saved_s: float
    """After a crash its cache may be as old as this."""


def check_fits(mapping: Mapping, kind: str) -> None:
    if kind in HOLDING and (mapping.events or not mapping.off):
        raise InputError("A bed, chair or presence sensor must also say when it is empty.")


class Memory(msgspec.Struct, omit_defaults=True):
    """What is remembered of one sensor, between messages and through a restart."""

    value: str | None = None
    """The last one that meant on or off. Empty if no message has had one, None if none came."""
    flipped_s: float = 0
    """When that last went from on to off, or back."""
    digest: int = 0
    """Of the last message, if each is an event."""
    is_retained: bool = False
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
        is_first = self.value is None
        # A fall that is in doubt is not remembered, so that the next message can still raise it.
        if not (replayed and on and was is False and kind in EMERGENCIES):
            self._remember(mapping, message, now_s)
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
            may_be_old = on and is_first and mapping.cached and kind not in HOLDING
            bounces = on and kind == sensors.BUTTON and not self._is_new_event("", now_s)
            if not (may_be_old or bounces):
                return self._tell(Said(on), now_s)
        elif kind in HOLDING and not is_stale and abs(now_s - self.state_s) >= HOLDING_EVERY_S:
            return self._tell(Said(on), now_s)
        return None if is_stale else self.alive(now_s)

    def _remember(self, mapping: Mapping, message: Message, now_s: float) -> None:
        on, was = mapping.is_on(message.value), mapping.is_on(self.value)
        if mapping.events:
            self.digest = message.digest
        elif None not in (on, was) and on != was:
            self.flipped_s = now_s
        # A message without a value shows that the cache holds none, so the next one is news.
        self.value = message.value if on is not None else self.value or ""

    def may_be_replay(self, mapping: Mapping, message: Message, start: Start, now_s: float) -> bool:
        """Judge a topic's first message after a start. A cache holds only what was said before."""
        if message.seen_s is not None:
            if message.seen_s != self.seen_s and abs(now_s - message.seen_s) <= LATELY_S:
                return False
            if message.seen_s == self.seen_s:
                return True
        on, was = mapping.is_on(message.value), mapping.is_on(self.value)
        if mapping.events:
            # A press is never cached. It comes again only as the copy of a retained message.
            is_copy = self.is_retained and message.digest == self.digest
            return not on or (is_copy and now_s - start.at_s < COPIES_WITHIN_S)
        if on is None or self.value is None or on == was:
            return True
        return mapping.cached and self.flipped_s > start.saved_s

    def alive(self, now_s: float) -> Said | None:
        if abs(now_s - self.told_s) < SAME_EVERY_S:
            return None
        return self._tell(Said.SAME, now_s)

    def forget(self, said: Said = Said.UNKNOWN) -> Said:
        """The value is kept, or a cached fall would pass for a new one."""
        self.told_s = self.state_s = 0
        return said

    def _is_new_event(self, event_id: str, now_s: float) -> bool:
        since_s = abs(now_s - self.event_s)
        same_id = event_id == self.event_id and since_s < SAME_ID_S
        is_copy = same_id if event_id else since_s < ONE_PRESS_S
        if event_id or not is_copy:
            self.event_id, self.event_s = event_id, now_s
        return not is_copy

    def _tell(self, said: Said, now_s: float) -> Said:
        self.told_s, self.state_s = now_s, self.state_s if said == Said.SAME else now_s
        return said
