"""When residents left the bed: the exits in their accounts, with what staff said of them."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, OuterRef

from devices.models import Commissioning
from harweb.alerts.incidents import SAME_EVENT
from harweb.alerts.models import Alert, Spell
from harweb.alerts.rules.exits import BED_EXIT
from harweb.alerts.states import Outcome
from harweb.core.spans import Span, flatten
from harweb.reports.staff_word import corrections, times_down
from pipeline.activities import IN_BED
from pipeline.conditions import Kind
from recognition.periods import during

IN, OUT = Kind.IN_BED.value, Kind.OUT_OF_BED.value


def risings(
    resident_ids: Collection[int], start: datetime, end: datetime
) -> dict[int, list[datetime]]:
    """Return each resident's, in the same number of queries however many they are."""
    before = start - SAME_EVENT
    denied = Alert.objects.filter(spell=OuterRef("pk"), kind=BED_EXIT.name, outcome=Outcome.FALSE)
    acted = Commissioning.covering(OuterRef("sensor"), OuterRef("started_at"))
    found = Spell.objects.filter(during(before, end), resident__in=resident_ids, kind__in=[IN, OUT])
    seen: dict[tuple[int, str], list[Span]] = defaultdict(list)
    for pk, resident_id, kind, began_at, ended_at in found.filter(
        ~Exists(denied), ~Exists(acted)
    ).values_list("pk", "resident", "kind", "started_at", "ended_at"):
        # The id keeps two exits apart when nobody saw them go back in between.
        seen[resident_id, kind].append(Span(began_at, ended_at or end, kind, str(pk)))
    said, down = corrections(resident_ids, before, end), times_down(resident_ids, before, end)

    def own(resident_id: int) -> list[datetime]:
        places = [
            Span(span.start, span.end, IN if span.activity in IN_BED else OUT)
            for span in said[resident_id]
        ]
        shown = flatten([places, seen[resident_id, OUT], seen[resident_id, IN]], before, end)
        return [
            moment
            for moment in _exits(shown, {span.start for span in seen[resident_id, OUT]})
            if moment >= start and not any(f.start < moment <= f.end for f in down[resident_id])
        ]

    return {resident_id: own(resident_id) for resident_id in resident_ids}


def _exits(shown: list[Span], sensed: set[datetime]) -> list[datetime]:
    moments = []
    for last, span in zip([None, *shown], shown, strict=False):
        came_from = last if last and last.end == span.start else None
        from_bed = came_from and came_from.activity == IN
        # Staff may say that they were up before the sensor saw it.
        said_up = came_from and came_from.activity == OUT and not came_from.why
        if span.activity == OUT and (from_bed or (span.start in sensed and not said_up)):
            moments.append(span.start)
    return moments
