"""Raw samples from TI's DCA1000 capture card: a ``.bin`` file, or its packets in a ``.pcap``."""

import logging
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from pipeline.errors import InputError
from pipeline.formats.radar.reader import PIECE_BYTES, RadarReader, Rate, byte_blocks
from pipeline.formats.radar.ti_config import TiConfig, config_for
from pipeline.options import Options
from pipeline.radar.frames import Frames, check_shape, point_frame
from pipeline.radar.mmwave.antennas import Antennas
from pipeline.radar.mmwave.front_end import Scales, point_cloud
from pipeline.recording import FloatArray, Samples, to_us
from pipeline.signals import FMCW, POINTS

logger = logging.getLogger(__name__)

Count = Annotated[int, msgspec.Meta(ge=1)]
DATA_PORT = 4098
MOST_LOST_BYTES = 64 * 2**20
# On TI's boards the second transmitter is the raised one, so its antennas go last.
TRANSMITTER_ORDER = {1: 0, 4: 1, 2: 2}


class Settings(msgspec.Struct):
    config: str = ""
    samples: Count | None = None
    chirps: Count | None = None
    receivers: Literal[1, 2, 4] | None = None
    lanes: Literal[2, 4] | None = None
    rate_hz: Rate | None = None
    frames: Annotated[int, msgspec.Meta(ge=0)] | None = None
    q_first: bool | None = None
    points: bool = False


class Dca1000(RadarReader):
    file_name = r".+\.(bin|pcap)$"
    looks_for = "DCA1000 capture (a .bin or .pcap file)"
    settings: Settings

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.signal = POINTS if self.settings.points else FMCW

    def decode(self, path: Path, *, labels: bool) -> Iterator[Samples]:
        source, config = self._config(path)
        shape = (config.receivers, config.loops * len(config.transmitters), config.samples)
        check_shape(FMCW, shape)
        words = int(np.prod(shape)) * (1 if config.real else 2)

        def check_size(size: int) -> None:
            count, rest = divmod(size, 2 * words)
            if rest or config.frames not in (0, count):
                stated = f"{config.frames:,} frames" if config.frames else "frames"
                raise InputError(
                    f"{path} holds {size:,} bytes of samples, or {size / 2 / words:,.2f} frames, "
                    f"but {source} gives {stated} of {shape[0]} receivers x {shape[1]} chirps x "
                    f"{shape[2]} samples: the capture is cut short, or the configuration "
                    "does not match it."
                )

        packets = path.suffix.lower() == ".pcap"
        if not packets:
            check_size(path.stat().st_size)
        held, done, lost = np.zeros(0, np.float32), 0, 0
        for block in _packet_words(path) if packets else _file_words(path):
            held = np.concatenate([held, block])
            count = len(held) // words
            rows, held = held[: count * words].reshape(count, words), held[count * words :]
            whole = np.flatnonzero(~np.isnan(rows).any(axis=1))
            if len(whole):
                frames = _frames(rows[whole], config)
                if self.settings.points:
                    frames = _points(frames, config)
                yield Samples(to_us((done + whole) * config.frame_s), frames)
            done, lost = done + count, lost + count - len(whole)
        check_size(2 * (done * words + len(held)))
        if lost:
            logger.warning("%s: skipped %d of %d frames that lost packets.", path, lost, done)

    def _config(self, path: Path) -> tuple[str, TiConfig]:
        given = self.settings
        source, config = config_for(path, given.config) or ("--format-option", TiConfig())
        stated = {
            name: getattr(given, name) for name in ("samples", "receivers", "lanes", "frames")
        }
        stated |= {"q_first": given.q_first, "frame_s": given.rate_hz and 1 / given.rate_hz}
        if given.chirps:
            stated |= {"loops": given.chirps, "transmitters": [1]}
        config = replace(config, **{k: v for k, v in stated.items() if v is not None})
        if not (config.samples and config.loops and config.frame_s):
            raise InputError(
                f"{path} has no header, so it needs the radar's configuration: pass "
                "--format-option config=FILE, or the options samples, chirps and rate_hz."
            )
        if given.points and not config.range_bin_m:
            raise InputError("Points in metres need the option config=FILE.")
        if config.lanes not in (2, 4) or (config.lanes == 2 and config.samples % 2):
            raise InputError(f"{config.lanes} lanes can't carry {config.samples} samples a chirp.")
        return str(source), config


def _frames(rows: FloatArray, config: TiConfig) -> Frames:
    """Arrange each frame's words as (antenna, chirp, sample)."""
    count, masks, receivers = len(rows), config.transmitters, config.receivers
    values: Frames = rows
    if not config.real:
        # Four lanes send a sample of every receiver at once; two send two samples of one.
        parts = rows.reshape(count, -1, 2, receivers if config.lanes == 4 else 2)
        values = parts[:, :, int(config.q_first)] + 1j * parts[:, :, int(not config.q_first)]
    if config.lanes == 4:
        values = values.reshape(count, -1, config.samples, receivers).transpose(0, 3, 1, 2)
    else:
        values = values.reshape(count, -1, receivers, config.samples).transpose(0, 2, 1, 3)
    if len(set(masks)) == len(masks) > 1:
        # Transmitters that take turns make one row of virtual antennas each.
        turns = sorted(range(len(masks)), key=lambda turn: TRANSMITTER_ORDER.get(masks[turn], 3))
        values = np.concatenate([values[:, :, turn :: len(masks)] for turn in turns], axis=1)
    return np.ascontiguousarray(values)


def _points(frames: Frames, config: TiConfig) -> Frames:
    burst_s = config.chirp_s * config.loops * len(config.transmitters)
    scales = Scales(config.range_bin_m, config.wavelength_m / (2 * burst_s))
    antennas = Antennas.usual(frames.shape[1])
    return np.stack([point_frame(point_cloud(frame, scales, antennas)) for frame in frames])


def _file_words(path: Path) -> Iterator[FloatArray]:
    return (np.frombuffer(own, "<i2").astype(np.float32) for own in byte_blocks(path, PIECE_BYTES))


def _packet_words(path: Path) -> Iterator[FloatArray]:
    """Yield the words of the card's data packets, with NaN for those of a lost packet."""
    blocks: list[FloatArray] = []
    expected = yielded = 0
    for payload in _datagrams(path):
        offset = int.from_bytes(payload[4:10], "little")
        if offset - expected > MOST_LOST_BYTES or offset % 2 or len(payload) % 2:
            raise InputError(f"{path} jumps from byte {expected:,} of the samples to {offset:,}.")
        if offset < expected:
            continue
        blocks.append(np.full((offset - expected) // 2, np.nan, np.float32))
        blocks.append(np.frombuffer(payload, "<i2", offset=10).astype(np.float32))
        expected = offset + len(payload) - 10
        if expected - yielded >= PIECE_BYTES:
            yield np.concatenate(blocks)
            blocks, yielded = [], expected
    if blocks:
        yield np.concatenate(blocks)


def _datagrams(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        header = file.read(24)
        if header[:4] not in (b"\xd4\xc3\xb2\xa1", b"\x4d\x3c\xb2\xa1") or header[20:21] != b"\1":
            raise InputError(f"{path} is not a pcap of Ethernet; save it as pcap, not pcapng.")
        while record := file.read(16):
            size = int.from_bytes(record[8:12], "little")
            packet = file.read(min(size, 2**18))
            if len(record) < 16 or len(packet) < size:
                raise InputError(f"{path} is cut short in the middle of a packet.")
            if size > 52 and packet[12:15] == b"\x08\x00\x45" and packet[23] == 17:
                port, length = struct.unpack_from(">HH", packet, 36)
                if port == DATA_PORT and length > 18:
                    yield packet[42 : 34 + length]
