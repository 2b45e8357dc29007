"""Falls from a wearable: the signs around each impact add up to a score, at two levels.

A sure fall is said at once, whether or not they get up again. A doubtful one is said when they
have rested, if only for a moment. Both are ``fall``, and the doubtful one has the note `POSSIBLE`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import msgspec
import numpy as np

from pipeline.activities import FALL, NO_FALL, POSSIBLE, UNKNOWN
from pipeline.errors import TooFewLabels
from pipeline.options import Options, parse_options
from pipeline.placements import LIMBS, Placed, Placement
from pipeline.recogniser import Decisions, Feed, Parts, Progress, Recogniser, Result
from pipeline.recording import US_PER_S, FloatArray, Recording
from pipeline.signals import IMU
from pipeline.wearable import fall_training
from pipeline.wearable.fall_rules import ARM, SURE, TRUNK, UNUSED, Rule
from pipeline.wearable.fall_signs import (
    WINDOWS,
    Signs,
    impacts_in,
    is_plain_fall,
    is_shaken,
    stirring_g,
)

RULES = dict.fromkeys(Placement, TRUNK) | {
    # A thigh turns as far in sitting down as in a fall, so from a pocket more is asked.
    Placement.POCKET: TRUNK.stricter(1.25),
    Placement.WRIST: ARM,
}
NOTHING = -20.0
# Training lowers no score by more than this. So a sure fall is still said, and one that is far
# over the line is still sure.
MOST_UNLEARNT = 2.0
# A doubtful impact is not called until its last look, which may yet make it sure.
LAST_LOOK_US, WAITS_US = 2_200_000, 12 * US_PER_S
HOLD_OFF_US = 8 * US_PER_S
# Release 0.1.0 kept these four weights, in the units that the first four signs still have.
FIRST_WEIGHTS = (0.0, 4.0, 3.0, -1.0)


class _Look(NamedTuple):
    impact_us: int
    score: float
    untrained: float
    """What the score would be without training."""
    still: bool


class _Wearer(msgspec.Struct):
    fell_us: int | None = None
    was_possible: bool = False
    doubt: tuple[int, float] | None = None
    """The time and score of an impact that waits for stillness."""
    waited: bool = False
    """They have rested since. Or only training made that impact doubtful, so it needs no rest."""

    def judge(self, time_us: int, look: _Look) -> float | None:
        """Return the score of the fall that is to be said now, if there is one."""
        impact_us, score, untrained, still = look
        held_off = self.fell_us is not None and time_us - self.fell_us <= HOLD_OFF_US
        if self.doubt and time_us - self.doubt[0] > WAITS_US:
            self.doubt = None
        if score > SURE and (self.was_possible or not held_off):
            return self._say(time_us, score)
        self.waited = still or (self.waited and bool(self.doubt))
        if score > 0 and not held_off:
            self.waited |= untrained > SURE
            self.doubt = impact_us, max(score, self.doubt[1] if self.doubt else 0)
        if self.doubt and self.waited and time_us - self.doubt[0] >= LAST_LOOK_US:
            return self._say(time_us, self.doubt[1])
        return None

    def _say(self, time_us: int, score: float) -> float:
        self.fell_us, self.was_possible, self.doubt = time_us, score <= SURE, None
        return score


REMEMBERED = frozenset(_Wearer.__struct_fields__)


@dataclass(frozen=True)
class Falls(Recogniser):
    signals = (IMU,)
    activities = (FALL, NO_FALL)

    placement: Placement = Placement.WAIST
    learnt: Mapping[str, FloatArray] = field(default_factory=dict)
    """What training adds to the weights, for each placement that it had examples of."""

    @classmethod
    def untrained(cls) -> Self:
        return cls()

    @cached_property
    def worn_at(self) -> dict[Placement, Self]:
        """This model for each placement. They are kept, so that their sensors step together."""
        return {placement: replace(self, placement=placement) for placement in Placement}

    @property
    def rule(self) -> Rule:
        return RULES[self.placement]

    @classmethod
    def fit(cls, recordings: Sequence[Recording], options: Options, progress: Progress) -> Self:
        usual = parse_options(options, Placed).placement or Placement.WAIST
        found: dict[Placement, list[fall_training.Example]] = {}
        for done, recording in enumerate(recordings):
            progress("Finding impacts", done / len(recordings))
            placement = Placement(recording.placement or usual)
            found.setdefault(placement, []).extend(fall_training.examples(recording))
        if not any(example.fell for own in found.values() for example in own):
            raise TooFewLabels(
                "No labelled fall shows an impact, so there is nothing to refine falls with; "
                "it also works untrained."
            )
        learnt = {
            placement.value: fall_training.learnt(RULES[placement], own)
            for placement, own in found.items()
            if own
        }
        return cls(usual, learnt)

    def scores(self, signs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each impact's score, and what that would be without training."""
        limited = self.rule.limited(signs)
        trained = untrained = (limited * self.rule.weights).sum(axis=1)
        if (learnt := self.learnt.get(self.placement)) is not None:
            trained = untrained + np.maximum((limited * learnt).sum(axis=1), -MOST_UNLEARNT)
        if self.placement not in LIMBS:
            trained = np.where(is_shaken(signs), NOTHING, trained)
        least = np.where(is_plain_fall(signs), SURE + 1, -np.inf)
        return np.maximum(trained, least), untrained

    def step(self, feeds: Sequence[Feed]) -> list[Result]:
        windows, states = WINDOWS.cut(feeds)
        impacts, impact_us = impacts_in(windows), windows.time_us.copy()
        impact_us[impacts.rows] -= impacts.ago_us
        scores, untrained = np.full((2, len(windows)), NOTHING)
        scores[impacts.rows], untrained[impacts.rows] = self.scores(impacts.signs)
        usable = windows.usable(last=WINDOWS.hop)
        activity = np.where(usable, NO_FALL, UNKNOWN)
        confidence = np.where(usable, _chance(np.abs(scores)), 0)
        possible, suspect = np.zeros(len(windows), bool), (scores > 0).tolist()
        by_feed = windows.by_feed()
        for rows, feed, state in zip(by_feed, feeds, states, strict=True):
            state |= {key: feed.state[key] for key in REMEMBERED & feed.state.keys()}
            if not state.get("doubt") and not any(suspect[rows]):
                continue
            wearer = msgspec.convert(state, _Wearer)
            still = stirring_g(windows, rows) < self.rule.still_g
            looks = (impact_us[rows], scores[rows], untrained[rows], still)
            for row, look in enumerate(map(_Look, *(own.tolist() for own in looks)), rows.start):
                if (score := wearer.judge(int(windows.time_us[row]), look)) is not None:
                    activity[row], confidence[row] = FALL, _chance(np.array(score))
                    possible[row] = wearer.was_possible
            state |= msgspec.structs.asdict(wearer)
        notes = np.where(possible, POSSIBLE, "")
        decisions = Decisions.of(windows.time_us, activity, confidence, note=notes)
        return list(map(Result, (decisions[rows] for rows in by_feed), states))

    def save(self) -> Parts:
        return Parts({"placement": self.placement.value}, dict(self.learnt))

    @classmethod
    def load(cls, parts: Parts) -> Self:
        arrays = {name: np.asarray_chkfinite(own, float) for name, own in parts.arrays.items()}
        if "placement" not in parts.settings:
            moved = Signs(*arrays["weights"].reshape(len(FIRST_WEIGHTS)) - FIRST_WEIGHTS)
            # There, a full turn counted as none of that sign.
            full_turn = TRUNK.terms.get("turn", UNUSED).most
            moved = moved._replace(constant=moved.constant - moved.turn * full_turn)
            return cls(learnt={Placement.WAIST.value: np.array(moved)})
        learnt = {Placement(name).value: np.array(Signs(*own)) for name, own in arrays.items()}
        return cls(Placement(parts.settings["placement"]), learnt)


def _chance(score: FloatArray) -> FloatArray:
    chance: FloatArray = (1 + np.tanh(score / 2)) / 2
    return chance
