import pytest
from fhir.resources.R4B import get_fhir_model_class

from harweb.access.models import ApiToken
from harweb.alerts import actions
from harweb.alerts.states import Outcome
from harweb.care import falls
from harweb.records.models import AuditEntry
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
    "path", ["Patient?name=x", "Patient/9", "Group", "Observation?date=x", "Device?_count=x"]
)
def test_what_cannot_be_answered_is_an_operation_outcome(fetch, path):
    assert fetch(path)["resourceType"] == "OperationOutcome"


def ids(fetch, path):
    return [entry["resource"]["id"] for entry in search(fetch, path)]


def test_an_identifier_of_another_system_is_somebody_else(home, fetch):
    ann, bob = home.resident(), home.resident()
    for resident, given in ((ann, "77"), (bob, "a,b|c")):
        resident.external_id = given
        resident.save()
    expected = {
        "77": [ann],
        "urn:harweb:external-id|77": [ann],
        "urn:harweb:external-id|": [ann, bob],
        r"77,a\,b\|c": [ann, bob],
        "https://hospital.example/mrn|77": [],
        "|77": [],
        "": [],
    }

    for asked, found in expected.items():
        assert ids(fetch, f"Patient?identifier={asked}") == [str(r.pk) for r in found], asked


def test_references_codes_and_partial_dates_are_read_as_r4_writes_them(home, fetch):
    home.act(resident := home.resident(signal="imu"), FALLS)
    fall, own = f"fall-{resident.alerts.get().pk}", f"Patient/{resident.pk}"
    at = resident.alerts.get().occurred_at
    expected = {
        f"patient=http://testserver/api/v1/fhir/{own}": True,
        f"patient=https://hospital.example/fhir/{own}": False,
        f"subject:Patient=0,{resident.pk}": True,
        f"subject=Group/{resident.pk}": False,
        f"_id=episode-1,{fall}": True,
        "code=http://loinc.org|1912002": False,
        "code=http://snomed.info/sct|": True,
        "date=2026": True,
        "date=2025,2026-01": True,
        "date=2026-02": False,
        "date=gt2026-01": False,
        "date=sa2025&date=eb2026-02": True,
        "date=ne2026": False,
        f"date={at:%Y-%m-%dT%H:%M}Z": True,
        "date=": True,
    }

    for asked, is_found in expected.items():
        assert (fall in ids(fetch, f"Observation?{asked}")) == is_found, asked
    assert fetch("Observation?code=1912002&_count=0")["total"] == 1


def test_a_posted_search_only_reads_and_keeps_its_filter_on_the_next_page(home, client, fetch):
    wanted = [home.resident().pk for _ in range(3)][:2]
    key = ApiToken(user=home.staff("integration"), name="t", read_only=True).issue_key()

    bundle = client.post(
        "/api/v1/fhir/Patient/_search?_count=1",
        f"_id={wanted[0]},{wanted[1]}",
        "application/x-www-form-urlencoded",
        headers={"Authorization": f"Bearer {key}"},
    ).json()

    assert AuditEntry.objects.filter(text__startswith="Read through the API").exists()
    assert bundle["entry"][0]["resource"]["id"] == str(wanted[0])
    assert ids(fetch, bundle["link"][1]["url"]) == [str(wanted[1])]


def test_a_fall_carries_the_answers_of_its_record(home, fetch):
    who = {"by": home.nurse, "now": NIGHT}
    fall = actions.record_missed_fall(home.resident(signal=None), NIGHT, "", **who)
    answers = {"witnessed": "no", "head_struck": "unknown", "injury": "severe", "floor_minutes": 0}
    falls.save_record(fall, answers | {"causes": ["dizzy", "floor"], "account": "Found"}, **who)

    resource = fetch(f"Observation/fall-{fall.pk}")

    names = [part["code"]["coding"][0]["code"] for part in resource["component"]]
    assert names == ["witnessed", "head_struck", "injury", "cause", "cause", "floor_minutes"]
    parts = dict(zip(names, resource["component"], strict=True))
    assert parts["witnessed"]["valueBoolean"] is False
    assert parts["head_struck"].keys() == {"code", "dataAbsentReason"}
    assert ("http://snomed.info/sct", "24484000") in codes(parts["injury"]["valueCodeableConcept"])
    assert parts["floor_minutes"]["valueQuantity"]["value"] == 0
    assert resource["note"] == [{"text": "Found"}]
