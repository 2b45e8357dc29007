"""A table of magnitudes and angles: the time, then columns such as L1-Mag, L1-Ang and C1-Mag."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.formats import clocks
from pipeline.formats.power.reader import HEADER, PhaseReading, PowerReader, phasor_row
from pipeline.formats.tables import Table, read_table
from pipeline.options import Options, parse_options
from pipeline.recording import FloatArray

COLUMN = re.compile(r"\W*([LC])\W?(\d)[\W_]*(MAG|ANG)")


class Settings(msgspec.Struct):
    time_unit: Literal["s", "ms", "us", "ns"] | None = None


class _Columns(NamedTuple):
    time_s: list[float]
    magnitudes: dict[str, list[float]]
    angles_deg: dict[str, list[float]]
    frequency_hz: list[float]


class PowerCsv(PowerReader):
    looks_for = ".csv files"

    def __init__(self, options: Options) -> None:
        self.settings = parse_options(options, Settings)

    def owns(self, path: Path) -> bool:
        return path.suffix.lower() == ".csv"

    def _columns(self, path: Path) -> _Columns:
        self.skipped = {}
        table = read_table(path, min_numbers=2)
        header = next((r for r in table.above if any(COLUMN.match(c.upper()) for c in r)), [])
        # The time has no heading, and may be the last column.
        table = replace(table, header=header + [""] * (table.width - len(header)))
        places: dict[tuple[str, str], int] = {}
        for place, heading in enumerate(header):
            found = COLUMN.match(heading.upper())
            if found and places.setdefault((found[1] + found[2], found[3]), place) != place:
                raise InputError(f"{path} has the column {heading} twice.")
        if not any(name[0] == "L" and part == "MAG" for name, part in places):
            raise InputError(f"{path} needs a header row with a voltage column such as L1-Mag.")
        time_s = self._times(table, taken=set(places.values()))
        order = np.argsort(time_s, kind="stable")

        def column(place: int) -> list[float]:
            values = table.numbers(place, header[place], gaps=True)[order]
            if re.search(r"[\[(]k[VA]", header[place], re.IGNORECASE):
                values *= 1000
            return list((np.degrees(values) if "rad" in header[place].lower() else values).tolist())

        frequency = [n for n, heading in enumerate(header) if heading.lower().startswith("freq")]
        return _Columns(
            (time_s[order] - time_s.min()).tolist(),
            {name: column(place) for (name, part), place in places.items() if part == "MAG"},
            {name: column(place) for (name, part), place in places.items() if part == "ANG"},
            column(frequency[0]) if frequency else [np.nan] * len(order),
        )

    def _times(self, table: Table, taken: set[int]) -> FloatArray:
        unnamed = [place for place, heading in enumerate(table.header) if not heading]
        if not (places := clocks.time_columns(table) or unnamed[:1] or sorted({0} - taken)):
            raise InputError(f"{table.path} needs the time in its first column.")
        _, time_s = clocks.finest_clock(table, places, self.settings.time_unit)
        if 2 * len(np.unique(time_s)) < len(time_s):
            raise InputError(
                f"Most times in {table.path} are the same; a spreadsheet may have rounded them."
            )
        return time_s

    def rows(self, path: Path) -> Iterator[Sequence[object]]:
        read = self._columns(path)
        yield HEADER
        for row, time_s in enumerate(read.time_s):
            for name in sorted(read.magnitudes):
                angle = read.angles_deg[name][row] if name in read.angles_deg else np.nan
                size = read.magnitudes[name][row]
                yield phasor_row(time_s, "", name, size, angle, read.frequency_hz[row])

    def readings(self, path: Path) -> Iterator[PhaseReading]:
        read = self._columns(path)
        volts = sorted(name for name in read.magnitudes if name[0] == "L")
        for row, time_s in enumerate(read.time_s):
            for name in volts:
                amps = read.magnitudes.get(f"C{name[1]}")
                size = read.magnitudes[name][row]
                yield PhaseReading(time_s, name, size, amps[row] if amps else np.nan)
