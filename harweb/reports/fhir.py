"""Nights and days of mobility as FHIR R4 observations.

LOINC has a code for time in bed and for a day's steps. Its other codes for nights are of sleep,
which harweb does not measure, so the rest have codes of our own.
"""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from django.db.models import F, QuerySet

from harweb.integrations.fhir import (
    CATEGORY,
    LOINC,
    NOT_KNOWN,
    OURS,
    UCUM,
    Resource,
    concept,
    resource,
)
from harweb.reports.measures import MEASURES
from harweb.reports.models import Mobility, Night

IN_BED = {"system": LOINC, "code": "103213-5", "display": "Duration in bed"}
STEPS = {"system": LOINC, "code": "41950-7", "display": "Number of steps in 24 hour Measured"}
# By the end of a field's name. Any other is a count.
UNITS = {"hours": "h", "minutes": "min", "s": "s", "spm": "{steps}/min", "steps": "{steps}/d"}


class Kind(NamedTuple):
    """One observation for each of ``rows``."""

    name: str
    rows: QuerySet[Any]
    codings: list[dict[str, str]]
    resource: Callable[[Any], Resource]


def _value(row: Night | Mobility, field: str) -> dict[str, Any]:
    if (value := getattr(row, field)) is None:
        return {"dataAbsentReason": concept(NOT_KNOWN)}
    if isinstance(value, datetime):
        return {"valueDateTime": value.isoformat(timespec="seconds")}
    if not (unit := UNITS.get(field.rpartition("_")[2])):
        return {"valueInteger": value}
    return {"valueQuantity": {"value": round(value, 2), "unit": unit, "system": UCUM, "code": unit}}


def _observation(name: str, codings: list[dict[str, str]], main: str, row: Any) -> Resource:
    """``main`` is the field that the observation is of. The others are its components."""
    parts = [
        {"code": concept({"system": f"{OURS}:measure", "code": own.name}), **_value(row, own.field)}
        for own in MEASURES
        if isinstance(row, own.table) and own.field != main
    ]
    return resource(
        "Observation",
        f"{name}-{row.pk}",
        row.resident.simulated,
        # A model said so, and late data or a correction may still change it.
        status="preliminary",
        category=[concept(CATEGORY)],
        code=concept(*codings),
        subject={"reference": f"Patient/{row.resident_id}"},
        effectivePeriod={"start": row.started_at.isoformat(), "end": row.ended_at.isoformat()},
        component=parts,
        **_value(row, main),
    )


def _kind(name: str, rows: QuerySet[Any], standard: dict[str, str], main: str) -> Kind:
    codings = [standard, {"system": f"{OURS}:observation", "code": name}]
    return Kind(name, rows, codings, partial(_observation, name, codings, main))


KINDS = (
    # Until noon a night's time in bed is only that so far, which another system could not tell.
    _kind("night", Night.objects.filter(summed_at__gte=F("ended_at")), IN_BED, "in_bed_hours"),
    _kind("mobility", Mobility.objects.all(), STEPS, "steps"),
)
