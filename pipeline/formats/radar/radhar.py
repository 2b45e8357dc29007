"""RadHAR (Singh, Sandha, Garcia, Srivastava): ROS messages as text, one for each point."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pipeline.errors import InputError
from pipeline.formats.layouts import text_blocks
from pipeline.formats.radar.reader import RadarReader
from pipeline.radar.frames import point_frame
from pipeline.recording import US_PER_S, FloatArray, Samples
from pipeline.signals import POINTS

FIELDS = ("secs", "nsecs", "point_id", "x", "y", "z", "velocity", "intensity")
FIELD = re.compile(rf"^[ \t]*({'|'.join(FIELDS)}):[ \t]*(\S*)", re.MULTILINE)


class RadHar(RadarReader):
    file_name = r"(?!readme|licen).+\.txt$"
    looks_for = "RadHAR recording (a .txt file of ROS messages)"
    signal = POINTS

    def person(self, path: Path) -> str:
        return ""

    def decode(self, path: Path, *, labels: bool) -> Iterator[Samples]:
        held = np.zeros((0, len(FIELDS)))
        for messages in _messages(path):
            held = np.concatenate([held, messages])
            starts = np.flatnonzero(np.diff(held[:, 2], prepend=np.inf) <= 0)
            if len(starts) > 1:
                yield _frames(held[: starts[-1]], starts[:-1])
                held = held[starts[-1] :]
        if len(held):
            yield _frames(held, np.array([0]))


def _frames(messages: FloatArray, starts: np.ndarray) -> Samples:
    secs, nsecs, _, ahead, left, up, speed, intensity = messages.T
    points = np.column_stack([-left, ahead, up, speed, intensity])
    time_us = secs[starts].astype(np.int64) * US_PER_S + nsecs[starts].astype(np.int64) // 1000
    return Samples(time_us, np.stack([point_frame(own) for own in np.split(points, starts[1:])]))


def _messages(path: Path) -> Iterator[FloatArray]:
    """Yield whole messages, shape (n_messages, n_fields). The recorder may cut the last."""
    fields: list[tuple[str, str]] = []
    done = 0
    for block in text_blocks(path):
        fields += FIELD.findall(block)
        count = len(fields) // len(FIELDS)
        whole, fields = fields[: count * len(FIELDS)], fields[count * len(FIELDS) :]
        for index, (name, _) in enumerate(whole):
            if name != (wanted := FIELDS[index % len(FIELDS)]):
                message = done + index // len(FIELDS) + 1
                raise InputError(f"{path}: message {message:,} has no {wanted}.")
        try:
            values = np.array([float(text) for _, text in whole]).reshape(count, len(FIELDS))
        except ValueError as error:
            raise InputError(f"{path} has a field that is not a number ({error}).") from error
        if not (np.abs(values) < 1e11).all():
            raise InputError(f"{path} has a field that is not a finite number.")
        done += count
        yield values
