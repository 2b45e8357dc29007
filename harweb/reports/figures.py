"""A ward's or a resident's figures over a period. Each counts in the ward where it happened."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Exists, OuterRef, QuerySet

from devices.models import Ward
from harweb.alerts.models import Alert, AlertEvent
from harweb.alerts.models.alerts import AlertQuerySet
from harweb.alerts.states import CONFIRMED, Move, Outcome
from harweb.reports.alert_accuracy import Errors, by_kind_of_sensor, by_model
from harweb.reports.alert_load import FalseAlarms, Load, by_resident_and_rule
from harweb.reports.fall_patterns import Patterns, patterns
from harweb.reports.period import Period
from harweb.reports.responses import Shift, by_shift
from harweb.reports.rounds_done import RoundsDone, by_task
from harweb.reports.time_monitored import Monitored, by_resident
from recognition.models import Resident, Stay


@dataclass
class Falls:
    period: str
    falls: int
    unconfirmed: int
    resident_days: float
    per_1000_days: float | None


def alerts_of(whose: Ward | Resident, period: Period) -> AlertQuerySet:
    start, end = period.bounds
    alerts = Alert.objects.for_reports().filter(occurred_at__gte=start, occurred_at__lt=end)
    own = alerts.happened_in(whose) if isinstance(whose, Ward) else alerts.filter(resident=whose)
    return own.order_by()


@dataclass
class Report:
    """Each figure is worked out when it is first asked for."""

    whose: Ward | Resident
    period: Period
    now: datetime

    @cached_property
    def falls(self) -> list[Falls]:
        """Each month, and then the whole period."""
        return _falls(self._every_fall, self._stays, self.period, self.now)

    @cached_property
    def fall_patterns(self) -> Patterns:
        return patterns([f for f in self._every_fall if f.outcome in CONFIRMED], now=self.now)

    @cached_property
    def rounds(self) -> list[RoundsDone]:
        return by_task(self.whose, self.period)

    @cached_property
    def responses(self) -> list[Shift]:
        return by_shift(self._detected, self.period)

    @property
    def night_alerts(self) -> list[Load]:
        return self._load[0]

    @property
    def false_alarms(self) -> list[FalseAlarms]:
        return self._load[1]

    @cached_property
    def monitored(self) -> list[Monitored]:
        return by_resident(self.whose, self.period)

    @property
    def least_monitored(self) -> list[Monitored]:
        return sorted(self.monitored, key=lambda row: (row.share is None, row.share))

    @property
    def share_monitored(self) -> float | None:
        staying = sum(row.staying_hours for row in self.monitored)
        return sum(row.monitored_hours for row in self.monitored) / staying if staying else None

    @cached_property
    def models(self) -> list[Errors]:
        return by_model(self._detected, self._missed)

    @cached_property
    def by_sensor(self) -> list[Errors]:
        return by_kind_of_sensor(self.models)

    @cached_property
    def _stays(self) -> list[Stay]:
        whose = self.whose
        own = (
            Stay.objects.filter(room__ward=whose) if isinstance(whose, Ward) else whose.stays.all()
        )
        return list(own.select_related("resident"))

    @cached_property
    def _falls_raised(self) -> QuerySet[Alert]:
        return alerts_of(self.whose, self.period).falls()

    @cached_property
    def _every_fall(self) -> list[Alert]:
        return list(self._falls_raised.select_related("resident", "spell", "fall_record"))

    @cached_property
    def _missed(self) -> list[Alert]:
        reported = AlertEvent.objects.filter(alert=OuterRef("pk"), move=Move.REPORT)
        return list(self._falls_raised.filter(Exists(reported)))

    @property
    def _detected(self) -> QuerySet[Alert]:
        return alerts_of(self.whose, self.period).exclude(pk__in=[f.pk for f in self._missed])

    @cached_property
    def _load(self) -> tuple[list[Load], list[FalseAlarms]]:
        return by_resident_and_rule(self._detected, self._stays, self.period, now=self.now)


def report(whose: Ward | Resident, period: Period, *, now: datetime) -> Report:
    return Report(whose, period, now)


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
