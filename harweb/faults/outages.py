"""Which sensors a fault has blinded, and which residents that leaves unmonitored."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q

from devices.clock import EPOCH
from devices.models import Circuit, Device, Fault, Gateway, Key, Sensor, key_of
from recognition.models import Assignment

# What is heard later than this after a fault began has outlived it, on a battery or another path.
DIES_WITHIN = timedelta(seconds=5)
# A gateway that has just come back needs a moment to hear from its sensors.
WAKES_WITHIN = timedelta(seconds=60)
COVERS_FOR = timedelta(seconds=30)


def upstream(device: Device) -> list[Key]:
    """Return the devices that ``device`` depends on, the furthest first."""
    if isinstance(device, Sensor):
        return [*upstream(device.gateway), key_of(device.gateway)]
    above = [("circuit", device.circuit_id)] if isinstance(device, Gateway) else []
    above += [("listener", device.listener_id)] if isinstance(device, Gateway | Circuit) else []
    return [(name, pk) for name, pk in above if pk]


class Uncovered(NamedTuple):
    resident_id: int
    name: str


class Outages:
    def __init__(self, faults: Iterable[Fault]) -> None:
        blinding = sorted((f for f in faults if f.blinds), key=lambda fault: not fault.ended_at)
        self.faults = {fault.key: fault for fault in blinding}

    @classmethod
    def current(cls) -> "Outages":
        return cls(Fault.objects.filter(ended_at=None, blinds=True))

    def above(self, device: Device, seen_at: datetime | None) -> Fault | None:
        """Return the fault upstream that explains why ``device`` has been silent since then."""
        found = (self.faults[key] for key in upstream(device) if key in self.faults)
        return next((f for f in found if not seen_at or seen_at <= f.since + DIES_WITHIN), None)

    def blinding(self, sensor: Sensor, seen_at: datetime | None) -> Fault | None:
        """``sensor``, last heard at ``seen_at``, should come with its gateway."""
        if not self.faults:
            return None
        return self.above(sensor, seen_at) or self.faults.get(key_of(sensor))

    def uncovered(self, *, now: datetime, at_first: bool = False) -> dict[int, list[Uncovered]]:
        """Return, by fault, those whom no other sensor is watching. It takes one query.

        ``at_first`` leaves out those who were given their sensor after the fault began, and
        those whom another sensor went on watching then.
        """
        ids = defaultdict(list)
        for name, pk in self.faults:
            ids[name].append(pk)
        behind = Assignment.objects.filter(
            Q(sensor__in=ids["sensor"])
            | Q(sensor__gateway__in=ids["gateway"])
            | Q(sensor__gateway__circuit__in=ids["circuit"])
            | Q(sensor__gateway__listener__in=ids["listener"]),
            ended_at=None,
        )
        theirs = Assignment.objects.filter(resident__in=behind.values("resident"), ended_at=None)
        loaded = theirs.select_related("resident", "sensor__gateway", "sensor__track")
        hit, heard = defaultdict(set), defaultdict[int, datetime](lambda: EPOCH)
        for given in loaded.defer("sensor__track__state") if self.faults else ():
            track = getattr(given.sensor, "track", None)
            if fault := self.blinding(given.sensor, track and track.seen_at):
                if not at_first or given.started_at <= fault.since:
                    hit[fault].add(Uncovered(given.resident_id, given.resident.name))
            elif track and track.seen_at:
                heard[given.resident_id] = max(
                    heard[given.resident_id], track.seen_at, track.known_at or EPOCH
                )
        uncovered = defaultdict(list)
        for fault, own in hit.items():
            until = min(now - COVERS_FOR, fault.since + COVERS_FOR if at_first else now)
            uncovered[fault.pk] = sorted(one for one in own if heard[one.resident_id] < until)
        return uncovered
