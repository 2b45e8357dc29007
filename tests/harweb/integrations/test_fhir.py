import pytest
from fhir.resources.R4B import get_fhir_model_class

from harweb.alerts import actions
from harweb.alerts.states import Outcome
from tests.home import FALLS, GETS_UP, NIGHT, later


@pytest.fixture
def fetch(home, client):
    headers = home.bearer(home.staff("integration")) | {"Accept": "application/fhir+json"}

    def checked(path):
        found = client.get(
            path if path.startswith("http") else f"/api/v1/fhir/{path}", headers=headers
        ).json()
        get_fhir_model_class(found["resourceType"]).model_validate(found)
        return found

    return checked


def search(fetch, path):
    bundle = fetch(path)
    following = [link["url"] for link in bundle["link"] if link["relation"] == "next"]
    return bundle.get("entry", []) + (search(fetch, following[0]) if following else [])


def codes(concept):
    return {(coding["system"], coding["code"]) for coding in concept["coding"]}


def test_every_resource_is_valid_and_has_the_standard_codes(home, fetch):
    rising, falling = home.resident(), home.resident(signal="imu")
    home.act(rising, GETS_UP)
    home.act(rising, GETS_UP, later(minutes=5))
    home.act(falling, FALLS)

    entries = [
        e
        for kind in ("Patient", "Device", "Observation")
        for e in search(fetch, f"{kind}?_count=3")
    ]

    assert fetch("metadata")["fhirVersion"] == "4.0.1"
    assert all(fetch(entry["fullUrl"]) == entry["resource"] for entry in entries)
    assert len(entries) == 2 + 2 + 1 + rising.episodes.count() + falling.episodes.count()
    seen = [e["resource"] for e in search(fetch, f"Observation?patient=Patient/{rising.pk}")]
    assert {resource["status"] for resource in seen} == {"preliminary"}
    lying = next(r for r in seen if r.get("valueCodeableConcept", {}).get("text") == "Lying")
    assert ("http://loinc.org", "8361-8") in codes(lying["code"])
    values = {
        code
        for r in seen
        if "valueCodeableConcept" in r
        for code in codes(r["valueCodeableConcept"])
    }
    assert {("http://snomed.info/sct", c) for c in ("102538003", "33586001", "129006008")} <= values
    assert any("dataAbsentReason" in resource for resource in seen)
    assert search(fetch, f"Observation?date=lt{NIGHT.date()}") == []
    assert len(search(fetch, f"Observation?date={NIGHT.date()}")) == len(entries) - 4


@pytest.mark.parametrize(
    ("outcome", "status"), [(None, "preliminary"), ("real", "final"), ("false", "entered-in-error")]
)
def test_a_fall_is_only_as_certain_as_staff_have_said(home, fetch, outcome, status):
    now = home.act(resident := home.resident(signal="imu"), FALLS)
    if outcome:
        actions.resolve_alert(resident.alerts.get().pk, Outcome(outcome), by=home.nurse, now=now)

    [entry] = search(fetch, "Observation?code=http://snomed.info/sct|1912002")

    assert entry["resource"]["status"] == status


@pytest.mark.parametrize(
    "path", ["Patient?name=x", "Patient/9", "Group", "Observation?date=x", "Device?patient=x"]
)
def test_what_cannot_be_answered_is_an_operation_outcome(fetch, path):
    assert fetch(path)["resourceType"] == "OperationOutcome"
