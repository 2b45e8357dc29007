"""A ward's or a resident's figures over a period. Each counts in the ward where it happened."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.db.models import Count, Q, QuerySet

from devices.models import Ward
from harweb.alerts.models import Alert
from harweb.alerts.rules.falls import FALL
from harweb.alerts.states import Move, Outcome
from harweb.reports.alert_accuracy import Errors, by_model
from harweb.reports.period import Period
from harweb.reports.responses import Shift, by_shift
from harweb.reports.time_monitored import Monitored, by_resident
from recognition.models import Resident, Stay


@dataclass
class Falls:
    period: str
    falls: int
    unconfirmed: int
    resident_days: float
    per_1000_days: float | None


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
    alerts = Alert.objects.for_reports().filter(occurred_at__gte=start, occurred_at__lt=end)
    own = alerts.happened_in(whose) if isinstance(whose, Ward) else alerts.filter(resident=whose)
    return own.order_by()


def report(whose: Ward | Resident, period: Period, *, now: datetime) -> Report:
    stays = Stay.objects.filter(room__ward=whose) if isinstance(whose, Ward) else whose.stays.all()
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
        by_resident(whose, period),
        by_model(detected, list(missed)),
    )


def _falls(falls: list[Alert], stays: list[Stay], period: Period, now: datetime) -> list[Falls]:
    def count(name: str, part: Period) -> Falls:
        start, end = part.bounds
        spans = (min(s.ended_at or now, end, now) - max(s.monitored_from, start) for s in stays)
        days = sum(max(span / timedelta(1), 0) for span in spans)
        outcomes = Counter(fall.outcome for fall in falls if start <= fall.occurred_at < end)
        real = outcomes[Outcome.REAL] + outcomes[Outcome.ASSISTED]
        rate = round(1000 * real / days, 1) if days else None
        return Falls(name, real, outcomes[""], round(days, 1), rate)

    months = [count(f"{month.first:%b %Y}", month) for month in period.months()]
    return [*months, count("Whole period", period)]
