"""One night in figures, from noon to noon, and whether it was unlike the resident's others.

Times are in seconds on any one clock. Time in bed is not sleep, and no sensor here knows of sleep.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import time
from typing import NamedTuple

import numpy as np

from pipeline import routine
from pipeline.activities import IN_BED, LYING, ON_BED, UNKNOWN

# A night has no figures unless they were seen for this share of the hours from dusk to dawn.
WELL_WATCHED = 0.8
CLOCK = (time(12), time(22), time(23), time(0), time(5), time(6), time(12))
"""The times of `Hours`. The first three are on the day before."""
# Outside the small hours, being up for longer than this is the evening or the morning.
UP_FOR_GOOD_S = 45 * 60
# A shorter time on the bed before or after the night is dressing.
LEAST_REST_S = 20 * 60
# Going back to the bathroom this soon is the same visit. A sensor that missed them leaving it
# has them there for hours, so only the start of a long visit counts.
SAME_VISIT_S, LONGEST_VISIT_S = 20 * 60, 10 * 60
# A shorter gap does not end a rest. It is not counted as rest either.
BRIEF_GAP_S = 120
LOOK_BACK_NIGHTS = 45
RESTING = frozenset({LYING, ON_BED})


class Stretch(NamedTuple):
    start: float
    end: float
    activity: str = ""


class Hours(NamedTuple):
    noon: float
    dusk: float
    bedtime: float
    midnight: float
    small_hours_end: float
    dawn: float
    next_noon: float


class Night(NamedTuple):
    """A figure that the sensors could not give is None."""

    to_bed: float | None = None
    up: float | None = None
    in_bed_hours: float | None = None
    longest_rest_hours: float | None = None
    restless_minutes: float | None = None
    risings: int | None = None
    bathroom_visits: int | None = None


def monitored_share(timeline: Sequence[Stretch], hours: Hours) -> float:
    seen = (own for own in timeline if own.activity != UNKNOWN)
    return _seconds(seen, hours.dusk, hours.dawn) / (hours.dawn - hours.dusk)


def describe(
    timeline: Sequence[Stretch],
    hours: Hours,
    *,
    sees_bed: bool,
    risings: Sequence[float] | None,
    bathroom: Sequence[Stretch] | None,
) -> Night:
    """Describe a night from its timeline, which may stop before noon.

    The night runs from going to bed to getting up, and always takes in midnight to 05:00.
    Bathroom visits are counted by the clock, since a home with no mat can only guess at the bed.
    """
    if monitored_share(timeline, hours) < WELL_WATCHED:
        return Night()
    beds = _main_rest(_runs(timeline, IN_BED), hours)
    start = min([hours.midnight, *(bed.start for bed in beds[:1])])
    end = max([hours.small_hours_end, *(bed.end for bed in beds[-1:])])
    visits = None if bathroom is None else _visits(bathroom, hours.bedtime, hours.dawn)
    if not sees_bed:
        return Night(bathroom_visits=visits)
    seen = [own for own in timeline if own.activity != UNKNOWN]
    in_bed = [own for own in seen if own.activity in IN_BED]
    resting = [own for own in in_bed if own.activity in RESTING]
    up = [own for own in seen if own.activity not in IN_BED]
    rests = (_seconds(resting, max(r.start, start), min(r.end, end)) for r in _runs(seen, RESTING))
    # If they come into sight in bed, or go out of sight there, nobody knows when it was.
    to_bed = beds and any(0 <= beds[0].start - own.end <= BRIEF_GAP_S for own in up)
    got_up = beds and any(0 <= own.start - beds[-1].end <= BRIEF_GAP_S for own in up)
    # The account may date the last rising a moment before the timeline does.
    last = end - BRIEF_GAP_S
    return Night(
        to_bed=beds[0].start if to_bed else None,
        up=beds[-1].end if got_up else None,
        in_bed_hours=_seconds(in_bed, start, end) / 3600,
        longest_rest_hours=max(rests, default=0) / 3600,
        restless_minutes=max(_seconds(seen, start, end) - _seconds(resting, start, end), 0) / 60,
        risings=None if risings is None else sum(start < at < last for at in risings),
        bathroom_visits=visits,
    )


def _seconds(stretches: Iterable[Stretch], start: float, end: float) -> float:
    return sum(max(min(own.end, end) - max(own.start, start), 0) for own in stretches)


def _runs(timeline: Iterable[Stretch], activities: frozenset[str]) -> list[Stretch]:
    """Return the times spent in ``activities``, with nothing else seen and no long gap."""
    runs: list[Stretch] = []
    goes_on = False
    for own in timeline:
        if own.activity not in activities:
            goes_on = goes_on and own.activity == UNKNOWN
            continue
        if goes_on and own.start - runs[-1].end <= BRIEF_GAP_S:
            own = own._replace(start=runs.pop().start)
        runs.append(own)
        goes_on = True
    return runs


def _main_rest(beds: Sequence[Stretch], hours: Hours) -> list[Stretch]:
    """Return the times in bed that make up the night, without the naps."""
    rests = [bed for bed in beds if bed.end - bed.start >= LEAST_REST_S]
    for first, last in ((hours.midnight, hours.small_hours_end), (hours.dusk, hours.dawn)):
        if core := [bed for bed in rests if bed.start < last and bed.end > first]:
            break
    else:
        return []
    for bed in reversed([bed for bed in rests if bed.start < core[0].start]):
        if core[0].start - bed.end < UP_FOR_GOOD_S:
            core.insert(0, bed)
    for bed in [bed for bed in rests if bed.start > core[-1].start]:
        if bed.start - core[-1].end < UP_FOR_GOOD_S:
            core.append(bed)
    return core


def _visits(bathroom: Sequence[Stretch], first: float, last: float) -> int:
    ends = [-np.inf, *(min(visit.end, visit.start + LONGEST_VISIT_S) for visit in bathroom)]
    return sum(
        first <= visit.start < last and visit.start - end > SAME_VISIT_S
        for visit, end in zip(bathroom, ends, strict=False)
    )


class Limit(NamedTuple):
    """A figure is unusual from ``least``, if it is also far enough above their own mean."""

    least: float
    above: float
    deviations: float
    """So many of their standard deviations are added to ``above``."""


class Unusual(NamedTuple):
    measure: str
    value: float
    usual: routine.Usual


LIMITS = {
    "bathroom_visits": Limit(3, 1.3, 0.8),
    "risings": Limit(3, 3, 3),
    "restless_minutes": Limit(0, 180, 4),
}
# With no sensor in the bathroom, risings are all that shows of the visits.
RISINGS_ALONE = Limit(3, 1.7, 1)
# Nights come in runs, so the last few have this share in what is expected.
LAST_FEW, THEIR_SHARE = 3, 0.25
Figures = Mapping[str, float | None]


def unusual(night: Figures, before: Sequence[Figures]) -> list[Unusual]:
    """Return what there was much more of than in the nights ``before``, which are oldest first."""
    limits = LIMITS | ({"risings": RISINGS_ALONE} if night["bathroom_visits"] is None else {})
    found = []
    for measure, limit in limits.items():
        known = [value for own in before if (value := own[measure]) is not None]
        known, value = known[-routine.MOST_USUAL_DAYS :], night[measure]
        if value is None or value < limit.least or not (usual := routine.usual_of(known)):
            continue
        mean = (1 - THEIR_SHARE) * np.mean(known) + THEIR_SHARE * np.mean(known[-LAST_FEW:])
        far = mean + limit.above + limit.deviations * np.std(known)
        if value >= far and value > round(usual.high):
            found.append(Unusual(measure, value, usual))
    return found
