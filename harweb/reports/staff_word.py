"""What overrules the sensors on a timeline: corrections, and falls that nobody has denied."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext as _

from harweb.alerts.models import Alert, Spell
from harweb.alerts.rules.falls import FALLS
from harweb.alerts.states import CONFIRMED, Outcome
from harweb.core.spans import Span, flatten
from pipeline.activities import DOWN
from pipeline.conditions import Kind
from recognition.models import Correction
from recognition.periods import during

# A correction is given to the second, and includes its last one.
LAST_SECOND = timedelta(seconds=1)


def corrections(
    resident_ids: Collection[int], start: datetime, end: datetime
) -> dict[int, list[Span]]:
    """Return what staff said each was doing. The newest word counts."""
    found = Correction.objects.filter(
        during(start, end), resident__in=resident_ids, source=Correction.Source.TIMELINE
    )
    layers, why = defaultdict(list), _("Corrected by staff")
    for resident_id, began_at, ended_at, activity in found.reverse().values_list(
        "resident", "started_at", "ended_at", "activity"
    ):
        layers[resident_id].append([Span(began_at, ended_at + LAST_SECOND, activity, why)])
    return {pk: flatten(layers[pk], start, end) for pk in resident_ids}


def times_down(
    resident_ids: Collection[int], start: datetime, end: datetime
) -> dict[int, list[Span]]:
    """Return when each was on the floor, which to a sensor looks like being in bed."""
    found = times_down_by_sensor(resident_ids, start, end)
    return {pk: [span for _sensor, span in own] for pk, own in found.items()}


def times_down_by_sensor(
    resident_ids: Collection[int], start: datetime, end: datetime
) -> dict[int, list[tuple[int | None, Span]]]:
    """The same, each with the sensor that saw the fall."""
    acted = Q(drill=True) & ~Q(outcome__in=CONFIRMED)
    denied = Alert.objects.filter(
        acted | Q(outcome=Outcome.FALSE), spell=OuterRef("pk"), kind__in=FALLS
    )
    found = Spell.objects.filter(
        during(start, end), ~Exists(denied), resident__in=resident_ids, kind=Kind.DOWN
    )
    spans: dict[int, list[tuple[int | None, Span]]] = {pk: [] for pk in resident_ids}
    why = _("From the fall until they were up")
    for resident_id, sensor_id, began_at, ended_at in found.values_list(
        "resident", "sensor", "started_at", "ended_at"
    ):
        spans[resident_id].append((sensor_id, Span(began_at, ended_at or end, DOWN, why)))
    return spans
