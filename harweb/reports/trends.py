"""Each measure over time, held against the resident's own usual range."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from devices.models import Ward
from harweb.alerts.rules import RULES
from harweb.alerts.states import CONFIRMED, Outcome
from harweb.core import words
from harweb.reports.measures import MEASURES, Measure
from harweb.reports.models import Day, Mobility, Night
from harweb.reports.models.days import WELL_WATCHED
from harweb.reports.period import Period
from pipeline import routine
from recognition.models import Resident, Stay

LONGEST_DAYS = 366
WEEK, FEWEST_IN_A_WEEK = 7, 3
# The usual range is sought this far back from the week, so it outlasts a stay in hospital.
LOOK_BACK_DAYS = 45

Values = dict[date, float]


@dataclass
class Trend:
    """One measure of one resident. Its week is the last seven days up to ``last``."""

    measure: Measure
    values: Values
    """Oldest first."""
    last: date

    @cached_property
    def _week_begins(self) -> date:
        return self.last - timedelta(WEEK - 1)

    @cached_property
    def usual(self) -> routine.Usual | None:
        since, until = self._week_begins - timedelta(LOOK_BACK_DAYS), self._week_begins
        return routine.usual_of([v for day, v in self.values.items() if since <= day < until])

    @cached_property
    def lately(self) -> float | None:
        week = [value for day, value in self.values.items() if day >= self._week_begins]
        return median(week) if len(week) >= FEWEST_IN_A_WEEK else None

    @property
    def is_judged(self) -> bool:
        return self.usual is not None and self.lately is not None

    @cached_property
    def change(self) -> float:
        """How far the week is from usual, in widths of the usual range. 0 is no change."""
        usual, lately, measure = self.usual, self.lately, self.measure
        if usual is None or lately is None or usual.low <= lately <= usual.high:
            return 0
        least = max(measure.least, measure.least_share * usual.typical)
        moved = lately - usual.typical
        return moved / max(least, usual.high - usual.low) if abs(moved) >= least else 0

    @property
    def lately_words(self) -> str:
        return "" if self.lately is None else self.measure.show(self.lately)

    @property
    def usual_words(self) -> str:
        usual, show = self.usual, self.measure.show
        return words.between(show(usual.low), show(usual.high)) if usual else ""

    @property
    def change_words(self) -> str:
        if self.measure.field.endswith("_at"):
            return _("Later") if self.change > 0 else _("Earlier")
        return _("Higher") if self.change > 0 else _("Lower")


def trends(resident_ids: Collection[int], period: Period) -> dict[int, list[Trend]]:
    """Return the measures that each has in a period, in three queries."""
    # Today's figures are not finished.
    last = min(period.last, timezone.localdate() - timedelta(1))
    since = min(period.first, last - timedelta(WEEK - 1 + LOOK_BACK_DAYS))
    theirs = {"resident__in": resident_ids, "date__range": (since, period.last)}
    found: dict[tuple[int, str], Values] = defaultdict(dict)
    for rows in (
        Night.objects.filter(summed_at__gte=F("ended_at"), **theirs),
        Mobility.objects.filter(**theirs),
        Day.objects.filter(monitored_hours__gte=F("unplaced_hours") + 24 * WELL_WATCHED, **theirs),
    ):
        own = [measure for measure in MEASURES if measure.table is rows.model]
        for pk, day, *values in rows.values_list("resident", "date", *(m.field for m in own)):
            for measure, value in zip(own, values, strict=True):
                if value is not None:
                    found[pk, measure.name][day] = _number(value, day)
    return {
        pk: [
            Trend(measure, values, max(last, *values) if measure.table is Night else last)
            for measure in MEASURES
            if (values := found.get((pk, measure.name))) and max(values) >= period.first
        ]
        for pk in resident_ids
    }


def _number(value: Any, day: date) -> float:
    if not isinstance(value, datetime):
        return float(value)
    wall = timezone.localtime(value)
    return 24 * (wall.date() - day).days + wall.hour + wall.minute / 60


def table(own: list[Trend], period: Period) -> tuple[list[str], Iterator[list[Any]]]:
    """Return a CSV file's head, and a row for every day. No figure is an empty cell."""
    values = {trend.measure.name: trend.values for trend in own}

    def cell(measure: Measure, day: date) -> Any:
        if (value := values.get(measure.name, {}).get(day)) is None:
            return None
        if measure.field.endswith("_at"):
            return measure.show(value)
        return round(value) if value.is_integer() else round(value, 2)

    rows = ([day, *(cell(measure, day) for measure in MEASURES)] for day in period.dates())
    return ["date", *(measure.name for measure in MEASURES)], rows


def summary(resident: Resident, period: Period) -> list[tuple[Trend, int, str]]:
    """Return each measure, how many days of a period have a figure, and their median in words."""
    return [
        (trend, len(own), trend.measure.show(median(own)))
        for trend in trends([resident.pk], period)[resident.pk]
        for own in [[value for day, value in trend.values.items() if day >= period.first]]
    ]


class Mark(NamedTuple):
    """Something that happened, to hold the figures against."""

    at: datetime
    kind: str
    title: str
    text: str = ""
    alert_id: int | None = None


def marks(resident: Resident, period: Period) -> list[Mark]:
    """Return falls, notes and changes of the care plan, newest first."""
    within = period.bounds
    falls = resident.alerts.for_reports().falls().filter(occurred_at__range=within)
    notes = resident.notes.filter(at__range=within, correction=None, with_check__voided_at=None)
    found = [
        Mark(at, "fall", _("Fall") if outcome in CONFIRMED else _("Fall, not confirmed"), "", pk)
        for pk, at, outcome in falls.values_list("pk", "occurred_at", "outcome")
        if outcome != Outcome.FALSE
    ]
    note, changed = _("Note"), _("Care plan changed")
    found += [Mark(at, "note", note, text) for at, text in notes.values_list("at", "text")]
    for at, names in resident.plan_changes.filter(at__range=within).values_list("at", "rules"):
        titles = (str(RULES[name].title) for name in names if name in RULES)
        found.append(Mark(at, "plan", changed, ", ".join(titles)))
    return sorted(found, key=lambda mark: mark.at, reverse=True)


class Changed(NamedTuple):
    stay: Stay
    changes: list[Trend]
    """The largest first."""
    judged: int
    """How many measures had enough figures to tell."""
    lost: list[Measure]
    """Those that had a usual range, and have too few figures this week."""


def who_has_changed(ward: Ward) -> list[Changed]:
    """Return everyone in a ward, the most changed first. Those who can't be judged come next."""
    stays = Stay.objects.filter(room__ward=ward, ended_at=None).select_related("resident", "room")
    found = trends([stay.resident_id for stay in stays], Period.of(days=WEEK + LOOK_BACK_DAYS))
    rows = [
        Changed(
            stay,
            sorted((t for t in own if t.change), key=lambda trend: -abs(trend.change)),
            sum(trend.is_judged for trend in own),
            [trend.measure for trend in own if trend.usual and not trend.is_judged],
        )
        for stay in stays
        for own in [found[stay.resident_id]]
    ]

    def order(row: Changed) -> tuple[object, ...]:
        size = sum(abs(trend.change) for trend in row.changes)
        return -size, bool(row.judged), not row.lost, words.naturally(row.stay.room.name)

    return sorted(rows, key=order)
