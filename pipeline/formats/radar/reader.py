"""What radar readers share. Each yields pieces, so that a large capture needs little memory."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from pipeline import activities
from pipeline.errors import InputError
from pipeline.formats import Reader, joined
from pipeline.radar.frames import AXES, POINT_COLUMNS, check_frames
from pipeline.recording import US_PER_S, Recording, Samples
from pipeline.signals import POINTS, Signal

PIECE_BYTES = 4 * 2**20
TIME = r"t|(date ?)?time ?(stamp)?( ([mun\x80-\uffff]?s|min|h|d|utc))?"
Rate = Annotated[float, msgspec.Meta(ge=0.1, le=10_000)]

SAME_AS = {
    "walk": activities.WALKING,
    "bend": activities.BENDING,
    "squat": activities.SQUATTING,
    "noactivity": activities.NO_ACTIVITY,
    "falls": activities.FALL,
    "falling": activities.FALL,
}


def byte_blocks(path: Path, size: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(size), b"")


def activity_named(label: str) -> str:
    """Return a data set's label in the words of the one list of activities, where it has them."""
    names = [re.sub(r"\s+", "_", name.strip()) for name in label.lower().split("+")]
    return "+".join(sorted(SAME_AS.get(name, name) for name in names))


class RadarReader(Reader):
    signal: Signal

    @abstractmethod
    def decode(self, path: Path, *, labels: bool) -> Iterator[Samples | Recording]:
        """Yield frames in order: as a recording if the file has its own labels or person."""

    def person(self, path: Path) -> str:
        name, underscore, _ = path.name.partition("_")
        return name if underscore else ""

    def pieces(self, path: Path, *, labels: bool = False) -> Iterator[Recording]:
        last_us: list[int] = []
        for part in self.decode(path, labels=labels):
            piece = Recording(self.signal, part, str(path)) if isinstance(part, Samples) else part
            if not len(piece.samples):
                continue
            try:
                check_frames(self.signal, piece.samples.values)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            if labels and piece.labels is None:
                folder = activity_named(path.absolute().parent.name)
                piece = replace(piece, labels=np.full(len(piece.samples), folder))
            time_us = piece.samples.time_us
            if (np.diff([*last_us, *time_us.tolist()]) < 0).any():
                raise InputError(f"{path} has times that run backward.")
            last_us = time_us[-1:].tolist()
            yield replace(piece, group=piece.group or self.person(path))
        if not last_us:
            raise InputError(f"{path} holds no whole radar frame.")

    def read(self, path: Path, *, labels: bool) -> Recording:
        if path.is_char_device():
            raise InputError(f"{path} is a port and has no end; record it to a file first.")
        return joined(self.pieces(path, labels=labels))

    def rows(self, path: Path) -> Iterator[Sequence[object]]:
        """Yield one row for each point, or for each value of a raw frame."""
        first_us, number = None, 0
        for piece in self.pieces(path):
            if first_us is None:
                first_us = int(piece.samples.time_us[0])
                raw = (*AXES[self.signal], "real", "imag")
                yield ["time_s", "frame", *(POINT_COLUMNS if self.signal == POINTS else raw)]
            for time_us, frame in zip(piece.samples.time_us, piece.samples.values, strict=True):
                start = (int(time_us - first_us) / US_PER_S, number)
                number += 1
                if self.signal == POINTS:
                    points = frame[~np.isnan(frame[:, 0])].astype(str).tolist()
                    # A frame with no point still shows that the radar was working.
                    yield from ([*start, *point] for point in points or [[""] * frame.shape[1]])
                else:
                    real, imag = (part.ravel().astype(str) for part in (frame.real, frame.imag))
                    cells = zip(np.ndindex(frame.shape), real.tolist(), imag.tolist(), strict=True)
                    yield from ([*start, *place, a, b] for place, a, b in cells)
