"""Scores of whereabouts over whole days and nights, against a diary."""

from collections.abc import Sequence
from itertools import pairwise

import msgspec
import numpy as np

from pipeline.activities import IN_BATHROOM, ON_BED, OUTSIDE, UNKNOWN
from pipeline.errors import InputError
from pipeline.formats.events_csv import LABELS, Label
from pipeline.recording import US_PER_S, BoolArray
from pipeline.rooms.whereabouts import Verdict

# Diaries' times are loose.
EARLY_S, LATE_S, VISIT_SLACK_S, STAY_SLACK_S = 120, 300, 60, 600
LEAST_IN_BED_S = 600
LONG_STAY_S = 1800
HOUR_S = 3600


class NightScores(msgspec.Struct):
    """None where the diary holds nothing to score a figure by."""

    days: float
    in_bed_f1: float | None
    bed_exits: int
    bed_exit_recall: float | None
    bed_exit_median_delay_s: float | None
    false_exits_per_8h_in_bed: float
    bathroom_visits: int
    bathroom_recall: float | None
    false_long_bathroom_stays: int
    outside_f1: float | None
    hours_in_bed_while_outside: float


TITLES = {
    "days": "Days",
    "in_bed_f1": "In-bed F1",
    "bed_exits": "Bed exits",
    "bed_exit_recall": "Bed exits caught",
    "bed_exit_median_delay_s": "Median delay, s",
    "false_exits_per_8h_in_bed": "False exits in 8 h",
    "bathroom_visits": "Bathroom visits",
    "bathroom_recall": "Visits found",
    "false_long_bathroom_stays": "False half-hour stays",
    "outside_f1": "Outside F1",
    "hours_in_bed_while_outside": "Hours in bed while out",
}


class _Timeline:
    """Whole seconds, cut into pieces in which neither the diary nor the verdict changes."""

    def __init__(self, verdicts: Sequence[Verdict], labels: Sequence[Label], first_us: int) -> None:
        spans_us = np.array([label[:2] for label in labels]) - first_us
        spans = np.maximum(spans_us // US_PER_S, 0)
        self.begin, self.end = int(spans.min()), int(spans.max())
        said_s = np.ceil([(verdict.time_us - first_us) / US_PER_S for verdict in verdicts])
        self.edges = np.unique(np.r_[spans.ravel(), said_s].clip(self.begin, self.end))
        self.length_s, starts = np.diff(self.edges), self.edges[:-1]
        said = np.array([UNKNOWN, *(verdict.where for verdict in verdicts)])
        held = said[np.searchsorted(said_s, starts, "right")]
        self.said = {where: held == where for where in LABELS}
        self.true = {}
        for where in LABELS:
            own = np.sort(spans[[label.where == where for label in labels]], axis=0)
            begun, ended = (np.searchsorted(edge, starts, "right") for edge in own.T)
            self.true[where] = begun > ended
        self.true[ON_BED] &= ~self.true[IN_BATHROOM]

    def seconds(self, pieces: BoolArray) -> float:
        return float(self.length_s[pieces].sum())

    def runs(self, pieces: BoolArray) -> list[list[float]]:
        changes = np.flatnonzero(np.diff(pieces, prepend=False, append=False))
        return list(self.edges[changes].reshape(-1, 2).tolist())

    def touches(self, pieces: BoolArray, start_s: float, end_s: float) -> bool:
        first = max(int(np.searchsorted(self.edges, start_s, "right")) - 1, 0)
        return bool(pieces[first : np.searchsorted(self.edges, end_s)].any())

    def f1(self, where: str) -> float | None:
        true, said = self.true[where], self.said[where]
        if not true.any():
            return None
        return round(2 * self.seconds(true & said) / (self.seconds(true) + self.seconds(said)), 3)


def score_nights(
    verdicts: Sequence[Verdict], labels: Sequence[Label], first_us: int
) -> NightScores:
    """Score from the first label, or the first event at ``first_us``, to the last label."""
    line = _Timeline(verdicts, labels, first_us)
    if line.begin == line.end:
        raise InputError("The labels in truth.csv cover no time after the first event.")
    # In bed, then unknown, then anywhere else is one exit.
    known = [verdict for verdict in verdicts if verdict.where != UNKNOWN]
    exits_us = [now.time_us for was, now in pairwise(known) if was.where == ON_BED != now.where]
    alarms = (np.array(exits_us) - first_us) / US_PER_S
    alarms = alarms[(alarms >= line.begin) & (alarms < line.end)]
    stays = [run for run in line.runs(line.true[ON_BED]) if run[1] - run[0] >= LEAST_IN_BED_S]
    # The last stay may end only because the diary does.
    ends = [end for _, end in stays[:-1]]
    near = [alarms[(alarms >= end - EARLY_S) & (alarms <= end + LATE_S)] - end for end in ends]
    delays = [delay[0] for delay in near if len(delay)]
    false = sum(int(((alarms > a + LATE_S) & (alarms < b - EARLY_S)).sum()) for a, b in stays)
    nights = max(line.seconds(line.true[ON_BED]) / (8 * HOUR_S), 1)
    true, said = line.true[IN_BATHROOM], line.said[IN_BATHROOM]
    found = [line.touches(said, a - VISIT_SLACK_S, b + VISIT_SLACK_S) for a, b in line.runs(true)]
    long_at = [start + LONG_STAY_S for start, end in line.runs(said) if end - start > LONG_STAY_S]
    out_s = line.seconds(line.said[ON_BED] & line.true[OUTSIDE])
    return NightScores(
        days=round((line.end - line.begin) / (24 * HOUR_S), 1),
        in_bed_f1=line.f1(ON_BED),
        bed_exits=len(ends),
        bed_exit_recall=round(len(delays) / len(ends), 3) if ends else None,
        bed_exit_median_delay_s=round(float(np.median(delays))) if delays else None,
        false_exits_per_8h_in_bed=round(false / nights, 2),
        bathroom_visits=len(found),
        bathroom_recall=round(sum(found) / len(found), 3) if found else None,
        false_long_bathroom_stays=sum(not line.touches(true, t - STAY_SLACK_S, t) for t in long_at),
        outside_f1=line.f1(OUTSIDE),
        hours_in_bed_while_outside=round(out_s / HOUR_S, 1),
    )
