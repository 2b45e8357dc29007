"""The unresolved alerts of some wards, by incident."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from harweb.alerts.incidents import lead_order
from harweb.alerts.models import Alert
from harweb.alerts.rules import RULES
from harweb.alerts.states import UNRESOLVED, State
from harweb.alerts.urgency import urgency
from pipeline.conditions import Kind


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
    is_up: bool
    """Among emergencies, someone on the floor comes before a call."""


@cache
def _rank(kind: str, priority: str, state: str, is_over: bool) -> Rank:
    sounds = state == State.OPEN and RULES[kind].calls(over=is_over)
    return Rank(not sounds, urgency(kind, priority), RULES[kind].spell != Kind.DOWN)


def unresolved(wards: RawSQL) -> QuerySet[Alert]:
    return Alert.objects.filter(ward__in=wards, state__in=UNRESOLVED).order_by()


_rows = bulk.Query(lambda wards, _: unresolved(wards).values_list(*Row._fields))


def leads_in(ward_ids: Sequence[int]) -> list[Row]:
    return [steps[0] for steps in incidents(map(Row._make, _rows.rows(ward_ids)))]


def incidents(rows: Iterable[Row]) -> list[list[Row]]:
    """Return the alerts of each incident, first the one that leads it."""
    by_incident = defaultdict(list)
    for row in rows:
        by_incident[row.incident or row.pk].append(row)
    return [own if len(own) == 1 else sorted(own, key=lead_order) for own in by_incident.values()]
