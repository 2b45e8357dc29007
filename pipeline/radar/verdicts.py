"""From each window's probabilities to what is said. A fall waits until the person stays down."""

from collections.abc import Sequence

import numpy as np

from pipeline.activities import LYING, NO_ACTIVITY, UNKNOWN, is_fall
from pipeline.recogniser import State
from pipeline.recording import US_PER_S, FloatArray

MEMORY_S = 0.7
SLACK_S = 0.05
UP_AGAIN_S = 2.0
# A struggle on the floor, or a second person, delays a fall but must not hide it.
RESTLESS_FALL_S = 10.0
SURE = 0.8
# Someone on the floor looks like these, so they don't end a fall.
STILL_DOWN = (LYING, NO_ACTIVITY)


class Verdicts:
    def __init__(self, activities: Sequence[str], fall_leads_s: float, state: State) -> None:
        self.activities = activities
        self.falls = np.array([is_fall(activity) for activity in activities])
        self.fall_leads_s = fall_leads_s
        self.state = dict(state)

    def next(self, time_us: int, probabilities: FloatArray, stays_down: bool) -> tuple[str, float]:
        """Return the activity to say, and the confidence in it."""
        state = self.state
        belief = probabilities.astype(np.float64)
        if "belief" in state:
            kept = np.exp((state["time_us"] - time_us) / US_PER_S / MEMORY_S)
            belief = kept * state["belief"] + (1 - kept) * belief
        state.update(time_us=time_us, belief=belief)
        # Pairs with a fall share its probability, which must not hide it.
        now = probabilities[self.falls].sum() > probabilities[~self.falls].max(initial=0)
        fall = int(np.where(self.falls, belief, -1).argmax())
        other = int(np.where(self.falls, -1, belief).argmax())
        down = state.get("down", False)
        if bool(now) == down or (down and self.activities[other] in STILL_DOWN):
            state.pop("changing_us", None)
        else:
            waited_s = (time_us - state.setdefault("changing_us", time_us)) / US_PER_S
            sure = belief[self.falls].sum() >= SURE
            restless_s = RESTLESS_FALL_S if sure else np.inf
            needed_s = UP_AGAIN_S if down else self.fall_leads_s if stays_down else restless_s
            if waited_s >= needed_s - SLACK_S:
                down = state["down"] = not down
                del state["changing_us"]
        if down:
            if now:
                state["fall"] = [self.activities[fall], min(float(belief[self.falls].sum()), 1.0)]
            activity, confidence = state["fall"]
            return activity, confidence
        # While a fall is in doubt the runner-up means little, so the last word stands.
        if not now:
            state["said"] = self.activities[other]
        said = state.get("said", UNKNOWN)
        return said, 0.0 if said == UNKNOWN else float(belief[self.activities.index(said)])
