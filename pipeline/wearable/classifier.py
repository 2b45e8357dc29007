"""What every trained activity model does around its classifier of windows."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cache

import numpy as np

from pipeline import activities as names
from pipeline.activities import LYING, ON_FEET, TRANSITIONS, UNKNOWN, UPRIGHT, WALKING
from pipeline.recogniser import Feed, Recogniser, Result
from pipeline.recording import BoolArray, FloatArray, StrArray
from pipeline.signals import IMU
from pipeline.wearable.geometry import angle_deg
from pipeline.wearable.hmm.chains import follow
from pipeline.wearable.posture import RECENT, WINDOWS, Postures, postures
from pipeline.wearable.windows import Windows

POSTURE_OF = {
    LYING: "lie",
    **dict.fromkeys((names.SITTING, names.SITTING_ON_BED, names.SITTING_ON_CHAIR), "sit"),
    **dict.fromkeys(ON_FEET, "stand"),
}
# Odds of a change between windows, against 1 for no change.
FINISHING, NATURAL, UNSEEN = 0.3, 0.05, 0.001
# Windows overlap, so each brings less news than its probabilities claim.
TRUST = 0.5
SAME_WAY_DEG = 35


class WindowClassifier(Recogniser):
    """Classifies windows, follows them with a Markov chain, and checks the answer by posture."""

    signals = (IMU,)
    ups: FloatArray
    """Shape (n_ways, 3): the ways round that the sensor was worn in training."""

    @abstractmethod
    def chances(self, windows: Windows) -> FloatArray:
        """Return each activity's probability in each window, shape (n_windows, n_activities)."""

    def can_judge(self, windows: Windows) -> BoolArray:
        """Say which windows its `chances` mean something for. The rest get the plain posture."""
        return windows.usable(RECENT)

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        windows, states = WINDOWS.cut(feeds)
        plain, wearers = postures(windows, [feed.state.get("wearer", {}) for feed in feeds])
        usable = self.can_judge(windows)
        likelihood = np.ones((len(windows), len(self.activities)))
        if len(windows):
            likelihood = (self.chances(windows).astype(np.float64) + 1e-6) ** TRUST
        chances, beliefs = follow(
            likelihood,
            usable,
            windows.starts,
            [feed.state.get("belief") for feed in feeds],
            changes(self.activities),
        )
        activity = np.array(self.activities)[chances.argmax(axis=1)]
        doubted = ~usable | doubtful(activity, plain, self.ups)
        decisions = windows.decisions(
            np.where(doubted, plain.activity, activity),
            np.where(doubted, plain.confidence, chances.max(axis=1)),
        )
        return [
            Result(own, {**state, "wearer": wearer, "belief": belief})
            for own, state, wearer, belief in zip(decisions, states, wearers, beliefs, strict=True)
        ]


def doubtful(activity: StrArray, plain: Postures, trained_ups: FloatArray) -> BoolArray:
    """Say where the plain posture is to be believed, and not a trained model's ``activity``."""
    doubted: BoolArray = plain.walked & (
        ((activity == LYING) & np.isin(plain.activity, (UPRIGHT, WALKING)))
        | (np.isin(activity, sorted(ON_FEET)) & (plain.activity == LYING))
    )
    if len(trained_ups):
        # Worn another way round, the sensor's axes mean nothing to the model.
        askew_deg = angle_deg(plain.up[:, None], trained_ups).min(axis=1)
        doubted |= askew_deg > np.where(plain.walked, SAME_WAY_DEG, 2 * SAME_WAY_DEG)
    return doubted


@cache
def changes(activities: tuple[str, ...]) -> FloatArray:
    """Return the chance of each change. Nobody gets from sitting to standing without rising.

    These come from the body and not from the recordings, whose order is often a script.
    """
    postures = [
        name.split("_to_") if name in TRANSITIONS else [POSTURE_OF.get(name, UNKNOWN)]
        for name in activities
    ]
    odds = np.full((len(activities),) * 2, NATURAL)
    if TRANSITIONS.intersection(activities):
        for row, old in enumerate(postures):
            for column, new in enumerate(postures):
                if old[-1] != new[0] and UNKNOWN not in (*old, *new):
                    odds[row, column] = UNSEEN
                elif len(old) > len(new):
                    odds[row, column] = FINISHING
    np.fill_diagonal(odds, 1)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
