"""The default RFID method: an ensemble on the tag's recent past, and latches for bed and chair."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, Self

import msgspec
import numpy as np

from pipeline.activities import UNKNOWN
from pipeline.errors import InputError
from pipeline.options import Options, Seed, parse_options
from pipeline.recogniser import Decisions, Feed, Parts, Progress, Recogniser, Result, in_groups
from pipeline.recording import FloatArray, Recording
from pipeline.rfid.batched_scan import Lockstep
from pipeline.rfid.clusters import MOST_CLUSTERS, Clusters
from pipeline.rfid.decoder import BELIEFS, Thresholds, believe, confidence, decode
from pipeline.rfid.features import describe
from pipeline.rfid.labels import learnable
from pipeline.rfid.vote import Vote, probabilities
from pipeline.signals import RFID

UNSURE_BELOW = 0.3
MAX_ACTIVITIES = 100


class _Options(msgspec.Struct):
    seed: Seed = 0


class _Settings(msgspec.Struct):
    activities: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_ACTIVITIES)]
    antennas: Annotated[list[int], msgspec.Meta(max_length=32)]
    thresholds: Thresholds


@dataclass
class Rfid(Recogniser):
    signals = (RFID,)
    per_room = True
    marks_abnormal = True

    activities: tuple[str, ...]
    antennas: list[int]
    thresholds: Thresholds
    vote: Vote
    calibration: FloatArray
    clusters: Clusters

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        from pipeline.rfid.examples import stretches_of
        from pipeline.rfid.training import fit_room

        seed = parse_options(options, _Options).seed
        activities = learnable(recording.given_labels for recording in recordings)
        if len(activities) > MAX_ACTIVITIES:
            raise InputError(f"The labels name over {MAX_ACTIVITIES} activities; use fewer.")
        stretches = stretches_of(recordings, activities)
        values = np.concatenate([stretch.samples.values for stretch in stretches])
        antennas = np.unique(values[:, 3]).astype(int).tolist()
        vote, thresholds, calibration = fit_room(stretches, activities, antennas, seed, progress)
        clusters = Clusters.fit(values[:, :3], outlier_share=0.001, margin=1.25)
        return cls(activities, antennas, thresholds, vote, calibration, clusters)

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        return self._step_alike([self] * len(feeds), feeds)

    @classmethod
    def step_each(cls, models: Sequence[Self], feeds: Sequence[Feed]) -> list[Result]:
        shapes = ((model.activities, len(model.antennas)) for model in models)
        return in_groups(shapes, models, feeds, cls._step_alike)

    @staticmethod
    def _step_alike(models: Sequence["Rfid"], feeds: Sequence[Feed]) -> list[Result]:
        """Step models that have the same activities and as many antennas."""
        parts, activities = [feed.samples for feed in feeds], models[0].activities
        lockstep = Lockstep(list(map(len, parts)), [feed.state for feed in feeds])
        rooms, lengths = [], []
        for _, run in groupby(zip(models, parts, strict=True), lambda pair: id(pair[0])):
            same, own = zip(*run, strict=True)
            rooms.append(same[0])
            lengths.append(sum(map(len, own)))
        room = np.repeat(np.arange(len(rooms)), lengths)

        antennas = np.array([model.antennas for model in rooms])[room]
        features, gap_s, weight = describe(lockstep, parts, antennas)
        voted = probabilities([model.vote for model in rooms], lengths, features)
        beliefs = believe(lockstep, voted, gap_s, weight)
        thresholds = np.array([model.thresholds for model in rooms])[room]
        chosen, belief, moved = decode(lockstep, beliefs, activities, thresholds)
        calibrations = np.concatenate([model.calibration for model in rooms])
        sure = confidence(calibrations, room * len(activities) + chosen, belief)
        # An exit is always announced: it has passed its own threshold, and unknown raises no alarm.
        said = np.where((sure < UNSURE_BELOW) & ~moved, UNKNOWN, np.array(activities)[chosen])
        clusters = Clusters.by_row([model.clusters for model in rooms], room)
        abnormal, notes = clusters.abnormal(features[:, :3]), np.full(len(said), "")
        return [
            Result(
                Decisions(part.time_us, said[rows], sure[rows], abnormal[rows], notes[rows]), state
            )
            for part, rows, state in zip(
                parts, lockstep.slices(), lockstep.new_states(), strict=True
            )
        ]

    def save(self) -> Parts:
        return Parts(
            msgspec.to_builtins(_Settings(self.activities, self.antennas, self.thresholds)),
            {"calibration": self.calibration, **self.clusters.arrays(), **self.vote.arrays()},
        )

    @classmethod
    def load(cls, parts: Parts) -> Self:
        settings = msgspec.convert(parts.settings, _Settings)
        if not all(np.isfinite(array).all() for array in parts.arrays.values()):
            raise ValueError("it holds a number that is not finite")
        vote, clusters = Vote.from_arrays(parts.arrays), Clusters.from_arrays(parts.arrays)
        calibration = parts.arrays["calibration"].astype(np.float64)
        # A part of the wrong shape could work alone, and yet upset the rooms stepped beside it.
        if (
            len(vote.intercepts) != len(settings.activities)
            or calibration.shape != (len(settings.activities), len(BELIEFS))
            or (clusters.scale.shape, clusters.centres.shape[1:]) != ((3,), (3,))
            or clusters.reach.ndim
            or len(clusters.centres) > MOST_CLUSTERS
        ):
            raise ValueError("its parts do not fit each other")
        return cls(
            settings.activities, settings.antennas, settings.thresholds, vote, calibration, clusters
        )
