"""A ward's or a resident's figures over a period. Drills are left out of all of them."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings
from django.db import connection
from django.db.models import Count, F, FloatField, Func, Q, QuerySet, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce
from django.utils import timezone

from devices.models import Sensor, Ward
from harweb.alerts import rules
from harweb.alerts.models import Alert
from harweb.alerts.states import Move, Outcome, State
from harweb.reports.layers import local_moment
from harweb.reports.models import Day
from harweb.reports.timeline import Cause
from pipeline.activities import is_fall
from pipeline.errors import InputError
from pipeline.methods import UNTRAINED
from pipeline.watching import FALLS, SHADOW
from recognition.models import Assignment, Deployment, ModelVersion, Resident, Stay

LONGEST_DAYS = 731
DETECTED = [rules.FALL.name, rules.BED_EXIT.name, rules.CHAIR_EXIT.name, rules.SITTING_UP.name]
CALLING = [rule.name for rule in rules.PLAN_RULES]
CONFIRMED = Q(outcome__in=[Outcome.REAL, Outcome.ASSISTED])


class Period(NamedTuple):
    first: date
    last: date

    @classmethod
    def of(cls, first: date | None = None, last: date | None = None, *, days: int = 30) -> "Period":
        last = last or timezone.localdate()
        first = first or last - timedelta(days - 1)
        if not 0 <= (last - first).days < LONGEST_DAYS:
            raise InputError("A period must end after it starts, and cover two years at most.")
        return cls(first, last)

    @property
    def bounds(self) -> tuple[datetime, datetime]:
        return local_moment(self.first), local_moment(self.last + timedelta(1))

    def months(self) -> list["Period"]:
        days = (self.first + timedelta(n) for n in range(1, (self.last - self.first).days + 1))
        starts = [self.first, *(day for day in days if day.day == 1)]
        ends = [*(start - timedelta(1) for start in starts[1:]), self.last]
        return list(map(Period, starts, ends))


@dataclass
class Shift:
    shift: str
    alerts: int
    unanswered: int
    median_s: float | None
    p90_s: float | None
    longest_s: float | None


@dataclass
class Falls:
    period: str
    falls: int
    unconfirmed: int
    resident_days: float
    per_1000_days: float | None


@dataclass
class Monitored:
    resident: int
    name: str
    staying_hours: float
    monitored_hours: float
    share: float | None
    main_gap: str


@dataclass
class Errors:
    model: str
    kind: str
    raised: int
    real: int
    false: int
    missed: int | None
    """Known only of falls, which staff record when no sensor did."""


@dataclass
class Report:
    first: date
    last: date
    responses: list[Shift]
    falls: list[Falls]
    """Each month, and then the whole period."""
    monitored: list[Monitored]
    models: list[Errors]


class Seconds(Func):
    """A moment in seconds since 1970. A year of alerts is slow to load as datetimes."""

    output_field = FloatField()
    template = "date_part('epoch', %(expressions)s)"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "(julianday(%(expressions)s) - 2440587.5) * 86400"
        return self.as_sql(compiler, connection, template=template)


def alerts_of(whose: Ward | Resident, period: Period) -> QuerySet[Alert]:
    start, end = period.bounds
    return whose.alerts.filter(occurred_at__gte=start, occurred_at__lt=end, drill=False).order_by()


def report(whose: Ward | Resident, period: Period, *, now: datetime) -> Report:
    if isinstance(whose, Ward):
        stays, days = Stay.objects.filter(room__ward=whose), Day.objects.in_wards([whose])
    else:
        stays, days = whose.stays.all(), whose.days.all()
    alerts = alerts_of(whose, period)
    falls = list(
        alerts.filter(kind=rules.FALL.name).annotate(
            reported=Count("events", filter=Q(events__move=Move.REPORT))
        )
    )
    missed = [fall for fall in falls if fall.reported]
    detected = alerts.exclude(pk__in=[fall.pk for fall in missed])
    return Report(
        *period,
        _responses(detected, period),
        _falls(list(falls), list(stays), period, now),
        _monitored(days.filter(date__range=period)),
        _errors(detected, list(missed)),
    )


def _responses(alerts: QuerySet[Alert], period: Period) -> list[Shift]:
    """Time each alert that called for someone, from being raised to being claimed or resolved."""
    # One that a later alert overtook was never anyone's to answer.
    calls = alerts.filter(kind__in=CALLING).exclude(state=State.LOGGED)
    calls = calls.exclude(state=State.RESOLVED, resolved_by=None, claimed_at=None)
    rows = calls.values_list(Seconds("raised_at"), Seconds(Coalesce("claimed_at", "resolved_at")))
    with connection.cursor() as cursor:
        # Straight from the cursor: the ORM would take longer over the rows than the database.
        cursor.execute(*rows.query.sql_with_params())
        raised_s, answered_s = np.array(cursor.fetchall(), float).reshape(-1, 2).round(3).T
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


def _falls(falls: list[Alert], stays: list[Stay], period: Period, now: datetime) -> list[Falls]:
    def count(name: str, part: Period) -> Falls:
        start, end = part.bounds
        spans = (min(s.ended_at or now, end, now) - max(s.started_at, start) for s in stays)
        days = sum(max(span / timedelta(1), 0) for span in spans)
        outcomes = Counter(fall.outcome for fall in falls if start <= fall.occurred_at < end)
        real = outcomes[Outcome.REAL] + outcomes[Outcome.ASSISTED]
        rate = round(1000 * real / days, 1) if days else None
        return Falls(name, real, outcomes[""], round(days, 1), rate)

    months = [count(f"{month.first:%b %Y}", month) for month in period.months()]
    return [*months, count("Whole period", period)]


def _monitored(days: QuerySet[Day]) -> list[Monitored]:
    gaps = {cause.value: Sum(Cast(KT(f"gap_hours__{cause}"), FloatField())) for cause in Cause}
    sums = days.values("resident", name=F("resident__name")).annotate(
        staying=Sum("staying_hours"), known=Sum("monitored_hours"), **gaps
    )
    rows = []
    for row in sums.order_by("name", "resident"):
        present = row["staying"] - (row[Cause.AWAY] or 0)
        hours, cause = max((row[cause] or 0, cause) for cause in Cause if cause != Cause.AWAY)
        rows.append(
            Monitored(
                row["resident"],
                row["name"],
                round(present, 1),
                round(row["known"], 1),
                round(row["known"] / present, 4) if present > 0.01 else None,
                cause.label if hours else "",
            )
        )
    return rows


def _errors(alerts: QuerySet[Alert], missed: list[Alert]) -> list[Errors]:
    counts: dict[tuple[int | None, str], list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for model_id, kind, *found in (
        alerts.filter(kind__in=DETECTED)
        .values_list("spell__model", "kind")
        .annotate(
            raised=Count("*"),
            real=Count("outcome", filter=CONFIRMED),
            false=Count("outcome", filter=Q(outcome=Outcome.FALSE)),
        )
    ):
        counts[model_id, kind][:3] = found
    names = {None: "Built-in rules, untrained", 0: "No sensor that sees falls"}
    for model_id in _fall_models(missed):
        counts[model_id, rules.FALL.name][3] += 1
    versions = ModelVersion.objects.filter(pk__in={pk for pk, _ in counts}).only("method")
    names |= {version.pk: str(version) for version in versions}
    rows = [
        Errors(
            names[pk],
            rules.RULES[kind].title,
            raised,
            real,
            false,
            lost if kind == rules.FALL.name else None,
        )
        for (pk, kind), (raised, real, false, lost) in counts.items()
    ]
    return sorted(rows, key=lambda row: (row.model, row.kind))


def _fall_models(missed: list[Alert]) -> list[int | None]:
    """Return the model that should have seen each fall: None if untrained, 0 if there was none."""
    rooms = {fall.room_id for fall in missed}
    ran = Deployment.objects.filter(room__in=rooms).exclude(slot=SHADOW).order_by("slot")
    deployments = list(ran.annotate(says=F("model__activities")))
    worn = list(
        Assignment.objects.filter(resident__in={f.resident_id for f in missed}).select_related(
            "sensor"
        )
    )
    fixed = list(Sensor.objects.filter(room__in=rooms))

    def during(row: Any, fall: Alert) -> bool:
        return bool(
            row.started_at <= fall.occurred_at
            and (not row.ended_at or fall.occurred_at < row.ended_at)
        )

    def model_of(fall: Alert) -> int | None:
        signals = {s.signal for s in fixed if s.room_id == fall.room_id}
        signals |= {
            a.sensor.signal for a in worn if a.resident_id == fall.resident_id and during(a, fall)
        }
        running = [
            d
            for d in deployments
            if d.room_id == fall.room_id and d.signal in signals and during(d, fall)
        ]
        if seeing := [d for d in running if d.slot == FALLS or any(map(is_fall, d.says))]:
            return seeing[-1].model_id
        # Like the alerts that they raise, untrained fall rules count under the room's model.
        watchful = {signal for signal in signals if FALLS in UNTRAINED.get(signal, {})}
        return next((d.model_id for d in running if d.signal in watchful), None) if watchful else 0

    return [model_of(fall) for fall in missed]
