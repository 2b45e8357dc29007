"""Training examples: the labelled readings, and copies as another wearer might have given them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pipeline.activities import IN_BED, LYING
from pipeline.recording import BoolArray, FloatArray, IntArray, Recording, Samples, StrArray
from pipeline.rfid.batched_scan import Lockstep
from pipeline.rfid.features import Described, describe

COPIES = 6
FEWEST_STARTS = 5
RESTART_READINGS = 15
STRETCH_READINGS = 4000
# These bound the time and memory of training, however many labels a home has gathered.
MOST_READINGS = 120_000
MOST_EXAMPLES = 20_000
# An activity's share of the examples follows its readings only up to this many times the rarest's.
MOST_IMBALANCE = 1.5
NEAR_CHANGE_S = 3
# The first seconds of being up weigh as much as this many readings, even if the tag gave one.
ONSET_S, ONSET_WEIGHT = 4, 8


class Examples(NamedTuple):
    features: FloatArray
    targets: IntArray
    stretch: IntArray
    """The index of the stretch that each came from."""


def stretches_of(recordings: Sequence[Recording], activities: Sequence[str]) -> list[Recording]:
    """Cut recordings into pieces of bounded length that hold labels, one reading an instant."""
    stretches = []
    for recording in recordings:
        time_us, labels = recording.samples.time_us, recording.given_labels
        labels = np.where(np.isin(labels, activities), labels, "")
        distinct = np.flatnonzero(np.diff(time_us, prepend=time_us[:1] - 1) > 0)
        for rows in np.array_split(distinct, 1 + len(distinct) // STRETCH_READINGS):
            if (labels[rows] != "").any():
                piece = replace(recording, samples=recording.samples[rows], labels=labels[rows])
                stretches.append(piece)
    return _most_varied(stretches)


def _most_varied(stretches: list[Recording]) -> list[Recording]:
    """Keep up to `MOST_READINGS`, taking a stretch of each activity in turn."""
    shuffled = np.random.default_rng(0).permutation(len(stretches)).tolist()
    seen: dict[str, int] = {}
    turns = {}
    for index in shuffled:
        own = set(stretches[index].given_labels.tolist()) - {""}
        seen |= {name: seen.get(name, 0) + 1 for name in own}
        turns[index] = min(seen[name] for name in own)
    order = np.array(sorted(shuffled, key=turns.__getitem__))
    fits = np.cumsum([len(stretches[index].samples) for index in order]) <= MOST_READINGS
    return [stretches[index] for index in np.sort(order[fits])]


def describe_all(
    stretches: Sequence[Recording], antennas: Sequence[int]
) -> tuple[Lockstep, Described]:
    lockstep = Lockstep([len(stretch.samples) for stretch in stretches])
    return lockstep, describe(lockstep, [stretch.samples for stretch in stretches], antennas)


def examples_from(
    stretches: Sequence[Recording], activities: Sequence[str], antennas: Sequence[int], seed: int
) -> Examples:
    random = np.random.default_rng(seed)
    parts = []
    # A tag can be handed to someone who is up. If the lessons hardly ever begin so, having no
    # past would come to mean being in bed, so a further copy keeps starting afresh.
    begin_up = sum(stretch.given_labels[0] not in {"", *IN_BED} for stretch in stretches)
    for copy in range(1 + COPIES + (begin_up < FEWEST_STARTS)):
        own = [_disturbed(stretch, random) for stretch in stretches] if copy else stretches
        _, described = describe_all(_restarted(own) if copy > COPIES else own, antennas)
        labels = np.concatenate([stretch.given_labels for stretch in own])
        near, weights = map(np.concatenate, zip(*map(_emphasis, own), strict=True))
        uses = _chances(labels, near, described.weight[:, 0]) * weights
        if not copy:
            # However rare an activity is, it has an example.
            uses[np.unique(labels, return_index=True)[1]] += 1
        # Repeating rows is several times quicker to learn from than weighting them.
        times = (uses * (labels != "") + random.random(len(labels))).astype(int)
        taken = np.repeat(np.arange(len(labels)), times)
        source = np.repeat(np.arange(len(own)), [len(stretch.samples) for stretch in own])
        targets = np.searchsorted(activities, labels[taken])
        parts.append((described.features[taken], targets, source[taken]))
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def _restarted(stretches: Sequence[Recording]) -> list[Recording]:
    return [
        replace(stretch, samples=stretch.samples[start : start + RESTART_READINGS], labels=None)
        for stretch in stretches
        for start in range(0, len(stretch.samples), RESTART_READINGS)
    ]


def _chances(labels: StrArray, near: BoolArray, novelty: FloatArray) -> FloatArray:
    """Return how likely each reading is to be used: long, still activities need few."""
    names, index = np.unique(labels, return_inverse=True)
    counts = np.bincount(index, novelty)
    enough = MOST_IMBALANCE * max(counts[names != ""].min(initial=np.inf), 200)
    # Lying is told by gravity alone.
    share = np.minimum(1, enough * np.where(names == LYING, 0.3, 1) / counts) * (names != "")
    chance: FloatArray = np.where(near, np.maximum(share[index], 0.6), share[index]) * novelty
    chance *= min(1, MOST_EXAMPLES / (1 + COPIES) / max(chance.sum(), 1))
    return chance


def _emphasis(stretch: Recording) -> tuple[BoolArray, FloatArray]:
    """Return which readings are near a change of activity, and how much each reading weighs."""
    time_s, labels = stretch.time_s, stretch.given_labels
    near, weights = np.zeros(len(labels), bool), np.ones(len(labels))
    new = np.append(True, np.diff(stretch.samples.values, axis=0).any(axis=1))
    for start, stop in _runs(labels):
        if start and labels[start] and labels[start - 1]:
            around_s = (time_s[start - 1] - NEAR_CHANGE_S, time_s[start] + NEAR_CHANGE_S)
            near[slice(*np.searchsorted(time_s, around_s))] = True
        if labels[start] not in IN_BED:
            onset = slice(start, min(stop, np.searchsorted(time_s, time_s[start] + ONSET_S)))
            weights[onset] = max(1, ONSET_WEIGHT / max(new[onset].sum(), 1))
    return near, weights


def _runs(labels: StrArray) -> Iterator[tuple[int, int]]:
    return pairwise([0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)])


def _disturbed(stretch: Recording, random: np.random.Generator) -> Recording:
    """Thin the readings, shift each antenna's strength, tilt the tag and change the pace."""
    values = stretch.samples.values
    reply = np.cumsum(np.append(False, np.diff(values, axis=0).any(axis=1)))
    kept = (random.random(reply[-1] + 1) < random.uniform(0.4, 1))[reply]
    kept[0] = True
    time_us, values = stretch.samples.time_us[kept], values[kept]
    values[:, 4] += random.normal(random.normal(0, 1.5), 1.5, 33)[values[:, 3].astype(int)]
    values[:, :3] = Rotation.from_rotvec(random.normal(0, 0.1, 3)).apply(values[:, :3])
    time_us = ((time_us - time_us[0]) * random.lognormal(0, 0.2)).astype(np.int64)
    return replace(stretch, samples=Samples(time_us, values), labels=stretch.given_labels[kept])
