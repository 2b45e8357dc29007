import json
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from devices.models import Gateway, ReadingBatch
from harweb.board.state import View, live_state
from harweb.monitoring import health
from harweb.monitoring.recognise import recognise_pending
from tests.home import GETS_UP, Home, acted

READING = {
    "ax_g": 0.2,
    "ay_g": 1,
    "az_g": 0,
    "antenna": 1,
    "rssi_dbm": -60,
    "phase_rad": 2,
    "frequency_mhz": 922,
}


@pytest.fixture
def batch(home):
    sensor, start = home.sensor(), timezone.now() - timedelta(seconds=5)

    def make(values=None, **changes):
        columns = {name: [value, value] for name, value in READING.items()} | (values or {})
        whole = {"sensor": sensor.serial, "start": start.isoformat(), "time_s": [0, 0.5]}
        return whole | {"values": {k: v for k, v in columns.items() if v is not None}} | changes

    return make


@pytest.fixture
def post(client, home):
    def send(*batches, body=None, key=None):
        return client.post(
            "/api/v1/ingest/",
            json.dumps({"batches": batches}) if body is None else body,
            "application/json",
            headers={"Authorization": f"Bearer {key or home.key}"},
        )

    return send


def test_a_retry_is_accepted_and_stored_once(post, batch):
    answers = [post(batch(), batch()) for _ in range(2)]

    assert [answer.status_code for answer in answers] == [202, 202]
    assert ReadingBatch.objects.get().samples.values[0].tolist() == pytest.approx(
        [*READING.values()]
    )


def test_no_batches_is_a_heartbeat(post):
    assert post().status_code == 202
    assert Gateway.objects.get().seen_at


def test_only_a_digest_of_the_key_is_stored_and_a_revoked_key_is_refused(post, batch, home):
    assert home.key not in str(Gateway.objects.values().get())

    home.gateway.revoke_key()

    assert post(batch()).status_code == 401
    assert post(batch(), key=" ").status_code == 401


def test_a_gateway_key_reads_nothing_and_a_token_sends_nothing(client, post, batch, home):
    token = home.bearer(home.staff("manager"))["Authorization"].split()[1]

    assert post(batch(), key=token).status_code == 401
    assert (
        client.get("/api/v1/rooms/", headers={"Authorization": f"Bearer {home.key}"}).status_code
        == 401
    )


def test_a_gateway_cannot_speak_for_another_ward(post, batch):
    answer = post(batch(sensor=Home("Oak").sensor().serial))

    assert answer.status_code == 400
    assert not ReadingBatch.objects.exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sensor": "nobody"}, "no sensor nobody"),
        ({"sensor": "a\x00b"}, "sensor"),
        ({"values": {"ax_g": [0.1, float("nan")]}}, "At sample 1, ax_g is nan"),
        ({"values": {"ax_g": [float("-inf"), 0]}}, "ax_g"),
        ({"values": {"ay_g": [9.81, 9.8]}}, "ay_g is 9.81"),
        ({"values": {"ax_g": None, "ax_ms2": [1, 1]}}, "'ax_ms2' is not a column"),
        ({"values": {"frequency_mhz": [922e6, 922e6]}}, "frequency_mhz"),
        ({"values": {"rssi_dbm": None}}, "rssi_dbm is missing"),
        ({"values": {"rssi_dbm": [-60]}}, "1 values for 2 times"),
        ({"values": {"antenna": [1.5, 1]}}, "whole number"),
        ({"values": {"ax_g": [[1], [1]]}}, "wrong shape"),
        ({"time_s": [0.5, 0]}, "backward"),
        ({"time_s": [0, 500_000]}, "more than an hour"),
        ({"time_s": [1e300, 1e300]}, "seconds from start"),
        ({"time_s": []}, "time_s"),
        ({"start": "2161-01-01T00:00:00Z"}, "future"),
        ({"start": "1970-01-01T00:00:00Z"}, "dated 1970-01-01"),
        ({"start": "0001-01-01T00:00:00+10:00"}, "set the clock"),
        ({"start": "2026-01-01T00:00:00"}, "timezone"),
    ],
)
def test_a_bad_batch_is_refused_with_its_cause_and_the_good_ones_are_kept(
    post, batch, changes, cause
):
    answer = post(batch(), batch(**changes), batch(time_s=[1, 2]))

    assert answer.status_code == 207
    [error] = answer.json()["errors"]
    assert error["batch"] == 1
    assert cause in error["detail"]
    assert ReadingBatch.objects.count() == answer.json()["accepted"] == 2
    assert cause in Gateway.objects.get().refusal


@pytest.mark.parametrize(
    "body", ["", "{", "[]", '{"batches": 3}', b"\xff\xfe", '{"batches": ' + "[" * 10**5]
)
def test_a_body_that_is_not_batches_gets_a_400(post, body):
    answer = post(body=body)

    assert answer.status_code == 400
    assert "must be JSON" in answer.json()["detail"]


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.sampled_from(["sensor", "start", "time_s", "values", "ax_g", "other"]), ANY_JSON)
def test_no_value_in_one_batch_costs_another_batch(post, batch, field, junk):
    spoilt = batch(values={field: junk}) if field == "ax_g" else batch() | {field: junk}

    answer = post(spoilt, batch())

    assert answer.status_code in (202, 207)
    assert 1 not in [error["batch"] for error in answer.json()["errors"]]


def test_a_database_that_is_down_gives_503_and_a_time_to_retry(
    client, post, batch, home, monkeypatch
):
    def fail(*args, **kwargs):
        raise OperationalError

    monkeypatch.setattr("devices.bulk.upsert", fail)
    monkeypatch.setattr(health, "_refused_at", None)
    health.beat(now=timezone.now())

    answer = post(batch())

    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "2")
    assert "stopped" in live_state(View((home.ward.pk,)), now=timezone.now())["trouble"]
    assert client.get("/healthz").json() == {"status": "readings cannot be stored"}


def test_the_schema_states_units_and_axes(client):
    schema = client.get("/api/v1/schema/?format=json").content.decode()

    assert "Acceleration towards the head, in g" in schema


def test_a_flooding_gateway_is_told_to_wait_with_its_backlog_and_others_are_recognised_first(
    post, batch, home
):
    flood = [batch(time_s=[n / 1000, 1]) for n in range(1000)]
    assert post(*flood).status_code == 202
    quiet = home.resident()

    again = post(batch(start=(timezone.now() - timedelta(minutes=5)).isoformat()))
    assert post(batch()).status_code == 202
    home.post(
        quiet.sensor, acted(GETS_UP, timezone.now() - timedelta(seconds=40)), now=timezone.now()
    )
    recognise_pending(now=timezone.now())

    assert (again.status_code, again.headers["Retry-After"]) == (429, "2")
    assert home.kinds() == ["bed_exit"]
    behind = timezone.now() + timedelta(seconds=20)
    health.beat(now=behind)
    assert "behind" in live_state(View((home.ward.pk,)), now=behind)["trouble"]
