"""What readers of power meters share. Their recordings hold no activity."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import InputError
from pipeline.formats import Reader
from pipeline.formats.cells import as_cell
from pipeline.recording import Recording

HEADER = ("time_s", "station", "channel", "magnitude", "angle_deg", "frequency_hz")


class PhaseReading(NamedTuple):
    time_s: float
    channel: str
    volts: float
    """NaN where the meter had no value, or said not to trust it."""
    amps: float


class PowerReader(Reader):
    skipped: Mapping[str, int] = {}
    """What the last file held that could not be used, and how often."""

    def read(self, path: Path, *, labels: bool) -> Recording:
        raise InputError("This format holds power readings, not activity; use harweb power.")

    @abstractmethod
    def readings(self, path: Path) -> Iterator[PhaseReading]:
        """Yield each phase's readings, in time order."""

    def unused(self, path: Path) -> set[str]:
        """Return the channels that are wired to nothing."""
        return set()


def phasor_row(time_s: float, station: str, channel: str, *numbers: float) -> Sequence[object]:
    cells = [round(number, 6) if math.isfinite(number) else "" for number in numbers]
    return [round(time_s, 6), as_cell(station), as_cell(channel), *cells]
