"""IEEE C37.118.2 frames: find them in a stream of bytes, and decode them."""

import binascii
import math
import re
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cached_property
from typing import NamedTuple

# Sync byte, type and version, size, stream id, seconds, and time quality with the fraction.
HEAD = struct.Struct(">BBHHII")
LEAST_BYTES = HEAD.size + 2
SYNC = re.compile(rb"\xaa(?:[\x01-\x03\x11-\x13\x21-\x23\x31-\x33\x41-\x43\x51-\x53]|\Z)")
MISSING = -0x8000
# Junk can claim a long frame at every other byte. Checking each claim would take quadratic time.
MOST_WASTED_BYTES, WASTE_PER_BYTE = 2**18, 16
MOST_STREAMS = 64


class Type(IntEnum):
    DATA = 0
    CFG_1 = 2
    CFG_2 = 3
    COMMAND = 4


class Command(IntEnum):
    STOP = 1
    START = 2
    SEND_CFG_1 = 4
    SEND_CFG_2 = 5


class Format(IntFlag):
    POLAR = 1
    FLOAT_PHASORS = 2
    FLOAT_ANALOGS = 4
    FLOAT_FREQUENCY = 8


STAT_ERROR, STAT_UNLOCKED, STAT_CHANGED = 0xC000, 0x2000, 0x0400


class Channel(NamedTuple):
    name: str
    is_current: bool
    scale: float = 1.0
    """Volts or amperes in one count, for integer formats."""


@dataclass(frozen=True)
class Station:
    name: str
    format: int
    channels: tuple[Channel, ...]
    nominal_hz: int = 50
    analogs: int = 0
    digitals: int = 0

    @cached_property
    def layout(self) -> struct.Struct:
        integers = "Hh" if self.format & Format.POLAR else "hh"
        phasor = "ff" if self.format & Format.FLOAT_PHASORS else integers
        frequency = "ff" if self.format & Format.FLOAT_FREQUENCY else "hh"
        analog = "f" if self.format & Format.FLOAT_ANALOGS else "h"
        rest = analog * self.analogs + "H" * self.digitals
        return struct.Struct(f">H{phasor * len(self.channels)}{frequency}{rest}")

    @cached_property
    def _flags(self) -> tuple[bool, ...]:
        flags = (Format.POLAR, Format.FLOAT_PHASORS, Format.FLOAT_FREQUENCY)
        return tuple(bool(self.format & flag) for flag in flags)

    def decode(self, frame: bytes, offset: int) -> "Block":
        polar, float_phasors, float_frequency = self._flags
        stat, *numbers = self.layout.unpack_from(frame, offset)
        end = 2 * len(self.channels)
        first, second = numbers[0:end:2], numbers[1:end:2]
        if not float_phasors:
            second = [math.nan if count == MISSING else count for count in second]
        if polar:
            magnitudes, angles = first, second
        else:
            magnitudes = list(map(math.hypot, first, second))
            angles = list(map(math.atan2, second, first))
        if not float_phasors:
            scaled = zip(magnitudes, angles, self.channels, strict=True)
            magnitudes = [size * c.scale if a == a else math.nan for size, a, c in scaled]
            angles = [angle * 1e-4 for angle in angles] if polar else angles
        frequency, rocof, *rest = numbers[end:]
        if not float_frequency:
            frequency = math.nan if frequency == MISSING else self.nominal_hz + frequency / 1000
            rocof = math.nan if rocof == MISSING else rocof / 100
        analogs, digitals = rest[: self.analogs], rest[self.analogs :]
        return Block(self, stat, magnitudes, angles, frequency, rocof, analogs, digitals)


class Block(NamedTuple):
    """One PMU's part of a data frame. A missing number is NaN."""

    station: Station
    stat: int
    magnitudes: list[float]
    angles_rad: list[float]
    frequency_hz: float
    rocof_hz_s: float
    analogs: list[float]
    digitals: list[int]


@dataclass(frozen=True)
class Config:
    stream_id: int
    stations: tuple[Station, ...]
    rate: int = 50
    """Frames a second, or if negative, seconds a frame."""
    time_base: int = 1_000_000

    @cached_property
    def data_bytes(self) -> int:
        return LEAST_BYTES + sum(station.layout.size for station in self.stations)

    @property
    def period_s(self) -> float:
        return 1 / self.rate if self.rate > 0 else max(-self.rate, 1)


class Data(NamedTuple):
    config: Config
    time_us: int
    blocks: list[Block]


def pack(kind: Type, stream_id: int, body: bytes, seconds: int = 0, fraction: int = 0) -> bytes:
    head = HEAD.pack(0xAA, kind << 4 | 1, LEAST_BYTES + len(body), stream_id, seconds, fraction)
    return head + body + binascii.crc_hqx(head + body, 0xFFFF).to_bytes(2)


def command(stream_id: int, which: Command, seconds: int) -> bytes:
    return pack(Type.COMMAND, stream_id, which.to_bytes(2), seconds)


class Decoder:
    """Turns bytes, however they are cut, into data frames. What is bad is counted and skipped."""

    def __init__(self) -> None:
        self.configs: dict[int, Config] = {}
        self.skipped: Counter[str] = Counter()
        self.wants_config = True
        self._in_use: set[int] = set()
        self._buffer = b""
        self._wasted = 0
        self._in_step = True

    def feed(self, chunk: bytes, *, last: bool = False) -> list[Data]:
        """``last`` says that no frame continues past ``chunk``, as at a datagram's end."""
        self._buffer += chunk
        return [data for frame in self._frames(last) if (data := self._decode(frame))]

    def _frames(self, last: bool) -> Iterator[bytes]:
        buffer, at = self._buffer, 0
        while at < len(buffer):
            found = SYNC.search(buffer, at)
            if (start := found.start() if found else len(buffer)) > at:
                at = self._skip("junk", at, start)
                continue
            size = int.from_bytes(buffer[at + 2 : at + 4])
            if len(buffer) < at + max(size, LEAST_BYTES):
                if not last and not self._data_follows(buffer, at):
                    break
                at = self._skip("cut frames", at, at + 1)
            elif size < LEAST_BYTES or self._wasted > MOST_WASTED_BYTES:
                at = self._skip("junk", at, at + 1)
            elif binascii.crc_hqx(frame := buffer[at : at + size], 0xFFFF):
                self._wasted += size
                at = self._skip("bad CRCs", at, at + 1)
            else:
                at, self._in_step, self._wasted = at + size, True, 0
                yield frame
        self._buffer = buffer[at:]

    def _skip(self, why: str, at: int, to: int) -> int:
        # All the bytes up to the next good frame are one mishap.
        if self._in_step:
            self.skipped[why] += 1
        self._in_step = False
        self._wasted = max(self._wasted - WASTE_PER_BYTE * (to - at), 0)
        return to

    def _data_follows(self, buffer: bytes, at: int) -> bool:
        """Say whether a whole data frame lies inside this one, whose size must then be wrong."""
        for config in self.configs.values():
            if (size := config.data_bytes) > 0xFFFF:
                continue
            start = buffer.find(struct.pack(">HH", size, config.stream_id), at + 3) - 2
            whole = at < start <= len(buffer) - size
            if whole and not binascii.crc_hqx(buffer[start : start + size], 0xFFFF):
                return True
        return False

    def _decode(self, frame: bytes) -> Data | None:
        _, kind, size, stream_id, seconds, fraction = HEAD.unpack_from(frame)
        kind >>= 4
        # CFG-1 says what a PMU could send, and CFG-2 what it does.
        if kind == Type.CFG_2 or (kind == Type.CFG_1 and stream_id not in self._in_use):
            self._configure(frame, stream_id, in_use=kind == Type.CFG_2)
        if kind != Type.DATA:
            return None
        config = self.configs.get(stream_id)
        if not config or size != config.data_bytes:
            self.skipped["data without its configuration"] += 1
            self.wants_config = True
            return None
        blocks, offset = [], HEAD.size
        for station in config.stations:
            blocks.append(block := station.decode(frame, offset))
            offset += station.layout.size
            self.wants_config |= bool(block.stat & STAT_CHANGED)
        part_us = round((fraction & 0xFFFFFF) * 1e6 / config.time_base)
        return Data(config, seconds * 1_000_000 + part_us, blocks)

    def _configure(self, frame: bytes, stream_id: int, *, in_use: bool) -> None:
        try:
            if stream_id not in self.configs and len(self.configs) >= MOST_STREAMS:
                raise ValueError
            self.configs[stream_id] = _config(frame, stream_id)
        except (struct.error, ValueError):
            self.skipped["bad configurations"] += 1
            return
        if in_use:
            self._in_use.add(stream_id)
            self.wants_config = False


def _config(frame: bytes, stream_id: int) -> Config:
    time_base, count = struct.unpack_from(">IH", frame, HEAD.size)
    at, stations = HEAD.size + 6, []
    for _ in range(count):
        name, _, form, phasors, analogs, digitals = struct.unpack_from(">16s5H", frame, at)
        names_at = at + 26
        at = names_at + 16 * (phasors + analogs + 16 * digitals)
        channels = tuple(
            Channel(
                _text(frame[names_at + 16 * n : names_at + 16 * n + 16]),
                unit >> 24 == 1,
                (unit & 0xFFFFFF) * 1e-5,
            )
            for n, unit in enumerate(struct.unpack_from(f">{phasors}I", frame, at))
        )
        at += 4 * (phasors + analogs + digitals)
        nominal, _ = struct.unpack_from(">HH", frame, at)
        at += 4
        nominal_hz = 50 if nominal & 1 else 60
        stations.append(Station(_text(name), form, channels, nominal_hz, analogs, digitals))
    if at + 4 != len(frame) or not time_base & 0xFFFFFF:
        raise ValueError
    [rate] = struct.unpack_from(">h", frame, at)
    return Config(stream_id, tuple(stations), rate, time_base & 0xFFFFFF)


def _text(name: bytes) -> str:
    return "".join(filter(str.isprintable, name.partition(b"\0")[0].decode("latin-1"))).strip()
