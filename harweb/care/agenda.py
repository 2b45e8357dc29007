"""What is due for each resident at one moment, in the same number of queries however many."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Max, OuterRef, Q, QuerySet, Subquery

from harweb.alerts.models import CarePlan, Pause, Spell
from harweb.alerts.presets import Settings
from harweb.alerts.rules import rounds
from harweb.alerts.rules.base import LOW, MINUTES, OFF, Priority, Reason, Rule, Setting, due_at
from harweb.alerts.rules.watching import NOT_REPOSITIONED, UNMONITORED
from harweb.alerts.states import Outcome
from harweb.care.models import Check, ObservationSeries, Task
from harweb.care.timing import Due, next_by_interval, next_by_list
from pipeline.conditions import Kind
from recognition.models import Agreement, Stay
from recognition.periods import holding_at

RULES_OF = {
    Task.CHECK: (rounds.CHECK, rounds.CHECK_UNMONITORED),
    Task.REPOSITIONING: (rounds.REPOSITIONING,),
    Task.OBSERVATION: (rounds.OBSERVATION,),
}
OBSERVING = Setting(LOW, 30 * MINUTES)
# The last observation of a series stays overdue for a shift.
SERIES_LINGERS = timedelta(hours=8)


@dataclass
class Agenda:
    stay: Stay
    plan: Settings
    moment: datetime
    planned_at: datetime | None = None
    away_until: datetime | None = None
    unmonitored_since: datetime | None = None
    unturned_since: datetime | None = None
    last: dict[str, Check] = field(default_factory=dict)
    """The latest check that counts for each task."""
    series: list[ObservationSeries] = field(default_factory=list)

    @property
    def is_away(self) -> bool:
        return bool(self.away_until and self.away_until > self.moment)

    @property
    def observed_until(self) -> datetime | None:
        return max((one.ends_at for one in self.series if one.ends_at > self.moment), default=None)

    @property
    def tasks(self) -> list[Task]:
        """Those that staff have reason to record for them."""
        turns = self._is_on(rounds.REPOSITIONING) or self._is_on(NOT_REPOSITIONED)
        return [Task.CHECK, *[Task.REPOSITIONING] * turns, *[Task.OBSERVATION] * bool(self.series)]

    def last_at(self, task: str) -> datetime | None:
        return self.last[task].at if task in self.last else None

    def due(self, task: str, after: datetime | None = None) -> Due | None:
        """Return the next round: after the last check, or after a round that was missed."""
        if self.is_away:
            return None
        since = max(filter(None, [self.last_at(task), after]), default=None)
        found = self._observations(since) if task == Task.OBSERVATION else self._plan(task, since)
        return min(found, key=lambda due: due.at, default=None)

    def listed(self) -> dict[Task, Due]:
        """Return each task's next round, or the moment when a sensor would raise the matter."""
        dues = {task: due for task in Task if (due := self.due(task))}
        rule, setting = NOT_REPOSITIONED, self.plan[NOT_REPOSITIONED.name]
        if self.unturned_since and (at := due_at(rule, setting, self.unturned_since, [])):
            planned = dues.get(Task.REPOSITIONING)
            if not self.is_away and not (planned and planned.at <= at):
                dues[Task.REPOSITIONING] = Due(at, rule, setting)
        return dues

    @property
    def _here_since(self) -> datetime:
        return max(filter(None, [self.stay.monitored_from, self.away_until]))

    def _is_on(self, rule: Rule) -> bool:
        return self.plan[rule.name].priority != OFF

    def _plan(self, task: str, since: datetime | None) -> Iterator[Due]:
        not_before = max(filter(None, [self._here_since, self.planned_at]))
        for rule in filter(self._is_on, RULES_OF[Task(task)]):
            setting, last = self.plan[rule.name], since
            if rule is rounds.CHECK_UNMONITORED:
                if not self.unmonitored_since:
                    continue
                last = max(filter(None, [since, self.unmonitored_since]))
            yield Due(next_by_interval(setting, last, not_before), rule, setting)

    def _observations(self, since: datetime | None) -> Iterator[Due]:
        for series in self.series:
            if at := next_by_list(series.times, since, self._here_since):
                yield Due(at, rounds.OBSERVATION, OBSERVING)


def running_series(moment: datetime) -> QuerySet[ObservationSeries]:
    """A fall that turns out to be false, or is voided, takes its observations with it."""
    running = Q(stopped_at=None) | Q(stopped_at__gt=moment)
    return ObservationSeries.objects.filter(
        running, started_at__lte=moment, ends_at__gt=moment - SERIES_LINGERS
    ).exclude(record__alert__outcome=Outcome.FALSE)


def with_rounds(moment: datetime) -> QuerySet[Stay]:
    """Return the present stays of those for whom something may fall due."""
    asks, on = Q(pk=None), [priority.value for priority in Priority if priority != OFF]
    for rule in (*RULES_OF[Task.CHECK], *RULES_OF[Task.REPOSITIONING]):
        asks |= Q(**{f"rules__{rule.name}__priority__in": on})
    planned = Q(resident__in=CarePlan.objects.filter(asks).values("pk"))
    observed = Q(resident__in=running_series(moment).values("resident"))
    return Stay.objects.filter(planned | observed, ended_at=None)


def agendas(stays: QuerySet[Stay], moment: datetime) -> dict[int, Agenda]:
    """Return, by resident, the agenda of each stay as it stood at ``moment``."""
    made = Check.objects.filter(resident=OuterRef("resident"), at__lte=moment, voided_at=None)
    newest = made.order_by("-at").values("pk")
    latest = {
        f"last_{task}": Subquery((newest if task == Task.CHECK else newest.filter(task=task))[:1])
        for task in Task
    }
    found = list(stays.select_related("resident", "room").annotate(**latest))
    if not found:
        return {}
    checks = Check.objects.select_related("by").in_bulk(
        {getattr(stay, name) or 0 for stay in found for name in latest}
    )
    plans, result = CarePlan.of_each(stay.resident_id for stay in found), {}
    for stay in found:
        plan = plans[stay.resident_id]
        result[stay.resident_id] = agenda = Agenda(stay, plan.settings, moment)
        agenda.planned_at = plan.saved_at if plan.saved_at and plan.saved_at <= moment else None
        agenda.last = {t: checks[pk] for t in Task if (pk := getattr(stay, f"last_{t}"))}
    _add_circumstances(result, moment)
    return result


def _add_circumstances(of: dict[int, Agenda], moment: datetime) -> None:
    away = Pause.objects.filter(resident__in=of, reason=Reason.AWAY, started_at__lte=moment)
    for pk, until in away.order_by().values_list("resident").annotate(until=Max("ends_at")):
        of[pk].away_until = until
    theirs = Spell.objects.filter(
        resident__in=of, kind__in=[UNMONITORED, Kind.UNTURNED], started_at__lte=moment
    )
    # Asked apart, each half uses an index. Together they would read all of their spells.
    for half in (theirs.filter(ended_at=None), theirs.filter(ended_at__gt=moment)):
        for pk, kind, since in half.values_list("resident", "kind", "started_at"):
            if kind == UNMONITORED:
                of[pk].unmonitored_since = since
            else:
                of[pk].unturned_since = since
    # Someone who has refused the sensors has no spells, and is the least monitored of all.
    refused = Agreement.objects.filter(holding_at(moment), resident__in=of, monitoring=False)
    for pk, since in refused.values_list("resident", "started_at"):
        of[pk].unmonitored_since = since
    for series in running_series(moment).filter(resident__in=of):
        of[series.resident_id].series.append(series)
