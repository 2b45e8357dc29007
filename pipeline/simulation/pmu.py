"""The frames of a simulated PMU."""

import cmath
import math
import random
import struct
from collections.abc import Sequence

from pipeline.power.c37118 import Channel, Config, Format, Station, Type, pack

VOLTS, AMPS, RATED_AMPS = 230.0, 1.8, 16.0
SHORT_LASTS_S = 0.08
# Each condition's voltage and current, as shares of the usual.
CONDITIONS = {
    "normal": (1.0, 1.0),
    "sag": (0.6, 2.5),
    "overload": (0.97, 12.0),
    "idle": (1.0, 0.0),
    "outage": (0.0, 0.0),
    "short": (0.25, 90.0),
}


def station(name: str, form: int = 15, phases: str = "A") -> Station:
    channels = [Channel(f"V{phase}", False, 0.01) for phase in phases]
    channels += [Channel(f"I{phase}", True, 0.01) for phase in phases]
    return Station(name, form, tuple(channels))


def phasors(of: Station, condition: str, since_s: float, rng: random.Random) -> list[complex]:
    """Return what a circuit reads, ``since_s`` into a condition. A short trips its breaker."""
    tripped = condition == "short" and since_s > SHORT_LASTS_S
    volts, amps = CONDITIONS["outage" if tripped else condition]
    return [
        cmath.rect(
            (AMPS * amps if channel.is_current else VOLTS * volts) * rng.gauss(1, 0.002),
            -2 * math.pi / 3 * "ABC".index(channel.name[1]) - 0.3 * channel.is_current,
        )
        for channel in of.channels
    ]


def config_frame(config: Config, kind: Type = Type.CFG_2, seconds: int = 0) -> bytes:
    body = struct.pack(">IH", config.time_base, len(config.stations))
    for number, own in enumerate(config.stations, 1):
        counts = (len(own.channels), own.analogs, own.digitals)
        body += _name(own.name) + struct.pack(">5H", number, own.format, *counts)
        body += b"".join(_name(channel.name) for channel in own.channels)
        body += b"".join(_name(f"X{n}") for n in range(own.analogs + 16 * own.digitals))
        units = [c.is_current << 24 | round(c.scale * 1e5) for c in own.channels]
        units += [1] * own.analogs + [0xFFFF] * own.digitals
        body += struct.pack(f">{len(units)}IHH", *units, own.nominal_hz == 50, 0)
    return pack(kind, config.stream_id, body + struct.pack(">h", config.rate), seconds)


def data_frame(
    config: Config,
    time_us: int,
    readings: Sequence[Sequence[complex]],
    frequency_hz: float = 50,
    stat: int = 0,
) -> bytes:
    """``readings`` holds each station's phasors."""
    body = b""
    for own, values in zip(config.stations, readings, strict=True):
        numbers: list[float] = []
        for channel, value in zip(own.channels, values, strict=True):
            polar = own.format & Format.POLAR
            a, b = cmath.polar(value) if polar else (value.real, value.imag)
            counts = (a / channel.scale, b * 1e4 if polar else b / channel.scale)
            numbers += (a, b) if own.format & Format.FLOAT_PHASORS else map(round, counts)
        off_mhz = round((frequency_hz - own.nominal_hz) * 1000)
        numbers.append(frequency_hz if own.format & Format.FLOAT_FREQUENCY else off_mhz)
        body += own.layout.pack(stat, *numbers, *[0] * (1 + own.analogs + own.digitals))
    seconds, part_us = divmod(time_us, 1_000_000)
    return pack(Type.DATA, config.stream_id, body, seconds, part_us * config.time_base // 10**6)


def _name(text: str) -> bytes:
    return text.encode("latin-1")[:16].ljust(16)
