"""Point clouds from the data port of TI's demo firmware: a recorded file, or the port itself."""

import logging
import re
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import serial

from pipeline.errors import InputError
from pipeline.formats.radar import ti_control
from pipeline.formats.radar.reader import RadarReader, Rate, byte_blocks
from pipeline.formats.radar.ti_config import config_for
from pipeline.options import Options
from pipeline.radar.frames import LARGEST_POINT_VALUE, SNR, point_frame
from pipeline.recording import FloatArray, Samples, to_us
from pipeline.signals import POINTS

logger = logging.getLogger(__name__)

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
HEADER = struct.Struct("<8s4xI4xI4xII4x")
"""The magic word, the frame's length, its number, and its counts of objects and of TLVs."""
TLV = struct.Struct("<II")
CARTESIAN, SIDE_INFO, SCALED, SPHERICAL, COMPRESSED = 1, 7, 301, 1000, 1020
SCALED_POINT = np.dtype("<i2, <i2, <i2, <i2, u1, u1")
COMPRESSED_POINT = np.dtype("i1, i1, <i2, <u2, <u2")
UNITS_BYTES = 20
# Frames have no checksum, so one or two that count objects and hold none may just be garbled.
UNREADABLE_AFTER = 3
PADDED_TO = 32
MOST_FRAME_BYTES = 2**20
MOST_MISSED_FRAMES = 100_000
USUAL_RATE_HZ = 10
# A radar that sends nothing for this long, or for three frames, has lost its settings.
QUIET_S, TRY_AGAIN_S = 2, 5


class Settings(msgspec.Struct):
    config: str = ""
    control: str = ""
    rate_hz: Rate | None = None
    baud: Annotated[int, msgspec.Meta(ge=300, le=12_000_000)] = 921_600


class Deframer:
    """Finds whole frames in bytes that arrive in any portions."""

    def __init__(self) -> None:
        self.held = b""
        self.whole = self.damaged = self._unread = 0
        self.fault = ""
        """Why the radar's points cannot be read. It holds until some are."""

    def feed(self, block: bytes) -> list[tuple[int, FloatArray]]:
        """Return each new frame's number and its points, shape (n_points, 5)."""
        held, frames, at = self.held + block, [], 0
        while (start := held.find(MAGIC, at)) >= 0:
            at = start
            if len(held) - start < HEADER.size:
                break
            _, length, number, objects, tlvs = HEADER.unpack_from(held, start)
            # A frame that lost bytes runs into the next one's magic word.
            cut = held.find(MAGIC, start + 1, start + length + len(MAGIC) - 1) >= 0
            plausible = HEADER.size <= length <= MOST_FRAME_BYTES and not cut
            if plausible and len(held) - start < length:
                break
            payloads = (
                _split(held[start + HEADER.size : start + length], tlvs) if plausible else None
            )
            points = None if payloads is None else _points(payloads)
            if payloads is not None:
                self._check(objects, payloads, points)
            if points is None or (not len(points) and (objects or self.fault)):
                self.damaged += 1
            else:
                self.whole += 1
                frames.append((number, points))
            # Not past the whole frame: its last bytes may yet prove to begin the next.
            at = start + 1
        else:
            at = max(at, len(held) - len(MAGIC) + 1)
        self.held = held[at:]
        return frames

    def _check(self, objects: int, payloads: dict[int, bytes], points: FloatArray | None) -> None:
        """A radar that sees something that we cannot read must not pass for an empty room."""
        if points is not None and len(points):
            self._unread, self.fault = 0, ""
        elif objects:
            self._unread += 1
            if self._unread >= UNREADABLE_AFTER:
                sent = ", ".join(map(str, sorted(payloads)[:8])) or "none"
                self.fault = (
                    f"The radar counts objects, but sends no readable points (TLV types: {sent})"
                )


def _split(body: bytes, tlvs: int) -> dict[int, bytes] | None:
    payloads, at = {}, 0
    for _ in range(tlvs):
        if at + TLV.size > len(body):
            return None
        kind, length = TLV.unpack_from(body, at)
        at += TLV.size + length
        payloads[kind] = body[at - length : at]
    return payloads if 0 <= len(body) - at < PADDED_TO else None


def _points(payloads: dict[int, bytes]) -> FloatArray | None:
    try:
        with np.errstate(all="ignore"):
            if COMPRESSED in payloads:
                points = _compressed(payloads[COMPRESSED])
            elif SCALED in payloads:
                points = _scaled(payloads[SCALED])
            elif SPHERICAL in payloads:
                points = _floats(payloads[SPHERICAL], payloads.get(SIDE_INFO))
                points[:, :3] = _placed(*points[:, :3].T)
            else:
                points = _floats(payloads.get(CARTESIAN, b""), payloads.get(SIDE_INFO))
    except ValueError:
        return None
    return points if (np.abs(points) <= LARGEST_POINT_VALUE).all() else None


def _floats(payload: bytes, side_info: bytes | None) -> FloatArray:
    placed = np.frombuffer(payload, "<f4").reshape(-1, 4)
    points = np.column_stack([placed, np.zeros(len(placed))])
    if side_info:
        points[:, SNR] = np.frombuffer(side_info, "<i2").reshape(len(points), 2)[:, 0] / 10
    return points


def _counts(payload: bytes, point: np.dtype[np.void]) -> FloatArray:
    rows = np.frombuffer(payload, point, offset=UNITS_BYTES).tolist()
    return np.array(rows, float).reshape(-1, len(point.descr))


def _scaled(payload: bytes) -> FloatArray:
    place_m, speed_m_s, snr_db = np.frombuffer(payload, "<f4", 3).astype(float)
    counts = _counts(payload, SCALED_POINT)
    return np.column_stack([counts[:, :3] * place_m, counts[:, 3:5] * [speed_m_s, snr_db]])


def _compressed(payload: bytes) -> FloatArray:
    units = np.frombuffer(payload, "<f4", 5).astype(float)
    elevation, azimuth, speed, distance, snr = (_counts(payload, COMPRESSED_POINT) * units).T
    place = _placed(distance, azimuth, elevation)
    return np.column_stack([place, speed, 10 * np.log10(np.maximum(snr, 1))])


def _placed(distance: FloatArray, azimuth: FloatArray, elevation: FloatArray) -> FloatArray:
    level = distance * np.cos(elevation)
    return np.column_stack(
        [level * np.sin(azimuth), level * np.cos(azimuth), distance * np.sin(elevation)]
    )


class TiUart(RadarReader):
    file_name = r".+\.(bin|dat)$"
    looks_for = "recording of a TI radar's data port (a .bin or .dat file)"
    settings: Settings
    signal = POINTS

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.deframer = Deframer()
        """Counts the whole and the damaged frames of the file or port last opened."""

    def decode(self, path: Path, *, labels: bool) -> Iterator[Samples]:
        frame_s = self._frame_s(path)
        deframer = self.deframer = Deframer()
        ticks, last = 0, None
        blocks = self._from_port(path, frame_s) if _is_port(path) else byte_blocks(path, 2**16)
        for block in blocks:
            times, frames = [], []
            for number, points in deframer.feed(block):
                if last is not None:
                    # The count starts again when the radar does.
                    ticks += number - last if 0 < number - last <= MOST_MISSED_FRAMES else 1
                last = number
                times.append(ticks * frame_s)
                frames.append(point_frame(points))
            if frames:
                yield Samples(to_us(np.array(times)), np.stack(frames))
            if deframer.fault:
                if not self.on_fault:
                    raise InputError(f"{path}: {deframer.fault}.")
                self.on_fault(deframer.fault)
        deframer.damaged += deframer.held.startswith(MAGIC)
        if deframer.damaged:
            counts = (deframer.damaged, deframer.whole)
            logger.warning("%s: skipped %d damaged frames, and read %d.", path, *counts)

    def _frame_s(self, path: Path) -> float:
        if self.settings.rate_hz:
            return 1 / self.settings.rate_hz
        if found := config_for(path, self.settings.config):
            return found[1].frame_s
        logger.warning("%s: taking %d frames a second; set rate_hz or config.", path, USUAL_RATE_HZ)
        return 1 / USUAL_RATE_HZ

    def _from_port(self, path: Path, frame_s: float) -> Iterator[bytes]:
        commands, quiet_s = self._commands(path), max(QUIET_S, 3 * frame_s)
        while True:
            try:
                with serial.Serial(str(path), self.settings.baud, timeout=quiet_s) as port:
                    while True:
                        if block := port.read(port.in_waiting or 1):
                            yield block
                        elif commands:
                            self._start(commands)
            except InputError:
                raise
            except (OSError, ValueError) as error:
                if not (commands and self.on_fault):
                    raise InputError(f"The serial port {path} can't be read ({error}).") from error
                # Its port goes away with its power, and comes back with it.
                self.on_fault("The radar's data port is gone. Check its power and its cable")
                time.sleep(TRY_AGAIN_S)

    def _commands(self, path: Path) -> list[str]:
        if not self.settings.control:
            logger.warning("%s: without -f control=PORT, it stays silent after a power cut.", path)
            return []
        if not self.settings.config:
            raise InputError("With control, also name the radar's settings: -f config=FILE.cfg.")
        return ti_control.commands_in(Path(self.settings.config))

    def _start(self, commands: list[str]) -> None:
        logger.warning("The radar is silent, so it is sent %s.", self.settings.config)
        try:
            ti_control.send(commands, self.settings.control)
        except InputError as error:
            if not self.on_fault:
                raise InputError(f"{error}.") from error
            self.on_fault(str(error))
            time.sleep(TRY_AGAIN_S)


def _is_port(path: Path) -> bool:
    return path.is_char_device() or re.fullmatch(r"COM\d+", str(path)) is not None
