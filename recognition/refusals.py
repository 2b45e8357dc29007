"""Collect nothing from a resident who said no."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from devices import bulk
from devices.clock import EPOCH
from devices.models import ReadingBatch
from devices.readings import MAX_AGE
from pipeline.rooms.states import PERSONAL
from recognition.models import Agreement, Assignment, Stay
from recognition.periods import lasting_past


def personal() -> QuerySet[Assignment]:
    """Match mats and buttons that are someone's own. A room-mate's refusal does not stop them."""
    return Assignment.objects.filter(ended_at=None, sensor__kind__in=PERSONAL)


@bulk.Query
def _refusals(_: object, since: datetime) -> QuerySet[Agreement, Any]:
    found = Agreement.objects.filter(lasting_past(since), monitoring=False).order_by()
    return found.values_list("resident", "started_at", "ended_at")


def permitted(batches: list[ReadingBatch], *, now: datetime) -> list[ReadingBatch]:
    """Leave out the batches that touch a time of refusal. With no refusal it is one query."""
    refusals = defaultdict(list)
    for resident_id, start, end in _refusals.rows(at=now - MAX_AGE) if batches else ():
        # While a refusal stands, even late data from before it is not collected.
        refusals[resident_id].append((start if end else EPOCH, end))
    if not refusals:
        return batches
    lasting = lasting_past(now - MAX_AGE)
    theirs, times = lasting & Q(resident__in=list(refusals)), ("started_at", "ended_at")
    worn = Assignment.objects.filter(theirs).values_list("sensor", "resident", *times)
    there = Stay.objects.filter(theirs).values_list("room__sensors", "resident", *times)
    spared = set(personal().values_list("sensor", flat=True))
    fixed = [row for row in there if row[0] not in spared]
    closed = defaultdict(list)
    for sensor_id, resident_id, came, left in (*worn, *fixed):
        for start, end in refusals[resident_id]:
            since, until = max(start, came), min(filter(None, (end, left)), default=None)
            if until is None or since < until:
                closed[sensor_id].append((since, until))
    return [
        batch
        for batch in batches
        if not any(
            since <= batch.last_at and (until is None or batch.first_at < until)
            for since, until in closed.get(batch.sensor_id, ())
        )
    ]
