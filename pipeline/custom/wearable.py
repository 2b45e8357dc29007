"""A custom classifier of a wearable's windows: of activities, or of falls."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.activities import FALL, NO_FALL, UNKNOWN, fallen
from pipeline.custom.base import Custom, Judge, Table, group_of
from pipeline.errors import TooFewLabels
from pipeline.recogniser import Feed, Parts, Result
from pipeline.recording import US_PER_S, BoolArray, FloatArray, Recording, StrArray
from pipeline.signals import IMU
from pipeline.wearable import features, uci_features
from pipeline.wearable.classifier import WindowClassifier
from pipeline.wearable.examples import AT_ONCE, examples
from pipeline.wearable.posture import RECENT, WINDOWS
from pipeline.wearable.windows import Windows

# A window teaches a fall from this long after the impact, until that long.
AFTER_IMPACT_S = (0.5, 4)
SAME_FALL_US = 8 * US_PER_S


class FeatureSet(NamedTuple):
    describe: Callable[[FloatArray], FloatArray]
    names: Callable[[int], Sequence[str]]
    """Given the number of channels: 3, or 6 with a gyroscope."""


def _raw(values: FloatArray) -> FloatArray:
    return values.reshape(len(values), -1)


def _raw_names(width: int) -> list[str]:
    return [f"{name}_{point}" for name in IMU.names[:width] for point in range(WINDOWS.length)]


FEATURE_SETS = {
    "motion": FeatureSet(features.describe, features.names),
    "raw": FeatureSet(_raw, _raw_names),
    "uci-har": FeatureSet(uci_features.describe, uci_features.names),
}


def _table(
    values: FloatArray, labels: StrArray, groups: StrArray, name: str, **arrays: FloatArray
) -> Table:
    width = 6 if features.has_gyroscope(values).all() else 3
    chosen, starts = FEATURE_SETS[name], range(0, len(values), AT_ONCE)
    rows = np.concatenate([chosen.describe(values[at : at + AT_ONCE, :width]) for at in starts])
    parts = Parts({"features": name, "channels": width}, dict(arrays))
    return Table(rows.astype(np.float32), chosen.names(width), labels, groups, parts)


class _OfWindows(Custom):
    signals = (IMU,)
    feature_sets = tuple(FEATURE_SETS)

    def __init__(self, parts: Parts, judge: Judge | None = None) -> None:
        super().__init__(parts, judge)
        self._describe = FEATURE_SETS[parts.settings["features"]].describe
        self._width = int(parts.settings["channels"])

    def can_judge(self, windows: Windows) -> BoolArray:
        """A model that learnt with a gyroscope says nothing of a sensor that has none."""
        whole: BoolArray = np.asarray(
            np.isfinite(windows.values[:, : self._width]).all(axis=(1, 2))
        )
        return windows.usable(RECENT) & whole

    def chances(self, windows: Windows) -> FloatArray:
        chances = np.full((len(windows), len(self.activities)), 1 / len(self.activities))
        if (rows := self.can_judge(windows)).any():
            chances[rows] = self.probabilities(self._describe(windows.values[rows, : self._width]))
        return chances


class CustomImu(_OfWindows, WindowClassifier):
    """Its answers are smoothed and checked by posture, as those of ``imu`` are."""

    def __init__(self, parts: Parts, judge: Judge | None = None) -> None:
        super().__init__(parts, judge)
        self.ups = parts.arrays["ups"]

    @classmethod
    def table(cls, recordings: Sequence[Recording], features: str) -> Table:
        taught = examples(recordings)
        labels = np.array(taught.activities)[taught.classes]
        return _table(taught.values, labels, taught.people, features, ups=taught.ups)


class CustomFalls(_OfWindows):
    """Nothing smooths a fall. It is said once, in the first window where it is the likelier."""

    def __init__(self, parts: Parts, judge: Judge | None = None) -> None:
        super().__init__(parts, judge)
        if self.activities != (NO_FALL, FALL):
            raise ValueError(f"its classes are not {NO_FALL} and {FALL}")

    @classmethod
    def table(cls, recordings: Sequence[Recording], features: str) -> Table:
        values, labels, groups = [], [], []
        for recording in recordings:
            for windows in WINDOWS.over(recording):
                taught = _fall_labels(windows, recording)
                values.append(windows.values[taught != ""])
                labels += taught[taught != ""].tolist()
                groups += [group_of(recording)] * len(values[-1])
        if len(set(labels)) < 2:
            raise TooFewLabels(
                f"Training needs both {FALL} and {NO_FALL}, but the recordings have "
                f"{f'only {labels[0]}' if labels else 'neither'}."
            )
        return _table(np.concatenate(values), np.array(labels), np.array(groups), features)

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        windows, states = WINDOWS.cut(feeds)
        chances, known = self.chances(windows), self.can_judge(windows)
        said = np.where(known, np.array(self.activities)[chances.argmax(axis=1)], UNKNOWN)
        for feed, rows, state in zip(feeds, windows.by_feed(), states, strict=True):
            fell_us = feed.state.get("fell_us")
            for row in rows.start + np.flatnonzero(said[rows] == FALL):
                if fell_us is None or windows.time_us[row] - fell_us > SAME_FALL_US:
                    fell_us = int(windows.time_us[row])
                else:
                    said[row] = NO_FALL
            state["fell_us"] = fell_us
        return list(map(Result, windows.decisions(said, known * chances.max(axis=1)), states))


def _fall_labels(windows: Windows, recording: Recording) -> StrArray:
    """A fall's label covers a whole trial, so only the windows just after its impact teach it."""
    given, samples = recording.given_labels, recording.samples
    labels = np.where(given[samples.time_us.searchsorted(windows.time_us)] == NO_FALL, NO_FALL, "")
    edges = np.flatnonzero(np.diff(fallen(given), prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2).tolist():
        impact = start + np.linalg.norm(samples.values[start:stop, :3], axis=1).argmax()
        since_s = (windows.time_us - samples.time_us[impact]) / US_PER_S
        labels[(since_s >= AFTER_IMPACT_S[0]) & (since_s <= AFTER_IMPACT_S[1])] = FALL
    return np.where(windows.usable(RECENT), labels, "")
