"""Notice when a daily measure, such as time in bed, has left someone's own usual range."""

from collections.abc import Sequence
from statistics import quantiles
from typing import NamedTuple

import numpy as np

RECENT_DAYS = 5
DAYS_OUTSIDE = 4
FEWEST_USUAL_DAYS = 7
MOST_USUAL_DAYS = 28
# The smallest change that is worth a nurse's attention, in each measure's own unit.
WORTH_NOTICE = {"in_bed_hours": 1.5, "night_risings": 2.0, "active_minutes": 20.0}


class Usual(NamedTuple):
    low: float
    typical: float
    high: float


class LastingChange(NamedTuple):
    usual: Usual
    lately: float


def usual_of(days: Sequence[float]) -> Usual | None:
    """Return the range of eight in ten of the latest days, which are oldest first."""
    if len(days) < FEWEST_USUAL_DAYS:
        return None
    return Usual(*quantiles(days[-MOST_USUAL_DAYS:], n=10, method="inclusive")[::4])


def lasting_change(days: Sequence[float], least: float) -> LastingChange | None:
    """Return the change, if most recent days are out on one side, by ``least`` or more."""
    if (usual := usual_of(days[:-RECENT_DAYS])) is None:
        return None
    recent = np.array(days[-RECENT_DAYS:])
    lately = float(np.median(recent))
    outside = recent > usual.high if lately > usual.typical else recent < usual.low
    if outside.sum() >= DAYS_OUTSIDE and outside[-1] and abs(lately - usual.typical) >= least:
        return LastingChange(usual, lately)
    return None
