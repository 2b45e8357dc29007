"""One reader per file or wire format. Readers are imported on first use."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, get_type_hints

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.formats.cells import sample_rows
from pipeline.options import Options, parse_options
from pipeline.plugins import load_class, with_plugins
from pipeline.recording import Recording, Samples

_OWN = {
    "older-people": "pipeline.formats.older_people:OlderPeople",
    "hapt": "pipeline.formats.hapt:Hapt",
    "sisfall": "pipeline.formats.sisfall:SisFall",
    "uci-har": "pipeline.formats.uci_har:UciHar",
    "opportunity": "pipeline.formats.opportunity:Opportunity",
    "imu-csv": "pipeline.formats.imu_csv.reader:ImuCsv",
    "uwb-csv": "pipeline.formats.radar.uwb_csv:UwbCsv",
    "uwb-npy": "pipeline.formats.radar.npy:UwbNpy",
    "fmcw-npy": "pipeline.formats.radar.npy:FmcwNpy",
    "dca1000": "pipeline.formats.radar.dca1000:Dca1000",
    "ti-uart": "pipeline.formats.radar.ti_uart:TiUart",
    "radhar": "pipeline.formats.radar.radhar:RadHar",
    "points-csv": "pipeline.formats.radar.points_csv:PointsCsv",
    "events-csv": "pipeline.formats.events_csv:EventsCsv",
    "c37118": "pipeline.formats.power.c37118:C37118",
    "power-csv": "pipeline.formats.power.power_csv:PowerCsv",
}
FORMATS = with_plugins(_OWN, "harweb.formats")


class Reader(ABC):
    file_name: ClassVar[str]
    """A pattern for how the names of its files begin, in any letter case."""
    looks_for: ClassVar[str]
    """The same in words."""
    settings: msgspec.Struct
    """A reader that takes options gives this a type of its own, which lists them."""
    on_fault: Callable[[str], None] | None = None
    """Told again and again while a device sends what cannot be read. Without it, reading fails."""

    def __init__(self, options: Options) -> None:
        self.settings = parse_options(options, get_type_hints(type(self))["settings"])

    def owns(self, path: Path) -> bool:
        """Say whether a file that was found in a folder is a recording in this format."""
        return re.match(self.file_name, path.name, re.IGNORECASE) is not None

    @abstractmethod
    def read(self, path: Path, *, labels: bool) -> Recording:
        """Read one recording. Unless ``labels`` is set, they are not even looked at."""

    def pieces(self, path: Path, *, labels: bool = False) -> Iterator[Recording]:
        """Yield a recording in time order, in pieces that are never empty and share one clock."""
        yield self.read(path, labels=labels)

    def rows(self, path: Path) -> Iterator[Sequence[object]]:
        """Return a header and then the decoded samples, for ``harweb convert``."""
        return sample_rows(self.pieces(path))

    def find(self, paths: Iterable[Path]) -> list[Path]:
        """Return the files named, and this format's files in the folders named, once each."""
        found: dict[Path, Path] = {}
        for path in paths:
            files = list(filter(self.owns, _files_in(path))) if path.is_dir() else [path]
            if not files:
                raise InputError(f"{path} holds no {self.looks_for}.")
            for file in files:
                found.setdefault(file.resolve(), file)
        return list(found.values())


def joined(pieces: Iterable[Recording]) -> Recording:
    parts = list(pieces)
    given = [part.labels for part in parts if part.labels is not None]
    samples = Samples.join([part.samples for part in parts])
    return replace(parts[0], samples=samples, labels=np.concatenate(given) if given else None)


def read_ahead(pieces: Iterator[Recording]) -> Iterator[Recording]:
    """Read each piece on another core, while the caller works on the one before."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, pieces, None)
        while (piece := coming.result()) is not None:
            coming = pool.submit(next, pieces, None)
            yield piece


def _files_in(folder: Path) -> list[Path]:
    """Return the files that are not hidden, with ``take_9`` before ``take_10``."""

    def order(path: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]

    files = (path for path in folder.rglob("*") if path.is_file())
    shown = (f for f in files if not any(p.startswith(".") for p in f.relative_to(folder).parts))
    return sorted(shown, key=order)


def reader_named(name: str, options: Options) -> Reader:
    if name not in FORMATS:
        raise InputError(f"There is no format {name!r}; the formats are {', '.join(FORMATS)}.")
    reader: Reader = load_class(name, FORMATS[name], Reader)(options)
    return reader
