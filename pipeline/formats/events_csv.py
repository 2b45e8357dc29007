"""A home's room sensors: events.csv, with sensors.csv and perhaps truth.csv beside it."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from pipeline.activities import IN_BATHROOM, ON_BED, OUTSIDE
from pipeline.errors import InputError
from pipeline.formats import Reader, clocks
from pipeline.formats.cells import as_cell
from pipeline.formats.dates import DAY_S, Dates
from pipeline.formats.layouts import read_named, whole
from pipeline.formats.tables import Table
from pipeline.recording import US_PER_S, IntArray, Recording, StrArray, to_us
from pipeline.rooms.sensors import KINDS, PLACES, Device, Event

LABELS = (ON_BED, IN_BATHROOM, OUTSIDE)
MOST_SENSORS = 200
MOST_YEARS = 10


class Home(NamedTuple):
    devices: list[Device]
    events: list[Event]
    """Oldest first, and never empty. Times are on the first row's clock, as if that were UTC."""


class Label(NamedTuple):
    start_us: int
    end_us: int
    where: str


class EventsCsv(Reader):
    file_name = r"events\.csv$"
    looks_for = "file named events.csv"

    def read(self, path: Path, *, labels: bool) -> Recording:
        raise InputError(
            "This format holds the events of room sensors, from which nothing is trained; "
            "use predict or evaluate with --method whereabouts."
        )

    def rows(self, path: Path) -> Iterator[Sequence[object]]:
        devices, events = read_home(path)
        cells = {name: (as_cell(name), *rest) for name, *rest in devices}
        yield "time_s", "sensor", "kind", "place", "value"
        for time_us, name, on in events:
            yield (time_us - events[0].time_us) / US_PER_S, *cells[name], "on" if on else "off"


def read_home(path: Path) -> Home:
    """Read an events.csv, and the sensors.csv beside it."""
    table = _read_columns(path, "time", "sensor", "value")
    devices = _read_devices(_beside(path, "sensors.csv", "gives each sensor's kind and place"))
    ids = {device.id: device.id for device in devices}
    names = _sensors(table)
    for row, name in enumerate(names):
        if name not in ids:
            problem = f"{name[:40]!r} is not in sensors.csv" if name else "is missing"
            raise table.error(row, f"the sensor {problem}")
    values = _choices(table, "value", ("on", "off"))
    time_us = _event_times(table, Dates())
    rows = np.arange(len(table))
    if (np.diff(time_us) <= 0).all() and time_us[0] > time_us[-1]:
        # Newest first, so the changes within one second are too.
        rows = rows[::-1]
    _check_order(table, rows, time_us[rows], np.array(names)[rows])
    order = rows[np.argsort(time_us[rows], kind="stable")].tolist()
    return Home(devices, [Event(int(time_us[i]), ids[names[i]], values[i] == "on") for i in order])


def read_truth(path: Path) -> list[Label]:
    """Read the truth.csv beside an events.csv, on the clock of `read_home`."""
    table = _read_columns(
        _beside(path, "truth.csv", "says where they were"), "start", "end", "label"
    )
    labels = _choices(table, "label", LABELS)
    # Dates such as 01/02/2024 are read together, so that both files mean the same by them.
    _event_times(_read_columns(path, "time"), dates := Dates())
    starts_us, ends_us = (
        to_us(dates.read(table, table.column(table.place(name))) + dates.offset_s)
        for name in ("start", "end")
    )
    if (backward := ends_us < starts_us).any():
        raise table.error(int(backward.argmax()), "the label ends before it starts")
    return list(map(Label, starts_us.tolist(), ends_us.tolist(), labels))


def companion(path: Path, name: str) -> Path | None:
    """Return the file called ``name``, in any letter case, in the folder of ``path``."""
    found = (file for file in sorted(path.parent.iterdir()) if file.name.lower() == name)
    return next(filter(Path.is_file, found), None)


def _beside(path: Path, name: str, purpose: str) -> Path:
    if not (found := companion(path, name)):
        raise InputError(f"{path} needs a {name} beside it, which {purpose}.")
    return found


def _read_devices(path: Path) -> list[Device]:
    table = _read_columns(path, "sensor", "kind", "place")
    ids = _sensors(table)
    listed = map(Device, ids, _choices(table, "kind", KINDS), _choices(table, "place", PLACES))
    devices: dict[str, Device] = {}
    for row, device in enumerate(listed):
        if not device.id:
            raise table.error(row, "the sensor is missing")
        if devices.setdefault(device.id, device) != device:
            raise table.error(row, f"{device.id[:40]!r} is already listed as something else")
        if len(devices) > MOST_SENSORS:
            raise InputError(f"{path} has over {MOST_SENSORS} sensors; list one resident's.")
    return list(devices.values())


def _read_columns(path: Path, *names: str) -> Table:
    return whole(path, read_named(path, {name: name for name in names}))


def _sensors(table: Table) -> list[str]:
    """A Mac stores ü as two characters, and other programs as one."""
    return [normalize("NFC", text) for text in table.texts(table.place("sensor"))]


def _choices(table: Table, name: str, allowed: Collection[str]) -> list[str]:
    texts = table.texts(table.place(name))
    plain = {text: text.lower().replace(" ", "_") for text in set(texts)}
    for row, text in enumerate(texts):
        if plain[text] not in allowed:
            found = repr(text[:40]) if text else "missing"
            wanted = ", ".join(allowed)
            raise table.error(row, f"the {name} is {found}; write one of {wanted}")
    return [plain[text] for text in texts]


def _event_times(table: Table, dates: Dates) -> IntArray:
    time_s = dates.read(table, clocks.written_times(table, table.place("time")))
    away_s = np.abs(time_s - np.median(time_s))
    if np.ptp(time_s) > MOST_YEARS * 366 * DAY_S:
        raise table.error(int(away_s.argmax()), f"the times span over {MOST_YEARS} years")
    # The method asks what time of day it is, which one zone for the whole file says well enough.
    return to_us(time_s + dates.offset_s)


def _check_order(table: Table, rows: IntArray, time_us: IntArray, sensors: StrArray) -> None:
    """Rows may be sorted by something else. A rare step back in a log is a clock that changed."""
    steps_s = np.diff(time_us) / US_PER_S
    back = steps_s < -clocks.MOST_DISORDER_S
    changes = sensors[1:] != sensors[:-1]
    if changes.sum() < len(set(sensors.tolist())):
        # Each sensor has a log of its own.
        back &= ~changes
    if 0 < back.sum() <= 1 + len(rows) // 100:
        row = int(back.argmax())
        raise clocks.jump_refusal(table.path, table.lines[rows[row + 1]], steps_s[row])
