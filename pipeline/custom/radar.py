"""A custom classifier of the windows that a radar's default method describes."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from pipeline.custom.base import Custom, Judge, Table, group_of
from pipeline.radar.mmwave.default import MmwaveFrontEnd
from pipeline.radar.mmwave.point_cloud import PointsFrontEnd
from pipeline.radar.recogniser import RadarRecogniser
from pipeline.radar.uwb.default import UwbFrontEnd
from pipeline.radar.windows import examples
from pipeline.recogniser import Parts, quietly
from pipeline.recording import Recording
from pipeline.signals import FMCW, POINTS, UWB


class _OfRadar(Custom, RadarRecogniser):
    feature_sets = ("motion",)

    def __init__(self, parts: Parts, judge: Judge | None = None) -> None:
        Custom.__init__(self, parts, judge)
        RadarRecogniser.__init__(self, parts)

    @classmethod
    def table(cls, recordings: Sequence[Recording], features: str) -> Table:
        front = cls.front_end.fit(recordings)
        rows, labels, sources = examples(front, recordings, quietly)
        groups = np.array(list(map(group_of, recordings)))[sources]
        parts = Parts({"front_end": msgspec.to_builtins(front)})
        return Table(rows, front.names(), labels, groups, parts)

    @classmethod
    def load(cls, parts: Parts) -> Self:
        return cls(parts).tried()


class CustomUwb(_OfRadar):
    signals = (UWB,)
    front_end = UwbFrontEnd


class CustomFmcw(_OfRadar):
    signals = (FMCW,)
    front_end = MmwaveFrontEnd


class CustomPoints(_OfRadar):
    signals = (POINTS,)
    front_end = PointsFrontEnd
