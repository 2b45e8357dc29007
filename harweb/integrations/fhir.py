"""Residents, sensors, episodes and falls as FHIR R4 resources."""

from collections.abc import Iterator
from typing import Any

from devices.models import Sensor
from harweb.alerts.models import Alert
from harweb.alerts.states import Outcome
from pipeline import activities
from pipeline.signals import SIGNALS
from recognition.models import Episode, Resident

Resource = dict[str, Any]

LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
UCUM = "http://unitsofmeasure.org"
OURS = "urn:harweb"
EXTERNAL_ID = f"{OURS}:external-id"
BODY_POSITION = {"system": LOINC, "code": "8361-8"}
ACTIVITY = {"system": f"{OURS}:observation", "code": "activity"}
FALL = {"system": SNOMED, "code": "1912002"}
SEVERITIES = {"minor": "255604002", "moderate": "6736007", "severe": "24484000"}
WALKING = "129006008"
POSITIONS = {
    activities.LYING: "102538003",
    activities.SITTING: "33586001",
    activities.SITTING_ON_BED: "33586001",
    activities.SITTING_ON_CHAIR: "33586001",
    activities.STANDING: "10904000",
}
CATEGORY = {
    "system": "http://terminology.hl7.org/CodeSystem/observation-category",
    "code": "activity",
}
NOT_KNOWN = {
    "system": "http://terminology.hl7.org/CodeSystem/data-absent-reason",
    "code": "unknown",
}
TEST_DATA = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}


def resource(kind: str, pk: object, simulated: bool, **parts: Any) -> Resource:
    # FHIR allows no empty element.
    parts["meta"] = {"security": [TEST_DATA]} if simulated else None
    given = {name: part for name, part in parts.items() if part not in (None, "", [])}
    return {"resourceType": kind, "id": str(pk), **given}


def concept(*codings: dict[str, str]) -> dict[str, Any]:
    return {"coding": list(codings)}


def patient(resident: Resident) -> Resource:
    identifier = {"system": EXTERNAL_ID, "value": resident.external_id}
    return resource(
        "Patient",
        resident.pk,
        resident.simulated,
        identifier=[identifier] * bool(resident.external_id),
        active=any(not stay.ended_at for stay in resident.stays.all()),
        name=[{"text": resident.name}],
    )


def device(sensor: Sensor) -> Resource:
    wearers = [given.resident_id for given in sensor.assignments.all() if not given.ended_at]
    kind = concept({"system": f"{OURS}:signal", "code": sensor.signal})
    return resource(
        "Device",
        sensor.pk,
        sensor.simulated,
        status="inactive" if sensor.retired_at else "active",
        serialNumber=sensor.serial,
        type=kind | {"text": SIGNALS[sensor.signal].title},
        patient={"reference": f"Patient/{wearers[0]}"} if wearers else None,
    )


def activity(episode: Episode) -> Resource:
    position = POSITIONS.get(episode.activity)
    standard = WALKING if episode.activity == activities.WALKING else position
    codings = [{"system": SNOMED, "code": standard}] if standard else []
    codings.append({"system": f"{OURS}:activity", "code": "_".join(episode.activity.split())})
    value = concept(*codings) | {"text": activities.in_words(episode.activity)}
    known = episode.activity != activities.UNKNOWN
    return resource(
        "Observation",
        f"episode-{episode.pk}",
        episode.sensor.simulated,
        # A model said so, and nobody has checked. The newest episode also still grows.
        status="preliminary",
        category=[concept(CATEGORY)],
        code=concept(*[BODY_POSITION] * bool(position), ACTIVITY),
        subject={"reference": f"Patient/{episode.resident_id}"},
        device={"reference": f"Device/{episode.sensor_id}"},
        effectivePeriod={
            "start": episode.started_at.isoformat(),
            "end": episode.ended_at.isoformat(),
        },
        valueCodeableConcept=value if known else None,
        dataAbsentReason=None if known else concept(NOT_KNOWN),
    )


def fall(alert: Alert) -> Resource:
    sensor_id = alert.spell and alert.spell.sensor_id
    record = getattr(alert, "fall_record", None)
    statuses: dict[str, str] = {"": "preliminary", Outcome.FALSE: "entered-in-error"}
    at, by = alert.occurred_at.isoformat(), alert.occurred_by
    return resource(
        "Observation",
        f"fall-{alert.pk}",
        bool(alert.resident and alert.resident.simulated),
        status=statuses.get(alert.outcome, "final"),
        category=[concept(CATEGORY)],
        code=concept(FALL) | {"text": "Fall"},
        subject={"reference": f"Patient/{alert.resident_id}"},
        device={"reference": f"Device/{sensor_id}"} if sensor_id else None,
        effectiveDateTime=None if by else at,
        effectivePeriod={"start": at, "end": by.isoformat()} if by else None,
        valueBoolean=alert.outcome != Outcome.FALSE,
        note=[{"text": record.account}] if record and record.account else None,
        component=list(_answers(record)) if record else None,
    )


def _answers(record: Any) -> Iterator[dict[str, Any]]:
    """Yield a fall record's answers. No standard code was found for its questions."""

    def question(name: str) -> dict[str, Any]:
        return {"code": concept({"system": f"{OURS}:fall-record", "code": name})}

    for name in ("witnessed", "head_struck"):
        if (answer := getattr(record, name)) == "unknown":
            yield question(name) | {"dataAbsentReason": concept(NOT_KNOWN)}
        elif answer:
            yield question(name) | {"valueBoolean": answer == "yes"}
    chosen = {"place": [record.place], "injury": [record.injury], "cause": record.causes}
    for name, codes in (chosen | {"told": record.told}).items():
        for code in filter(None, codes):
            standard = [{"system": SNOMED, "code": SEVERITIES[code]}] if code in SEVERITIES else []
            value = concept(*standard, {"system": f"{OURS}:fall-{name}", "code": code})
            yield question(name) | {"valueCodeableConcept": value}
    if record.floor_minutes is not None:
        minutes = {"value": record.floor_minutes, "unit": "min", "system": UCUM, "code": "min"}
        yield question("floor_minutes") | {"valueQuantity": minutes}
