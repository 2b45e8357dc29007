"""A labelled recording beside what a model said about it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline import streams
from pipeline.activities import (
    FALL,
    IN_CHAIR,
    NO_FALL,
    ON_FEET,
    SITTING,
    SITTING_ON_BED,
    UNKNOWN,
    UPRIGHT,
    fallen,
)
from pipeline.recogniser import Decisions, Recogniser
from pipeline.recording import US_PER_S, FloatArray, Recording, StrArray

KINDS_OF_UPRIGHT = {SITTING, SITTING_ON_BED, *IN_CHAIR, *ON_FEET}


@dataclass(frozen=True)
class Trial:
    recording: Recording
    decisions: Decisions
    truth: StrArray
    """Shape (n_samples,); empty where a reading is not scored."""
    can_say: tuple[str, ...]

    @classmethod
    def run(cls, model: Recogniser, recording: Recording) -> Self:
        truth = np.where(recording.given_labels == UNKNOWN, "", recording.given_labels)
        if UPRIGHT in model.activities:
            # A model that knows no finer word is right to call sitting or walking upright.
            finer = sorted(KINDS_OF_UPRIGHT.difference(model.activities))
            truth = np.where(np.isin(truth, finer), UPRIGHT, truth)
        if set(model.activities) == {FALL, NO_FALL}:
            truth = np.select([fallen(truth), truth != ""], [FALL, NO_FALL], "")
        return cls(recording, streams.predict(model, recording), truth, model.activities)

    @property
    def decided_s(self) -> FloatArray:
        time_s: FloatArray = (self.decisions.time_us - self.recording.samples.time_us[0]) / US_PER_S
        return time_s

    def scored(self) -> tuple[StrArray, StrArray, FloatArray]:
        """Return the truth, and the decision and confidence in force, at each labelled reading."""
        labelled = self.truth != ""
        time_us = self.recording.samples.time_us[labelled]
        row = np.searchsorted(self.decisions.time_us, time_us, side="right")
        said = np.concatenate([[UNKNOWN], self.decisions.activity])[row]
        return self.truth[labelled], said, np.concatenate([[0], self.decisions.confidence])[row]

    def labelled_s(self) -> float:
        """Return how long the labelled stretches last."""
        labelled = self.truth != ""
        return float(np.diff(self.recording.time_s)[labelled[:-1] & labelled[1:]].sum())
