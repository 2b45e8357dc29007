"""Which waiting batches to recognise next: the present first, and never much at once.

Cost is counted in a wearable's samples, of which a core recognises some 50,000 a second.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Case, F, IntegerField, Max, Min, Q, QuerySet, Sum, When
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce, Length

from devices import bulk
from devices.models import ReadingBatch
from devices.models.batches import DECISIONS
from harweb.monitoring import shares
from pipeline.signals import SIGNALS, STATE

# A round's queries cost as much as some 40 sensors do, however few it has.
SENSORS_AT_ONCE, LOOK_AHEAD_AT_ONCE = 400, 100
ROUND_COST = 10_000
# A sensor with more than this waiting has a backlog, which gets short turns after the others.
BACKLOG_COST = 2000
TURN_COST, TURN_BATCHES = 8000, 300
DECISION_COST, FRAME_COST = 50, 5
# Each of a device's decisions may be an episode, a spell and an alert of its own.
TURN_DECISIONS = 50
# Late samples are recognised again with minutes around them, so a turn keeps to one stretch.
LATE_STRETCH = timedelta(minutes=5)
PRESENT = timedelta(seconds=30)
# Taking over another worker's sensor means rebuilding its state, and loading its model.
LEFT_FOR, TAKEN_OVER_AT_ONCE = timedelta(seconds=2), 20
# A doubtful fall is told this long after its impact at most.
AFTER_A_JOLT = timedelta(seconds=15)

_EACH = Case(
    When(kind=DECISIONS, then=DECISION_COST),
    When(sensor__signal=STATE.name, then=DECISION_COST),
    When(layout="", then=1),
    default=FRAME_COST,
)
_COST = Coalesce("count", Length("times") / 8, output_field=IntegerField()) * _EACH
_LATE = Q(error="", last_at__lte=F("sensor__track__last_at"))
_IS_LATE = Case(When(_LATE, then=True), default=False)
_URGENT = (
    Q(kind=DECISIONS)
    | Q(sensor__signal__in=[name for name, own in SIGNALS.items() if not own.has_accelerometer])
    | Q(received_at__lte=F("sensor__jolt__at") + AFTER_A_JOLT)
)


class Waiting(NamedTuple):
    """One sensor's new batches, or its late ones."""

    sensor_id: int
    late: bool
    cost: int
    oldest_id: int
    urgent: int
    """They may hold a fall or a call."""
    is_own: int
    """Their gateway is in this worker's share."""
    newest_at: datetime
    looked_at: datetime | None

    @property
    def keeps_up(self) -> bool:
        return not self.late and self.cost <= BACKLOG_COST


@contextmanager
def scanning_by_index() -> Iterator[None]:
    """Keep PostgreSQL to plain index scans, which clear the entries of finished batches.

    Any other plan reads them all again each round, until a vacuum that may be days away. With
    so little to choose from, a prepared query need not be planned anew either.
    """
    if connection.vendor != "postgresql":
        # No transaction: on SQLite even one that only reads would hold up ingest.
        yield
        return
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.execute(
            "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; "
            "SET LOCAL plan_cache_mode = force_generic_plan"
        )
        yield


def pending() -> QuerySet[ReadingBatch]:
    return ReadingBatch.objects.filter(pending=True)


def _any(match: Q) -> Max:
    return Max(Case(When(match, then=1), default=0))


@bulk.Query
def _by_sensor(own_parts: RawSQL, left_since: datetime) -> QuerySet[ReadingBatch, Any]:
    rows, own = pending().alias(part=F("sensor__gateway") % shares.PARTS), Q(part__in=own_parts)
    rows = rows.filter(own | _URGENT | Q(received_at__lt=left_since))
    return rows.values_list("sensor", _IS_LATE).annotate(
        cost=Sum(_COST),
        first=Min("pk"),
        urgent=_any(_URGENT),
        is_own=_any(own),
        last=Max("last_at"),
        looked=Max("sensor__track__looked_at"),
    )


@scanning_by_index()
def waiting(*, now: datetime) -> list[Waiting]:
    """Return its share, and all that is urgent. With neither, it helps another worker."""
    rows = list(map(Waiting._make, _by_sensor.rows(shares.own_parts(), now - LEFT_FOR)))
    return [row for row in rows if row.is_own or row.urgent] or rows[:TAKEN_OVER_AT_ONCE]


def in_rounds(rows: Iterable[Waiting]) -> list[list[int]]:
    """Return the sensors that keep up, a round at a time and the longest waiting first."""
    rounds, cost = list[list[int]](), 0
    for row in sorted((row for row in rows if row.keeps_up), key=attrgetter("oldest_id")):
        if not rounds or len(rounds[-1]) == SENSORS_AT_ONCE or cost + row.cost > ROUND_COST:
            rounds.append([])
            cost = 0
        rounds[-1].append(row.sensor_id)
        cost += row.cost
    return rounds


def behind(rows: list[Waiting]) -> list[Waiting]:
    """Return the backlogs and the late batches, the quickest to be done with first."""
    return sorted((row for row in rows if not row.keeps_up), key=attrgetter("cost"))


def with_news(rows: list[Waiting], *, now: datetime) -> list[int]:
    """Return the sensors whose present may hold a fall, and waits unsearched behind a backlog."""
    found = (row for row in rows if row.urgent and not row.late and not row.keeps_up)
    since = now - PRESENT
    return [row.sensor_id for row in found if row.newest_at > max(since, row.looked_at or since)]


_new = bulk.Query(lambda ids, _: new().filter(sensor__in=ids))


def new_batches(sensor_ids: list[int]) -> list[ReadingBatch]:
    return sorted(_new.models(sensor_ids), key=attrgetter("first_at", "id"))


def newest_batches(sensor_ids: list[int], *, now: datetime) -> QuerySet[ReadingBatch]:
    looked_at = "sensor__track__looked_at"
    unseen = Q(**{looked_at: None}) | Q(last_at__gt=F(looked_at))
    own = new().filter(unseen, sensor__in=bulk.ids(sensor_ids), error="", last_at__gt=now - PRESENT)
    return own.order_by("first_at", "pk")


def one_turn(sensor_id: int, *, late: bool) -> list[ReadingBatch]:
    """Return the next few of a sensor's batches that are behind."""
    own = _lane(late=late).filter(sensor=sensor_id)
    own = own.order_by(*["received_at"] * late, "first_at", "pk")
    rows = list(own.values_list("pk", "first_at", "kind", _COST)[:TURN_BATCHES])
    taken, cost = list[int](), 0
    for pk, first_at, kind, own_cost in rows:
        most = TURN_DECISIONS * DECISION_COST if kind == DECISIONS else TURN_COST
        far = late and abs(first_at - rows[0][1]) > LATE_STRETCH
        if taken and (far or cost + own_cost > most):
            break
        taken.append(pk)
        cost += own_cost
    return list(ReadingBatch.objects.filter(pk__in=taken).order_by("first_at", "pk"))


def most_samples(kind: str, *, frames: bool, states: bool) -> int:
    """Return how many samples to store in one row, so that no row outlasts a turn."""
    if states or kind == DECISIONS:
        return TURN_DECISIONS
    return TURN_COST // (FRAME_COST if frames else 1) // 2


def new() -> QuerySet[ReadingBatch]:
    return _lane(late=False)


def _lane(*, late: bool) -> QuerySet[ReadingBatch]:
    return pending().alias(late=_IS_LATE).filter(late=late)
