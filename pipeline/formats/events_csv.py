"""A home's room sensors: events.csv, with sensors.csv and perhaps truth.csv beside it."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.activities import IN_BATHROOM, ON_BED, OUTSIDE
from pipeline.errors import InputError
from pipeline.formats import Reader, clocks
from pipeline.formats.cells import as_cell
from pipeline.formats.tables import MAX_FILE_BYTES, Table, place, read_blocks, words
from pipeline.options import NoOptions, Options, parse_options
from pipeline.recording import US_PER_S, IntArray, Recording, to_us
from pipeline.rooms.sensors import KINDS, PLACES, Device, Event

LABELS = (ON_BED, IN_BATHROOM, OUTSIDE)
MOST_SENSORS = 200
MOST_ROWS = 5_000_000
MOST_YEARS = 10
ZONE = re.compile(r":\d\d(?:\.\d+)?\s*(?:Z|([+-])(\d\d)(?::?(\d\d))?)$")


class Home(NamedTuple):
    devices: list[Device]
    events: list[Event]
    """Oldest first, and never empty. Times are on the first row's clock, as if that were UTC."""


class Label(NamedTuple):
    start_us: int
    end_us: int
    where: str


class EventsCsv(Reader):
    looks_for = "file named events.csv"

    def __init__(self, options: Options) -> None:
        parse_options(options, NoOptions)

    def owns(self, path: Path) -> bool:
        return path.name.lower() == "events.csv"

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
    names = table.texts(1).tolist()
    for row, name in enumerate(names):
        if name not in ids:
            problem = f"{name[:40]!r} is not in sensors.csv" if name else "is missing"
            raise table.error(row, f"the sensor {problem}")
    values = _choices(table, 2, ("on", "off"))
    time_us = _times(table)
    rows = np.arange(len(table))
    if (np.diff(time_us) <= 0).all() and time_us[0] > time_us[-1]:
        # Newest first, so the changes within one second are too.
        rows = rows[::-1]
    order = rows[np.argsort(time_us[rows], kind="stable")].tolist()
    return Home(devices, [Event(int(time_us[i]), ids[names[i]], values[i] == "on") for i in order])


def read_truth(path: Path) -> list[Label]:
    """Read the truth.csv beside an events.csv, on the clock of `read_home`."""
    table = _read_columns(
        _beside(path, "truth.csv", "says where they were"), "start", "end", "label"
    )
    labels = _choices(table, 2, LABELS)
    # Dates such as 01/02/2024 are read together, so that both files mean the same by them.
    events = _read_columns(path, "time")
    texts = np.concatenate([events.texts(0), table.texts(0), table.texts(1)])
    lines = np.concatenate([np.full(len(events), table.lines[0]), table.lines, table.lines])
    time_us = _times(replace(table, cells=texts[:, None], lines=lines))
    time_us += _times(events)[0] - time_us[0]
    starts_us, ends_us = time_us[len(events) :].reshape(2, -1)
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
    listed = map(Device, table.texts(0), _choices(table, 1, KINDS), _choices(table, 2, PLACES))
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
    """Return just the columns ``names``, in that order."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB; split it.")
    cells, lines = [], []
    for block in read_blocks(path, {name: name for name in names}):
        if twice := [name for name in names if list(map(words, block.header)).count(name) > 1]:
            raise InputError(f"{path} has the column {twice[0]} twice.")
        cells.append(block.cells[:, [place(block.header, name) or 0 for name in names]])
        lines.append(block.lines)
        if sum(map(len, lines)) > MOST_ROWS:
            raise InputError(f"{path} has over {MOST_ROWS:,} rows; split it.")
    if not cells:
        raise InputError(f"{path} has no rows below its header.")
    return Table(path, list(names), np.concatenate(cells), np.concatenate(lines))


def _choices(table: Table, column: int, allowed: Collection[str]) -> list[str]:
    texts = table.texts(column).tolist()
    plain = {text: text.lower().replace(" ", "_") for text in set(texts)}
    for row, text in enumerate(texts):
        if plain[text] not in allowed:
            found = repr(text[:40]) if text else "missing"
            wanted = ", ".join(allowed)
            raise table.error(row, f"the {table.header[column]} is {found}; write one of {wanted}")
    return [plain[text] for text in texts]


def _times(table: Table) -> IntArray:
    """Return the first column's dates and times."""
    time_s = clocks.dates(table, 0)
    zoned = np.array([bool(ZONE.search(text[-20:])) for text in table.texts(0).tolist()])
    if (odd := zoned != zoned[0]).any():
        raise table.error(int(odd.argmax()), "some times have a zone, such as +01:00, and some not")
    away_s = np.abs(time_s - np.median(time_s))
    if np.ptp(time_s) > MOST_YEARS * 366 * clocks.DAY_S:
        raise table.error(int(away_s.argmax()), f"the times span over {MOST_YEARS} years")
    # The method asks what time of day it is, which one zone for the whole file says well enough.
    zone = ZONE.search(str(table.texts(0)[0])[-20:])
    sign, hours, minutes = zone.groups("0") if zone else ("+", "0", "0")
    offset_s = (int(hours) * 3600 + int(minutes) * 60) * (-1 if sign == "-" else 1)
    return to_us(time_s) + offset_s * US_PER_S
