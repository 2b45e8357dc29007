"""A custom classifier of an RFID tag's readings, with the latches of ``rfid`` behind it."""

from collections.abc import Sequence

import numpy as np

from pipeline.custom.base import Custom, Table, group_of
from pipeline.recogniser import Decisions, Feed, Parts, Result, State
from pipeline.recording import FloatArray, Recording, Samples
from pipeline.rfid import ensembles, features
from pipeline.rfid.batched_scan import Lockstep
from pipeline.rfid.decoder import Thresholds, believe, decode
from pipeline.rfid.labels import learnable
from pipeline.signals import RFID
from pipeline.streams import PIECE_SAMPLES, unseen

NAMES = {"history": features.names, "reading": ensembles.feature_names}


class CustomRfid(Custom):
    signals = (RFID,)
    per_room = True
    feature_sets = tuple(NAMES)

    @classmethod
    def table(cls, recordings: Sequence[Recording], features: str) -> Table:
        activities = learnable(recording.given_labels for recording in recordings)
        heard = np.concatenate([own.samples.values[:, ensembles.ANTENNA] for own in recordings])
        parts = Parts({"features": features, "antennas": np.unique(heard).astype(int).tolist()})
        rows, labels, groups = [], [], []
        for recording in recordings:
            samples, states = unseen(recording.samples, None), [State()]
            for start in range(0, len(samples), PIECE_SAMPLES):
                piece = samples[start : start + PIECE_SAMPLES]
                lockstep = Lockstep([len(piece)], states)
                described, states = _describe(parts, lockstep, [piece])[0], lockstep.new_states()
                given = recording.given_labels[
                    recording.samples.time_us.searchsorted(piece.time_us)
                ]
                rows.append(described[known := np.isin(given, activities)])
                labels += given[known].tolist()
                groups += [group_of(recording)] * len(rows[-1])
        names = NAMES[features](parts.settings["antennas"])
        return Table(np.concatenate(rows), names, np.array(labels), np.array(groups), parts)

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        pieces = [feed.samples for feed in feeds]
        lockstep = Lockstep(list(map(len, pieces)), [feed.state for feed in feeds])
        rows, gap_s, weight = _describe(self.parts, lockstep, pieces)
        chances = self.probabilities(rows).astype(np.float32) + np.float32(1e-6)
        beliefs = believe(lockstep, chances, gap_s, weight)
        chosen, belief, _ = decode(lockstep, beliefs, self.activities, Thresholds())
        said = np.array(self.activities)[chosen]
        return [
            Result(Decisions.of(piece.time_us, said[own], belief[own]), state)
            for piece, own, state in zip(
                pieces, lockstep.slices(), lockstep.new_states(), strict=True
            )
        ]


def _describe(
    parts: Parts, lockstep: Lockstep, pieces: Sequence[Samples]
) -> tuple[FloatArray, FloatArray, FloatArray]:
    antennas = parts.settings["antennas"]
    rows, gap_s, weight = features.describe(lockstep, pieces, antennas)
    if parts.settings["features"] == "reading":
        rows = ensembles.features_of(np.concatenate([piece.values for piece in pieces]), antennas)
    return rows, gap_s, weight
