"""Rooms whose sensors report changes, simulated or recorded, as the director's performers."""

from collections import deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, islice

import numpy as np
from django.utils import timezone

from devices.clock import as_datetime
from devices.models import Gateway, Room, Sensor
from harweb.residents import admissions
from pipeline.activities import ELSEWHERE, IN_BATHROOM, IN_ROOM, ON_BED
from pipeline.recording import US_PER_S, Samples
from pipeline.rooms.durations import HOUR
from pipeline.rooms.recorded import as_samples
from pipeline.rooms.room import HOLDING
from pipeline.rooms.sensors import BEDROOM, BUTTON, Device, Event
from pipeline.rooms.states import Said
from pipeline.signals import STATE
from pipeline.simulation.rooms import STARTER_KIT, Step, starter_kit_events
from recognition.models import Resident

CALL_BUTTON = Device("call-button", BUTTON, BEDROOM)
KIT = (*STARTER_KIT, CALL_BUTTON)
# Long enough for the alert to be seen and answered.
LONG_STAY_S = 240.0


def serial_of(prefix: str, device: Device) -> str:
    return f"{prefix}-{device.id}"


def fit(
    resident: Resident,
    room: Room,
    gateway: Gateway,
    devices: Sequence[Device],
    prefix: str,
    *,
    at: datetime,
) -> None:
    for device in devices:
        sensor = Sensor.objects.create(
            gateway=gateway,
            serial=serial_of(prefix, device),
            signal=STATE.name,
            kind=device.kind,
            place=device.place,
            room=room,
            fixed_at=at,
            simulated=resident.simulated,
        )
        admissions.assign_sensor(resident, sensor, at=at)


class Life:
    """What one room's devices are going to say."""

    def __init__(self, devices: Sequence[Device], prefix: str, now_us: int) -> None:
        self.now_us, self.coming = now_us, deque[Event]()
        self.switches = {device.id: Switch(self, device) for device in devices}
        self.cast = {serial_of(prefix, own.device): own for own in self.switches.values()}

    def more(self) -> list[Event]:
        """Return what follows from now, once `coming` is used up."""
        raise NotImplementedError

    def cue(self, name: str) -> bool:
        return False

    def advance(self, until_us: int) -> None:
        self.now_us = until_us
        if not self.coming:
            self.coming.extend(self.more())
        while self.coming and self.coming[0].time_us <= until_us:
            self.hear(self.coming.popleft())

    def hear(self, event: Event) -> None:
        self.switches[event.device].unsent.append((event.time_us, Said(event.on)))


class Switch:
    """One device of a `Life`."""

    def __init__(self, life: Life, device: Device) -> None:
        self.life, self.device = life, device
        self.unsent: list[tuple[int, Said]] = []
        self.last, self.spoke_us = Said.SAME, 0

    def samples(self, until_us: int) -> Samples:
        self.life.advance(until_us)
        said, self.unsent = self.unsent, []
        if said:
            self.last = said[-1][1]
        elif until_us - self.spoke_us >= HOUR:
            # From any other kind, "on" once more would be another movement or press.
            is_event = self.last == Said.ON and self.device.kind not in HOLDING
            said = [(until_us, Said.SAME if is_event else self.last)]
        self.spoke_us = until_us if said else self.spoke_us
        return as_samples(said)

    def went_unheard(self) -> None:
        """Say its state again, as a device does when it is back on the network."""
        self.spoke_us = 0

    def cue(self, name: str) -> bool:
        return self.life.cue(name)


class SimulatedLife(Life):
    """A resident with a starter kit and a call button."""

    def __init__(
        self, prefix: str, first: Step, rest_s: tuple[float, float], risk: str, now_us: int
    ) -> None:
        super().__init__(KIT, prefix, now_us)
        self.rest_s, self.risk = rest_s, risk
        self.rng = np.random.default_rng(list(prefix.encode()))
        self._follow([first])

    @property
    def where(self) -> str:
        return [where for start_us, where in self.plan if start_us <= self.now_us][-1]

    def _rounds(self) -> Iterator[Step]:
        while True:
            yield IN_BATHROOM, self.rng.uniform(120, 300)
            is_day = 7 <= timezone.localtime(as_datetime(self.now_us)).hour < 21
            places = (ON_BED, IN_ROOM, ELSEWHERE) if is_day else (ON_BED,)
            yield places[self.rng.integers(len(places))], self.rng.uniform(*self.rest_s)

    def _follow(self, steps: list[Step]) -> None:
        script = list(chain(steps, islice(self._rounds(), 8)))
        starts_us = self.now_us + np.cumsum([0, *(s for _, s in script)]) * US_PER_S
        self.plan = [(int(at), where) for at, (where, _) in zip(starts_us, script, strict=False)]
        self.coming = deque(starter_kit_events(script, self.rng, start_us=self.now_us))

    def more(self) -> list[Event]:
        self._follow([(self.plan[-1][1], self.rest_s[0])])
        return []

    def cue(self, name: str) -> bool:
        where = self.where
        if name == "call" and where != ELSEWHERE:
            self.hear(Event(self.now_us, CALL_BUTTON.id, True))
        elif name == "get-up" and where == ON_BED and self.risk != "low":
            self._follow([(where, 1), (IN_ROOM, 30)])
        # Their bed exit is only logged, so the long stay is the one alert.
        elif name == "bathroom" and where != IN_BATHROOM and self.risk == "low":
            self._follow([(where, 1), (IN_BATHROOM, LONG_STAY_S), (ON_BED, self.rest_s[1])])
        else:
            return False
        return True
