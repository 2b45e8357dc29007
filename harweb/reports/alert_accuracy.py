"""This home's own false and missed alerts, by model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from django.db.models import Count, F, Q, QuerySet

from devices.models import Sensor
from harweb.alerts.models import Alert
from harweb.alerts.rules import PLAN_RULES, RULES
from harweb.alerts.rules.falls import FALL
from harweb.alerts.states import CONFIRMED, Outcome
from pipeline.activities import is_fall
from pipeline.live.runner import FALLS, SHADOW
from pipeline.signals import SIGNALS
from recognition.models import Assignment, Deployment, ModelVersion

DETECTED = [rule.name for rule in PLAN_RULES if rule.scored]
# In place of a model's id.
BUILT_IN, NOTHING = None, 0


@dataclass
class Errors:
    model: str
    kind: str
    raised: int
    real: int
    false: int
    missed: int | None
    """Known only of falls, which staff record when no sensor did."""
    sensor: str = field(default="", compare=False)
    """What was watching, in a manager's words."""


def by_model(detected: QuerySet[Alert], missed: list[Alert]) -> list[Errors]:
    counts: dict[tuple[int | None, str], list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    groups = detected.filter(kind__in=DETECTED).values_list("spell__model", "kind")
    for model_id, kind, *found in groups.annotate(
        raised=Count("*"),
        real=Count("outcome", filter=Q(outcome__in=CONFIRMED)),
        false=Count("outcome", filter=Q(outcome=Outcome.FALSE)),
    ):
        counts[model_id, kind][:3] = found
    for model_id in _should_have_seen(missed):
        counts[model_id, FALL.name][3] += 1
    versions = ModelVersion.objects.filter(pk__in={pk for pk, _ in counts}).only("method", "signal")
    names = {BUILT_IN: "Built-in rules, untrained", NOTHING: "No sensor that sees falls"}
    names |= {version.pk: str(version) for version in versions}
    sensors = {BUILT_IN: "Sensors that need no teaching", NOTHING: names[NOTHING]}
    sensors |= {version.pk: str(SIGNALS[version.signal].title) for version in versions}
    rows = []
    for (pk, kind), (raised, real, false, lost) in counts.items():
        known_lost = lost if kind == FALL.name else None
        rows.append(
            Errors(names[pk], str(RULES[kind].title), raised, real, false, known_lost, sensors[pk])
        )
    return sorted(rows, key=lambda row: (row.model, row.kind))


def by_kind_of_sensor(models: list[Errors]) -> list[Errors]:
    """Add up the models of each kind of sensor, which managers need not tell apart."""
    sums: dict[tuple[str, str], Errors] = {}
    for row in models:
        if not (total := sums.get((row.kind, row.sensor))):
            sums[row.kind, row.sensor] = replace(row, model="")
            continue
        total.raised += row.raised
        total.real += row.real
        total.false += row.false
        if total.missed is not None:
            total.missed += row.missed or 0
    return [sums[key] for key in sorted(sums)]


def _should_have_seen(missed: list[Alert]) -> Iterator[int | None]:
    """Yield the model that was watching for each fall, in three queries however many."""
    rooms, residents = {fall.room_id for fall in missed}, {fall.resident_id for fall in missed}
    ran = Deployment.objects.filter(room__in=rooms).exclude(slot=SHADOW).order_by("-slot")
    deployments = list(ran.annotate(says=F("model__activities")))
    worn = list(Assignment.objects.filter(resident__in=residents).select_related("sensor"))
    fixed = list(Sensor.objects.filter(room__in=rooms))
    for fall in missed:
        theirs = [a.sensor for a in worn if a.resident_id == fall.resident_id and _held(a, fall)]
        signals = {s.signal for s in [*theirs, *(s for s in fixed if s.room_id == fall.room_id)]}
        there = (d for d in deployments if d.room_id == fall.room_id and d.signal in signals)
        running = [d for d in there if _held(d, fall)]
        if seeing := [d for d in running if d.slot == FALLS or any(map(is_fall, d.says))]:
            yield seeing[0].model_id
        elif watchful := {signal for signal in signals if FALLS in SIGNALS[signal].untrained}:
            # Like the alerts that they raise, untrained fall rules count under the room's model.
            yield next((d.model_id for d in running if d.signal in watchful), BUILT_IN)
        else:
            yield NOTHING


def _held(row: Assignment | Deployment, fall: Alert) -> bool:
    at = fall.occurred_at
    return row.started_at <= at and (row.ended_at is None or at < row.ended_at)
