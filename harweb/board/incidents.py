"""The unresolved alerts of some wards, by incident."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django.db.models import QuerySet

from harweb.alerts.incidents import lead_order
from harweb.alerts.models import Alert
from harweb.alerts.rules import RULES
from harweb.alerts.states import UNRESOLVED, State
from harweb.alerts.urgency import urgency


class Row(NamedTuple):
    """As much of an alert as it takes to put thousands in order."""

    pk: int
    ward: int
    incident: int | None
    kind: str
    priority: str
    state: str
    occurred_at: datetime
    cause_ended_at: datetime | None

    @property
    def rank(self) -> "Rank":
        return _rank(self.kind, self.priority, self.state, bool(self.cause_ended_at))


class Rank(NamedTuple):
    is_silent: bool
    urgency: int


@cache
def _rank(kind: str, priority: str, state: str, is_over: bool) -> Rank:
    sounds = state == State.OPEN and RULES[kind].calls(over=is_over)
    return Rank(not sounds, urgency(kind, priority))


def unresolved(ward_ids: Sequence[int], *more: Any) -> QuerySet[Alert, tuple[Any, ...]]:
    """Return the values of a `Row`, and ``more`` after them."""
    found = Alert.objects.in_wards(ward_ids).filter(state__in=UNRESOLVED)
    return found.order_by().values_list(*Row._fields, *more)


def incidents(rows: Iterable[Row]) -> dict[Row, list[Row]]:
    """Return the alerts of each incident, under the one that leads it."""
    by_incident = defaultdict(list)
    for row in rows:
        by_incident[row.incident or row.pk].append(row)
    return {_lead(own): own for own in by_incident.values()}


def _lead(rows: list[Row]) -> Row:
    if len(rows) == 1:
        return rows[0]
    return min(rows, key=lead_order)
