"""How long alerts waited for someone, by shift."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from django.conf import settings
from django.db import connection
from django.db.models import F, FloatField, Func, QuerySet
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from harweb.alerts.models import Alert
from harweb.alerts.rules import PLAN_RULES
from harweb.alerts.rules.doubts import LOOK_IN
from harweb.alerts.states import State
from harweb.core.spans import local_moment
from harweb.reports.period import Period

CALLING = [rule.name for rule in (*PLAN_RULES, LOOK_IN) if not rule.is_round]


@dataclass
class Shift:
    shift: str
    alerts: int
    unanswered: int
    median_s: float | None
    p90_s: float | None
    longest_s: float | None


class Seconds(Func):
    """A moment in seconds since 1970. A year of alerts is slow to load as datetimes."""

    output_field = FloatField()
    template = "date_part('epoch', %(expressions)s)"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(julianday(%(expressions)s) - 2440587.5) * 86400"
        return self.as_sql(compiler, connection, template=template)


def _numbers(rows: QuerySet[Any, Any]) -> NDArray[np.float64]:
    """Django would convert each value by itself, which takes longer than the query."""
    with connection.cursor() as cursor:
        cursor.execute(*rows.query.sql_with_params())
        return np.array(cursor.fetchall(), float)


def by_shift(alerts: QuerySet[Alert], period: Period) -> list[Shift]:
    """Time each alert that called for someone, from being raised to being claimed or resolved."""
    # One that a later alert overtook was never anyone's to answer.
    calls = alerts.filter(kind__in=CALLING).exclude(state=State.LOGGED)
    calls = calls.exclude(state=State.RESOLVED, resolved_by=None, claimed_at=None)
    # Nor was one that joined an incident which someone had already claimed.
    calls = calls.exclude(incident__isnull=False, claimed_at=F("raised_at"))
    rows = calls.values_list(Seconds("raised_at"), Seconds(Coalesce("claimed_at", "resolved_at")))
    raised_s, answered_s = _numbers(rows).reshape(-1, 2).round(3).T
    clocks = sorted(settings.SHIFT_CHANGES)
    # Late data can raise an alert up to a month after the period in which it occurred.
    days = [period.first + timedelta(n) for n in range(-1, (period.last - period.first).days + 32)]
    changes_s = [local_moment(day, clock).timestamp() for day in days for clock in clocks]
    which = (np.searchsorted(changes_s, raised_s, "right") - 1) % len(clocks)
    shifts = []
    for index, clock in enumerate(clocks):
        waits_s = (answered_s - raised_s)[which == index]
        known = waits_s[~np.isnan(waits_s)]
        median, p90, most = (
            np.percentile(known, [50, 90, 100]).round(1).tolist() if len(known) else [None] * 3
        )
        name = f"{clock:%H:%M} to {clocks[(index + 1) % len(clocks)]:%H:%M}"
        shifts.append(Shift(name, len(waits_s), len(waits_s) - len(known), median, p90, most))
    return shifts
