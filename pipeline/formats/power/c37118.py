"""The bytes that a PMU sent, saved as they came."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from pipeline.errors import InputError
from pipeline.formats.power.reader import HEADER, PhaseReading, PowerReader, phasor_row
from pipeline.power.c37118 import STAT_ERROR, STAT_UNLOCKED, Data, Decoder, Station
from pipeline.power.phases import phases

PCAP_STARTS = (b"\xd4\xc3\xb2\xa1", b"\xa1\xb2\xc3\xd4", b"\x0a\x0d\x0d\x0a")


@lru_cache(maxsize=256)
def _phases(station: Station) -> list[tuple[str, int, int | None]]:
    found = phases(station.channels)
    return [(f"{station.name}/{station.channels[v].name}", v, a) for v, a in found]


class C37118(PowerReader):
    file_name = r".+\.bin$"
    looks_for = ".bin files"

    def _frames(self, path: Path) -> Iterator[Data]:
        decoder, count = Decoder(), 0
        self.skipped = decoder.skipped
        with path.open("rb") as file:
            if file.peek(4).startswith(PCAP_STARTS):
                raise InputError(f"{path} is a packet capture; save the PMU's stream as raw.")
            for chunk in chain(iter(lambda: file.read(2**16), b""), [b""]):
                frames = decoder.feed(chunk, last=not chunk)
                count += len(frames)
                yield from frames
        if not count:
            lacks = "data frame that fits its" if decoder.configs else "C37.118"
            raise InputError(f"{path} holds no {lacks} configuration frame.")

    def rows(self, path: Path) -> Iterator[Sequence[object]]:
        frames = self._frames(path)
        first = next(frames)
        yield HEADER
        for data in chain([first], frames):
            time_s = (data.time_us - first.time_us) / 1e6
            for block in data.blocks:
                station, angles = block.station, map(math.degrees, block.angles_rad)
                for channel, *phasor in zip(
                    station.channels, block.magnitudes, angles, strict=True
                ):
                    yield phasor_row(
                        time_s, station.name, channel.name, *phasor, block.frequency_hz
                    )

    def readings(self, path: Path) -> Iterator[PhaseReading]:
        clocks: dict[int, tuple[int, int]] = {}
        for data in self._frames(path):
            last_us, elapsed_us = clocks.get(data.config.stream_id, (None, 0))
            if last_us is not None:
                step_us, period_us = data.time_us - last_us, round(data.config.period_s * 1e6)
                unlocked = any(block.stat & STAT_UNLOCKED for block in data.blocks)
                # A file has no arrival times, so the frame rate stands in for a clock that jumps.
                jumped = step_us <= 0 or (unlocked and step_us > 10 * period_us)
                elapsed_us += period_us if jumped else step_us
            clocks[data.config.stream_id] = (data.time_us, elapsed_us)
            for block in data.blocks:
                for name, v, a in _phases(block.station):
                    volts = math.nan if block.stat & STAT_ERROR else block.magnitudes[v]
                    amps = math.nan if a is None else block.magnitudes[a]
                    yield PhaseReading(elapsed_us / 1e6, name, volts, amps)

    def unused(self, path: Path) -> set[str]:
        """A concentrator fills its spare blocks with exact zeros, beside those in use."""
        live: dict[Station, bool] = {}
        for data in self._frames(path):
            for block in data.blocks:
                live[block.station] = live.get(block.station, False) or any(block.magnitudes)
        named = {station.name for station in live if live[station]}
        spare = [station for station in live if named and station.name not in named]
        return {name for station in spare for name, _, _ in _phases(station)}
