"""Labelled windows to train on, and copies of them as other sensors would have seen them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.activities import FALL, LYING, NO_FALL, UNKNOWN, WALKING
from pipeline.errors import TooFewLabels
from pipeline.recogniser import State
from pipeline.recording import FloatArray, IntArray, Recording, StrArray
from pipeline.wearable.geometry import unit
from pipeline.wearable.posture import RECENT, WINDOWS, postures
from pipeline.wearable.windows import RATE_HZ, Windows

# A window teaches what was happening this long before its end, by when that shows in it.
LABEL_LAG_US = 800_000
# Falls have a recogniser of their own, which nothing smooths.
NOT_ACTIVITIES = ("", UNKNOWN, FALL, NO_FALL)
MOST_WINDOWS_EACH = 6000
AT_ONCE = 500


@dataclass(frozen=True)
class Examples:
    values: FloatArray
    """Shape (n, 6, length)."""
    classes: IntArray
    """Each window's place in `activities`."""
    people: StrArray
    activities: tuple[str, ...]
    ups: FloatArray
    """Shape (n_ways, 3): the ways round that the sensor was worn."""

    def copies(self, count: int, rng: np.random.Generator) -> Iterator[FloatArray]:
        """Yield all the windows ``count`` times, some at a time: as they are, and then varied."""
        spine = self._spine()
        for copy in range(count):
            for start in range(0, len(self.values), AT_ONCE):
                part = slice(start, start + AT_ONCE)
                lying = np.array(self.activities)[self.classes[part]] == LYING
                rolls = (lying & (copy % 2 == 1))[:, None] * spine
                yield _varied(self.values[part], rolls, rng) if copy else self.values[part]

    def _spine(self) -> FloatArray:
        """Return the body's long axis, or zeros unless every sensor was worn much alike."""
        spine = self.ups.sum(axis=0) / max(len(self.ups), 1)
        return unit(spine) if np.linalg.norm(spine) > 0.85 else np.zeros(3)


def examples(recordings: Sequence[Recording]) -> Examples:
    """Cut the labelled windows, thinning out activities that have a great many."""
    labelled = [r for r in recordings if r.labels is not None and len(r.samples)]
    labels = [np.concatenate([labels_of(w, r) for w in WINDOWS.over(r)]) for r in labelled]
    names, counts = np.unique(np.concatenate([[""], *labels]), return_counts=True)
    strides = dict(zip(names.tolist(), (-(-counts // MOST_WINDOWS_EACH)).tolist(), strict=True))
    activities = tuple(name for name in strides if name)
    if len(activities) < 2:
        raise TooFewLabels(
            "Training needs at least two activities, each labelled for some seconds, but the "
            f"recordings have {'only ' + activities[0] if activities else 'none'}."
        )
    values, classes, people = [], [], []
    for recording, own in zip(labelled, labels, strict=True):
        first = 0
        for windows in WINDOWS.over(recording):
            given = own[first : first + len(windows)].tolist()
            rows = [i for i, name in enumerate(given) if name and (first + i) % strides[name] == 0]
            values.append(windows.values[rows])
            classes += [activities.index(given[row]) for row in rows]
            people += [recording.group or recording.name] * len(rows)
            first += len(windows)
    return Examples(
        np.concatenate(values), np.array(classes), np.array(people), activities, ways_worn(labelled)
    )


def labels_of(windows: Windows, recording: Recording) -> StrArray:
    """Return the activity that each of the recording's ``windows`` teaches, or ``""``."""
    rows = recording.samples.time_us.searchsorted(windows.time_us - LABEL_LAG_US)
    given = recording.given_labels[rows]
    return np.where(windows.usable(RECENT) & ~np.isin(given, NOT_ACTIVITIES), given, "")


def ways_worn(recordings: Sequence[Recording]) -> FloatArray:
    """Return which way was up while each recording's wearer walked, shape (n_ways, 3)."""
    ways = []
    for recording in recordings:
        ups = [np.empty((0, 3))]
        states: list[State] = [{}]
        for windows in WINDOWS.over(recording):
            seen, states = postures(windows, states)
            ups.append(seen.up[seen.walked & (seen.activity == WALKING)])
        if len(walked := np.concatenate(ups)):
            ways.append(unit(np.median(walked, axis=0)))
    return np.unique(np.reshape(ways, (-1, 3)).round(2), axis=0)


def _varied(values: FloatArray, rolls: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return windows as if worn a little askew, at another pace, strength and rate.

    Each is also rolled by any angle about its row of ``rolls``, if that is not zero: people
    lie on every side, though a recording may show only one.
    """
    from scipy.spatial.transform import Rotation

    count, _, length = values.shape
    askew = Rotation.from_rotvec(rng.normal(0, np.radians(6), (count, 3)))
    rolled = Rotation.from_rotvec(rolls * rng.uniform(-np.pi, np.pi, (count, 1)))
    turns = (askew * rolled).as_matrix()
    worn: FloatArray = turns[:, None].astype(np.float32) @ values.reshape(count, 2, 3, length)
    worn = worn.reshape(values.shape)

    pace = np.exp(rng.uniform(-0.2, 0.15, (count, 1)))
    at = length - 1 - pace * np.arange(length)[::-1]
    stride = RATE_HZ / np.where(rng.random((count, 1)) < 0.3, rng.uniform(15, 30, (count, 1)), 50)
    worn = _read_at(_read_at(worn, np.arange(length) * stride), at / stride)

    mean = worn[:, :3].mean(axis=2, keepdims=True)
    # Only the bounce grows or shrinks: gravity does not.
    bounce = np.linalg.norm(worn[:, :3], axis=1, keepdims=True) - 1
    worn[:, :3] += bounce * mean * rng.uniform(-0.3, 0.2, (count, 1, 1))
    worn[:, :3] += rng.normal(0, 0.015, (count, 3, 1))
    return worn


def _read_at(values: FloatArray, places: FloatArray) -> FloatArray:
    """Interpolate each window, shape (n, channels, length), at its own places."""
    places = np.clip(places, 0, values.shape[2] - 1.001)[:, None].astype(np.float32)
    before = places.astype(np.int64)
    low, high = (np.take_along_axis(values, before + i, axis=2) for i in (0, 1))
    between: FloatArray = low + (places - np.floor(places)) * (high - low)
    return between
