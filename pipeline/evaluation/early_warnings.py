"""How many true bed exits staff would have heard of, by the sitting-up warning or by the alarm."""

from collections.abc import Sequence
from math import inf

import numpy as np

from pipeline import alarm_matching
from pipeline.conditions import Kind, conditions_in
from pipeline.evaluation.results import WarningScore
from pipeline.recording import US_PER_S
from pipeline.trials import Trial


def warning_score(
    trials: Sequence[Trial], alarms: Sequence[alarm_matching.Matches]
) -> WarningScore | None:
    """A warning counts for one exit: it began before it, and still held when an alarm was due."""
    leads_s, exits, unheard, warnings = [], 0, 0, 0
    for trial, matches in zip(trials, alarms, strict=True):
        unused = _warnings_s(trial)
        warnings += len(unused)
        for event in alarm_matching.find(trial.truth, trial.recording, "bed_exit"):
            exits += 1
            holding = [own for own in unused if own[0] < event.at_s and own[1] >= event.opens_s]
            if holding:
                unused.remove(holding[0])
                leads_s.append(event.at_s - holding[0][0])
            elif event.at_s in matches.missed_s:
                unheard += 1
    if not exits:
        return None
    short_s, median_s = np.quantile(leads_s, [0.1, 0.5]).tolist() if leads_s else (None, None)
    return WarningScore(exits, len(leads_s), exits - unheard, warnings, median_s, short_s)


def _warnings_s(trial: Trial) -> list[tuple[float, float]]:
    """Return when each stretch of sitting up began and ended, as a ward would have been told."""
    first_us = int(trial.recording.samples.time_us[0])
    return [
        ((own.started_us - first_us) / US_PER_S, ((own.ended_us or inf) - first_us) / US_PER_S)
        for own in conditions_in(trial.decisions, trial.recording.signal)
        if own.kind == Kind.SAT_UP
    ]
