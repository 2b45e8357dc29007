"""What the pages can do, done through the API."""

import io
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from harweb.api.authentication import TokenThrottle
from pipeline import bundles
from tests.home import GETS_UP, simulated_rfid_bundle


@pytest.fixture
def api(home):
    client = Client(headers=home.bearer(home.staff("manager")))

    def call(method, path, status=200, **body):
        answer = getattr(client, method)(f"/api/v1/{path}", body, content_type="application/json")
        assert answer.status_code == status, answer.text
        return answer.json() if answer.content else None

    call.client = client
    return call


def test_a_resident_is_cared_for_from_admission_to_erasure(home, api):
    room, other, sensor, now = home.room(), home.room(), home.sensor(), timezone.now()
    since, ago = now - timedelta(1), now - timedelta(hours=1)
    resident = api("post", "residents/", 201, name="Ada", room=room.pk, at=since)
    at = f"residents/{resident['id']}/"

    given = api("post", at + "assign/", 201, sensor=sensor.pk, at=since)
    assert api("patch", at, external_id="R1")["name"] == "Ada"
    plan = api("patch", at + "plan/", preset="high", rules={"bed_exit": {"start": "22:00"}})
    assert plan["rules"]["bed_exit"] == {
        "priority": "high",
        "delay_s": 0,
        "start": "22:00:00",
        "end": "00:00:00",
    }
    assert api("get", at + "plan/") == plan
    api("patch", at + "plan/", 400, rules={"still_down": {"delay_s": 1}})
    api("post", at + "pause/", 201, reason="away", minutes=30)
    assert api("get", f"wards/{home.ward.pk}/board/")["residents"][0]["headline"] == "Away"
    api("post", at + "resume/", 204)
    api("post", at + "correct/", 204, activity="lying", start=ago, end=now)
    assert api("get", "labels/")["results"][0]["activity"] == "lying"
    api("post", at + "missed-fall/", 201, at=ago)
    assert api("get", at + "report/")["falls"][-1]["falls"] == 1
    decision = {"basis": "resident", "decided_by": "Ada", "reason": "No", "review_on": "2199-01-01"}
    api("post", at + "agreement/", 201, monitoring=False, **decision)
    assert api("get", at + "timeline/")["results"][-1]["why"] == "withdrawn"
    assert api("post", f"assignments/{given['id']}/end/")["ended_at"]
    assert api("post", at + "move/", room=other.pk)["stays"][-1]["room"] == other.pk
    api("post", at + "discharge/")
    assert api("get", "residents/", staying="true")["results"] == []
    api("post", at + "erase/", 204, confirmation="Ada")
    api("get", at, 404)


def test_a_model_is_uploaded_promoted_and_rolled_back(home, api):
    room, bundle = home.room(), io.BytesIO(bundles.pack(simulated_rfid_bundle()))
    bundle.name = "room.harweb"
    sent = {"ward": home.ward.pk, "room": room.pk, "bundle": bundle}

    [version] = api.client.post("/api/v1/models/upload/", sent).json()["results"]
    [running] = api("post", f"models/{version['id']}/promote/", rooms=[room.pk])["deployments"]
    api("post", f"deployments/{running['id']}/end/", accept_lost_cover=True)

    assert room.deployments.get().ended_at
    assert [e["kind"] for e in api("get", "audit/")["results"]] == ["promotion"] * 2 + ["change"]
    assert (
        api("patch", f"wards/{home.ward.pk}/schedule/", at="03:30")["next_at"].count("03:30") == 1
    )


def test_pages_of_a_list_hold_each_row_once(home, api):
    resident, now = home.resident(signal="imu"), timezone.now()
    same = {"sensor": resident.sensor, "room": resident.stay.room, "confidence": 1, "ended_at": now}
    ids = [
        resident.episodes.create(started_at=now - timedelta(hours=hours), **same).pk
        for hours in (900, 200, 30, 3, 3, 3, 2, 1, 0)
    ]
    seen, url = [], "/api/v1/episodes/?limit=2"
    while url:
        page = api.client.get(url).json()
        seen, url = seen + [episode["id"] for episode in page["results"]], page["next"]

    assert seen == ids[::-1]


@pytest.mark.parametrize(
    "path",
    ["nowhere/", "alerts/x/", "alerts/1/", "alerts/?cursor=cD14", "alerts/?since=0001-01-01"],
)
def test_every_error_has_the_same_shape(api, path):
    answer = api.client.get(f"/api/v1/{path}")

    assert answer.status_code in (400, 404)
    assert answer.json()["code"] in ("invalid", "not_found")
    assert answer.json()["detail"]


def test_a_busy_token_is_slowed_but_never_a_claim_or_a_gateway(home, api, client, monkeypatch):
    monkeypatch.setattr(TokenThrottle, "rate", "2/minute")
    home.act(home.resident(), GETS_UP)
    gateway = {"Authorization": f"Bearer {home.key}"}

    *_, last = [api.client.get("/api/v1/alerts/") for _ in range(3)]

    assert (last.status_code, last.json()["code"]) == (429, "throttled")
    assert "Retry-After" in last.headers
    api("post", f"alerts/{home.ward.alerts.get().pk}/claim/")
    for _ in range(5):
        sent = client.post("/api/v1/ingest/", {"batches": []}, "application/json", headers=gateway)
        assert sent.status_code == 202
