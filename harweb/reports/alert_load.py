"""How often each resident's alerts call staff at night, and which rules they find false."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, time, timedelta

import numpy as np
from django.db.models import BigIntegerField, Case, Count, Q, QuerySet, When
from django.db.models.functions import Cast
from django.utils import timezone

from harweb.alerts.models import Alert
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import HOURS, NIGHT
from harweb.alerts.states import Outcome, State
from harweb.core.spans import local_moment
from harweb.reports.period import Period
from harweb.reports.responses import CALLING, Seconds
from recognition.models import Stay

DUSK, DAWN = NIGHT
DAY_S = 24 * HOURS


@dataclass
class Load:
    resident: int
    name: str
    nights: float
    night_alerts: int
    a_night: float | None
    most_false_rule: str
    false_alarms: int
    """Of that rule, by day and night."""

    @property
    def rule_title(self) -> str:
        return str(RULES[self.most_false_rule].title)


@dataclass
class FalseAlarms:
    rule: str
    raised: int
    false: int
    mostly_resident: int | None
    mostly_name: str
    mostly_false: int

    @property
    def title(self) -> str:
        return str(RULES[self.rule].title)

    @property
    def share(self) -> float:
        return self.false / self.raised


def by_resident_and_rule(
    alerts: QuerySet[Alert], stays: list[Stay], period: Period, *, now: datetime
) -> tuple[list[Load], list[FalseAlarms]]:
    """Count the alerts that called for someone. Each list has the worst first."""
    calls = alerts.filter(kind__in=CALLING).exclude(state=State.LOGGED)
    night_s = (DAWN.hour - DUSK.hour) * HOURS % DAY_S
    groups = (
        calls.alias(after_dusk_s=(_wall_seconds(period) - DUSK.hour * HOURS) % DAY_S)
        .values_list("resident", "kind")
        .annotate(
            raised=Count("*"),
            at_night=Count("kind", filter=Q(after_dusk_s__lt=night_s)),
            false=Count("kind", filter=Q(outcome=Outcome.FALSE)),
        )
    )
    raised, at_night = Counter[str](), Counter[int]()
    of_resident, of_rule = (
        defaultdict[int, Counter[str]](Counter),
        defaultdict[str, Counter[int]](Counter),
    )
    for pk, kind, count, by_night, false in groups:
        raised[kind] += count
        at_night[pk] += by_night
        if false:
            of_resident[pk][kind] = of_rule[kind][pk] = false
    names = {stay.resident_id: stay.resident.name for stay in stays}
    loads = []
    for pk, nights in _nights(stays, period, now).items():
        rate = round(at_night[pk] / nights, 1) if nights >= 1 else None
        [worst] = of_resident[pk].most_common(1) or [("", 0)]
        loads.append(Load(pk, names[pk], round(nights, 1), at_night[pk], rate, *worst))
    rules = [
        FalseAlarms(kind, raised[kind], own.total(), pk, names.get(pk, ""), most)
        for kind, own in of_rule.items()
        for pk, most in own.most_common(1)
    ]
    loads.sort(key=lambda row: (-(row.a_night or 0), row.name))
    return loads, sorted(rules, key=lambda row: -row.false)


def _wall_seconds(period: Period) -> Case:
    """When an alert occurred, by the home's clock. SQLite's own conversion calls Python each row.

    Clocks change in the small hours, so a new offset is taken to hold from 02:00.
    """
    days = [period.first + timedelta(n) for n in range(-1, (period.last - period.first).days + 1)]
    offsets = [timezone.localtime(local_moment(day, time(12))).utcoffset() for day in days]
    offsets_s = [offset.total_seconds() if offset else 0 for offset in offsets]
    seconds = Cast(Seconds("occurred_at"), BigIntegerField())
    earlier = [
        When(occurred_at__lt=local_moment(day, time(2)), then=seconds + round(before))
        for day, before, after in zip(days[1:], offsets_s, offsets_s[1:], strict=False)
        if before != after
    ]
    return Case(*earlier, default=seconds + round(offsets_s[-1]), output_field=BigIntegerField())


def _nights(stays: list[Stay], period: Period, now: datetime) -> dict[int, float]:
    """Return how many nights each resident stayed, with part of a night as that part."""
    evenings = [
        period.first + timedelta(n) for n in range(-1, (period.last - period.first).days + 1)
    ]
    edges_s = [
        local_moment(day + timedelta(ahead), clock).timestamp()
        for day in evenings
        for ahead, clock in enumerate(NIGHT)
    ]
    passed = (np.arange(len(edges_s)) + 1) // 2
    (start, end), nights = period.bounds, defaultdict[int, float](float)
    for stay in stays:
        span = max(stay.monitored_from, start), min(stay.ended_at or now, end, now)
        if span[0] < span[1]:
            first, last = np.interp([moment.timestamp() for moment in span], edges_s, passed)
            nights[stay.resident_id] += float(last - first)
    return {pk: round(count, 3) for pk, count in nights.items()}
