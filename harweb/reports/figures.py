"""A ward's or a resident's figures over a period. Drills are left out of all of them."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.db.models import Count, F, FloatField, Q, QuerySet, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from devices.models import Ward
from harweb.alerts.models import Alert
from harweb.alerts.rules.falls import FALL
from harweb.alerts.states import Move, Outcome
from harweb.reports.mistakes import Errors, by_model
from harweb.reports.models import Day
from harweb.reports.period import Period
from harweb.reports.responses import Shift, by_shift
from harweb.reports.timeline import Cause
from recognition.models import Resident, Stay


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
class Report:
    first: date
    last: date
    responses: list[Shift]
    falls: list[Falls]
    """Each month, and then the whole period."""
    monitored: list[Monitored]
    models: list[Errors]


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
        alerts.filter(kind=FALL.name).annotate(
            reported=Count("events", filter=Q(events__move=Move.REPORT))
        )
    )
    missed = [fall for fall in falls if fall.reported]
    detected = alerts.exclude(pk__in=[fall.pk for fall in missed])
    return Report(
        *period,
        by_shift(detected, period),
        _falls(list(falls), list(stays), period, now),
        _monitored(days.filter(date__range=period)),
        by_model(detected, list(missed)),
    )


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
