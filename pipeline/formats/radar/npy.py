"""NumPy arrays of frames, described by the nearest ``about.json``: ``rate_hz`` and ``axes``."""

from collections.abc import Iterator
from math import prod
from pathlib import Path
from tokenize import TokenError

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.formats.radar.reader import PIECE_BYTES, RadarReader, Rate
from pipeline.radar.frames import AXES, Frames, check_shape
from pipeline.recording import Samples, to_us
from pipeline.signals import FMCW, UWB

AXIS_NAMES = {"time": "frame", "receiver": "antenna", "rx": "antenna", "link": "antenna"}


class Settings(msgspec.Struct):
    rate_hz: Rate | None = None
    axes: str = ""


class About(msgspec.Struct):
    rate_hz: Rate | None = None
    axes: list[str] = []


class Npy(RadarReader):
    file_name = r".+\.npy$"
    looks_for = ".npy file"
    settings: Settings

    def decode(self, path: Path, *, labels: bool) -> Iterator[Samples]:
        array = _open(path)
        rate_hz, axes = self._about(path)
        array = self._in_order(path, array, axes)
        step = max(1, PIECE_BYTES // (prod(array.shape[1:]) * array.itemsize))
        wrapped = _is_wrapped(array[:step])
        for start in range(0, len(array), step):
            piece = array[start : start + step]
            with np.errstate(over="ignore"):
                frames = np.array(piece, np.complex64 if piece.dtype.kind == "c" else np.float32)
            frames = np.ascontiguousarray(frames)
            if wrapped:
                parts = frames.view(np.float32)
                parts[parts >= 2**15] -= 2**16
            yield Samples(to_us((start + np.arange(len(frames))) / rate_hz), frames)

    def _about(self, path: Path) -> tuple[float, list[str]]:
        files = (folder / "about.json" for folder in path.absolute().parents)
        file = next(filter(Path.is_file, files), None)
        try:
            text = file.read_text("utf-8-sig") if file else "{}"
            about = msgspec.json.decode(text, type=About, strict=False)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"{file} is wrong: {error}.") from error
        rate_hz = self.settings.rate_hz or about.rate_hz
        if rate_hz is None:
            raise InputError(
                f"The frame rate of {path} is not known; put rate_hz in an about.json "
                "beside or above it, or pass --format-option rate_hz=N."
            )
        axes = self.settings.axes.split(",") if self.settings.axes else about.axes
        names = [axis.strip().lower().removesuffix("s") for axis in axes]
        return rate_hz, [AXIS_NAMES.get(name, name) for name in names]

    def _in_order(self, path: Path, array: Frames, axes: list[str]) -> Frames:
        wanted = ["frame", *AXES[self.signal]]
        axes = axes or wanted
        if len(set(axes)) < len(axes) or not set(axes) <= set(wanted):
            raise InputError(
                f"{path} has the axes ({', '.join(axes)}), "
                f"but {self.signal.name} frames have ({', '.join(wanted)})."
            )
        if array.ndim != len(axes):
            raise InputError(
                f"{path} has the shape {array.shape}, which is not ({', '.join(axes)}); "
                "name its axes in about.json."
            )
        absent = [axis for axis in wanted if axis not in axes]
        array = array.reshape(array.shape + (1,) * len(absent))
        array = array.transpose([(axes + absent).index(axis) for axis in wanted])
        try:
            check_shape(self.signal, array.shape[1:])
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        return array


def _open(path: Path) -> Frames:
    try:
        array: Frames = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TokenError, OverflowError) as error:
        with path.open("rb") as file:
            pickled = file.read(1) == b"\x80" or "Python objects" in str(error)
        if pickled:
            cause = "holds pickled objects, which could run code; save a plain array of numbers"
        elif "mmap length" in str(error):
            cause = "is cut short: it holds less than its header promises"
        else:
            cause = f"is not a whole .npy file ({error})"
        raise InputError(f"{path} {cause}.") from error
    if array.dtype.kind not in "iufc":
        raise InputError(f"{path} holds {array.dtype}, not numbers.")
    return array


def _is_wrapped(frames: Frames) -> bool:
    """Say whether these are int16 counts saved as unsigned: near 0 or 65,535, seldom between."""
    parts = np.stack([frames.real, frames.imag])
    if not parts.size or not (parts.min() >= 0 and 3 * 2**14 < parts.max() < 2**16):
        return False
    between = (parts > 2**14) & (parts < 3 * 2**14)
    return bool((parts == np.round(parts)).all() and between.mean() < 0.01)


class UwbNpy(Npy):
    signal = UWB


class FmcwNpy(Npy):
    signal = FMCW
