"""The demo on real homes' room sensors: each home is a room."""

import re
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from devices.clock import as_us
from devices.models import Gateway, Ward
from harweb.demo import history, rooms
from harweb.residents import admissions
from pipeline.errors import InputError
from pipeline.formats.events_csv import EventsCsv, Home, read_home
from pipeline.rooms.durations import HOUR, LINK_US, SECOND
from pipeline.rooms.sensors import BED, Device, Event
from pipeline.rooms.states import Said

MOST_HOMES = 12
GETS_UP_AFTER_US = 20 * SECOND


def _tidy(name: str, most: int) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", name)[:most]


def files_in(path: Path) -> list[Path]:
    return sorted(filter(EventsCsv({}).owns, path.rglob("*") if path.is_dir() else [path]))


class Homes:
    title = "Recorded homes"

    def __init__(self, path: Path) -> None:
        self.homes: dict[str, Home] = {}
        for file in files_in(path)[:MOST_HOMES]:
            devices, events = read_home(file)
            name = _tidy(file.resolve().parent.name, 23)
            ids = {device.id: _tidy(device.id, 40) for device in devices}
            if name in self.homes or len(set(ids.values())) < len(ids):
                raise InputError(f"{file}: give each home and each sensor a name of its own.")
            self.homes[name] = Home(
                [device._replace(id=ids[device.id]) for device in devices],
                [event._replace(device=ids[event.device]) for event in events],
            )

    def build(self, ward: Ward, *, now: datetime) -> None:
        gateway = Gateway.objects.create(ward=ward, name="Replay")
        for number, (name, home) in enumerate(self.homes.items(), 1):
            room = ward.rooms.create(name=str(number))
            resident = admissions.admit(f"{name} (recorded)", room, at=now)
            history.agree(resident, now=now)
            rooms.fit(resident, room, gateway, home.devices, name, at=now)

    def cast(self, *, speed: float, now: datetime) -> dict[str, rooms.Switch]:
        lives = [RecordedLife(name, home, speed, as_us(now)) for name, home in self.homes.items()]
        return {serial: own for life in lives for serial, own in life.cast.items()}


def _first_rising(devices: list[Device], events: list[Event]) -> int:
    """Return the row of the first exit after an hour on a mat, or else after an hour's quiet."""
    mats, lay_us = {device.id for device in devices if device.kind == BED}, dict[str, int]()
    for row, (time_us, name, on) in enumerate(events):
        if name in mats and on:
            lay_us.setdefault(name, time_us)
        elif time_us - lay_us.pop(name, time_us) >= HOUR:
            return row
    gaps = enumerate((b.time_us - a.time_us for a, b in pairwise(events)), 1)
    return next((row for row, gap_us in gaps if gap_us >= HOUR), 0)


class RecordedLife(rooms.Life):
    """One home, joined shortly before someone gets up, and played over and over."""

    def __init__(self, name: str, home: Home, speed: float, now_us: int) -> None:
        super().__init__(home.devices, name, now_us)
        self.events, self.speed = home.events, max(speed, 1)
        self.start = _first_rising(*home)
        for event in home.events[: self.start]:
            self.switches[event.device].last = Said(event.on)

    def more(self) -> list[Event]:
        events, self.start = self.events[self.start :], 0
        at_us, dated = self.now_us + GETS_UP_AFTER_US, []
        for before, event in pairwise([events[0], *events]):
            rest_us = max((gap_us := event.time_us - before.time_us) - LINK_US, 0)
            at_us += gap_us - round(rest_us * (1 - 1 / self.speed))
            dated.append(event._replace(time_us=at_us))
        return dated
