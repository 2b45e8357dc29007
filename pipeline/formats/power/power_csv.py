"""A table of magnitudes and angles: the time, then columns such as L1-Mag, L1-Ang and C1-Mag."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.formats import clocks
from pipeline.formats.power.reader import HEADER, PhaseReading, PowerReader, phasor_row
from pipeline.formats.tables import Table
from pipeline.recording import FloatArray

COLUMN = re.compile(r"\W*([LC])\W?(\d)[\W_]*(MAG|ANG)", re.IGNORECASE)
UNIT = re.compile(
    r"(?<![a-z])(?:(k|kilo|m|milli|u|micro|[^\W\d_a-z])-?)?"
    r"(v|volts?|a|amps?|amperes?|hz|rad(?:ians?)?|p\.?u|%)(?:rms|ac)?(?![a-z])"
)
PREFIXES = {"": 1.0, "k": 1000.0, "kilo": 1000.0, "m": 0.001, "milli": 0.001}
PACE = clocks.Pace(0.004, math.inf)


class Settings(msgspec.Struct):
    time_unit: clocks.Unit | None = None


class PowerCsv(PowerReader):
    file_name = r".+\.csv$"
    looks_for = ".csv files"
    settings: Settings

    def _read(self, path: Path) -> Iterator[tuple[float, dict[str, float]]]:
        """Yield each row's time, and its values by names such as ``L1 MAG`` and ``FREQ``."""
        needs = "a header row with a voltage column such as L1-Mag"
        first = (log := clocks.Log(path, _is_header, 1, needs=needs)).first
        places = _places(first)
        scales = {place: _scale(first, name, place) for name, place in places.items()}
        # The time may have no heading, and be the last column.
        unnamed = [place for place in range(first.width) if not first.heading(place)]
        if not (times := clocks.time_columns(first) or unnamed[:1] or sorted({0} - {*scales})):
            raise InputError(f"{path} needs the time in its first column.")
        clock = clocks.finest_clock(first, times, PACE, self.settings.time_unit)

        def numbers(table: Table) -> FloatArray:
            values = table.block(scales, gaps=True) * list(scales.values())
            return np.column_stack([clock.seconds(table), table.lines, values])

        start_s = None
        for rows in log.rows(numbers):
            start_s = float(rows[0, 0]) if start_s is None else start_s
            for time_s, _, *values in rows.tolist():
                yield round(time_s - start_s, 6), dict(zip(places, values, strict=True))

    def rows(self, path: Path) -> Iterator[Sequence[object]]:
        read = self._read(path)
        first = next(read)
        names = sorted(name[:2] for name in first[1] if name.endswith("MAG"))
        yield HEADER
        for time_s, row in chain([first], read):
            for name in names:
                numbers = (row.get(key, math.nan) for key in (f"{name} MAG", f"{name} ANG", "FREQ"))
                yield phasor_row(time_s, "", name, *numbers)

    def readings(self, path: Path) -> Iterator[PhaseReading]:
        phases: list[str] = []
        for time_s, row in self._read(path):
            phases = phases or sorted(name[1] for name in row if re.match(r"L\d MAG", name))
            for n in phases:
                yield PhaseReading(
                    time_s, f"L{n}", row[f"L{n} MAG"], row.get(f"C{n} MAG", math.nan)
                )


def _is_header(row: list[str]) -> bool:
    found = filter(None, map(COLUMN.match, row))
    return len(row) > 1 and any((own[1] + own[3]).upper() == "LMAG" for own in found)


def _places(table: Table) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, heading in enumerate(table.header):
        if heading.lower().startswith("freq"):
            places.setdefault("FREQ", place)
        found = COLUMN.match(heading)
        if found and places.setdefault(f"{found[1]}{found[2]} {found[3]}".upper(), place) != place:
            raise InputError(f"{table.path} has the column {heading} twice.")
    return places


def _scale(table: Table, name: str, place: int) -> float:
    """Return what turns a column into volts, amps, degrees or hertz, by the unit that it states."""
    wanted = "h" if name == "FREQ" else "r" if "ANG" in name else "v" if name[0] == "L" else "a"
    heading = table.heading(place)
    said = [(k, unit[0]) for k, unit in UNIT.findall(COLUMN.sub("", heading, 1).lower())]
    # A lone A may name the phase.
    if not (said := [own for own in said if own != ("", "a") or wanted == "a"]):
        return 1.0
    prefix, unit = said[-1]
    if unit != wanted or prefix not in PREFIXES:
        raise InputError(
            f"{table.path} has the column {heading[:60]!r}; give voltages in V, kV or mV, "
            "currents in A, kA or mA, and angles in degrees or radians."
        )
    return PREFIXES[prefix] * (180 / math.pi if unit == "r" else 1)
