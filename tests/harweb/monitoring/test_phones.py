"""A phone that runs Sensor Logger. The pushes follow the app's documents; no phone made them."""

import html
import logging
import re

import numpy as np
import pytest
import time_machine
from django.core.exceptions import ValidationError
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter1d

from devices.clock import as_us
from devices.models import Fault, Phone, ReadingBatch, Sensor
from harweb.core.logs import Formatter
from harweb.inventory import enrolment
from harweb.monitoring.recognise import recognise_pending
from harweb.residents import admissions
from pipeline.formats import reader_named, sensor_logger
from tests.home import NIGHT, acted, later

G = 9.80665


def readings(name, time_us, values):
    rows = zip(time_us.tolist(), values.tolist(), strict=True)
    return [
        {"name": name, "time": at * 1000, "values": dict(zip("xyz", xyz, strict=True))}
        for at, xyz in rows
    ]


def pushes(samples, platform):
    """Yield a push a second. Gravity comes a push late, and on Android at instants of its own."""
    time_us = samples.time_us - samples.time_us[0] + as_us(NIGHT)
    total = samples.values[:, :3].astype(float) * G * (-1 if platform == "ios" else 1)
    gravity = uniform_filter1d(total, 60, axis=0)
    gravity *= G / np.linalg.norm(gravity, axis=1, keepdims=True)
    own = slice(None) if platform == "ios" else slice(1, None, 3)
    streams = [
        ("accelerometer", time_us, total - gravity, 0),
        ("gravity", time_us[own], gravity[own], 1),
        ("gyroscope", time_us + 700, np.zeros_like(total), 0),
        *[("totalacceleration", time_us, total, 2)] * (platform == "android"),
    ]
    for second in range(int(np.ptp(time_us) / 1e6) + 3):
        payload = [{"name": "location", "time": 1, "values": {"latitude": 52.5}}]
        for name, at_us, values, late in streams:
            due = (at_us - as_us(NIGHT)) // 10**6 == second - late
            payload += readings(name, at_us[due], values[due])
        yield later(second + 1), payload


class Wearer:
    def __init__(self, home, client):
        self.client, self.resident = client, home.resident(signal=None)
        self.phone, self.key = enrolment.add_phone(home.ward, by=home.nurse, now=home.since)
        admissions.assign_sensor(self.resident, self.phone.sensor, at=home.since)

    def push(self, payload, now=NIGHT):
        body = {"messageId": 0, "sessionId": "s", "deviceId": "d", "payload": payload}
        with time_machine.travel(now, tick=False):
            answer = self.client.post(f"/api/v1/phone/{self.key}", body, "application/json")
        recognise_pending(now=now)
        return answer


@pytest.fixture
def wearer(home, client):
    return Wearer(home, client)


def still(name, second):
    time_us = as_us(later(second)) + np.arange(50) * 20_000
    return readings(name, time_us, np.tile([0, G * (name != "accelerometer"), 0], (50, 1)))


@pytest.mark.parametrize("platform", ["ios", "android", "android without the total"])
@pytest.mark.parametrize(("trial", "alerts"), [("F01", ["fall"]), ("D07", [])])
def test_a_recorded_fall_alerts_and_sitting_down_does_not(
    home, wearer, dataset, platform, trial, alerts
):
    [file] = (dataset("sisfall") / "SA01").glob(f"{trial}*")
    samples = reader_named("sisfall", {}).read(file, labels=False).samples[::2]

    for now, payload in pushes(samples, platform):
        assert wearer.push(payload, now).status_code == 200

    assert home.kinds() == alerts
    batches = ReadingBatch.objects.order_by("first_at")
    assert {batch.error for batch in batches} == {""}
    stored = np.concatenate([batch.samples.values[:, :3] for batch in batches])
    assert len(samples) - 4 <= len(stored) <= len(samples)
    sizes_g = [np.linalg.norm(own[:, :3], axis=1) for own in (stored, samples.values)]
    assert sizes_g[0].max() == pytest.approx(sizes_g[1].max(), abs=0.02)


@pytest.mark.parametrize("platform", ["ios", "android"])
def test_posture_is_told_whichever_way_the_axes_point(home, wearer, platform):
    for now, payload in pushes(acted([("walking", 12), ("lying", 10)], NIGHT, "imu"), platform):
        wearer.push(payload, now)

    said = wearer.resident.episodes.order_by("started_at").values_list("activity", flat=True)
    assert "walking" in said
    assert said.last() == "lying"


def test_pushes_that_come_twice_or_out_of_order_lose_nothing_and_are_no_fault(home, wearer):
    for second in (0, 2, 1, 1, 3, 0):
        wearer.push(still("accelerometer", second) + still("gravity", second), later(4))
    home.sweep(later(5))

    assert sum(len(batch.samples) for batch in ReadingBatch.objects.all()) == 200
    assert not Fault.objects.exists()


def test_a_phone_without_gravity_is_a_fault_that_says_what_to_turn_on(home, wearer):
    answers = [wearer.push(still("accelerometer", n), later(n + 1)) for n in range(5)]
    home.sweep(later(6))

    assert "Turn on Gravity" in answers[-1].json()["detail"]
    assert "Turn on Gravity" in Fault.objects.get().reason
    assert home.tile(wearer.resident, later(6))["status"] != "live"


def test_bad_readings_cost_a_push_none_of_its_good_ones(home, wearer):
    good = still("totalacceleration", 0)
    bad = [good[0] | {"time": 5}, good[1] | {"values": {"x": None}}, 7, {"name": []}]
    battery = {"name": "battery", "time": 1, "values": {"batteryLevel": 0.1}}

    assert wearer.push([*bad, *good, battery], later(1)).status_code == 200

    assert len(ReadingBatch.objects.get(error="").samples) == 50
    assert wearer.phone.sensor.notices.get(kind="low_battery").battery_percent == 10
    assert "can be read" in wearer.push(bad[1:]).json()["detail"]
    assert "Sensor Logger's JSON" in wearer.push("junk").json()["detail"]


@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from(sensor_logger.STREAMS), st.integers(0, 99)), min_size=1)
    )
)
def test_in_any_order_gravity_is_added_once_and_never_left_out(messages):
    state = {}
    for message in messages:
        rows = {
            name: np.array(
                [[t * 1e5, 0, 0, G * (name != "accelerometer")] for n, t in message if n == name]
            )
            for name, _ in message
        }
        samples, state, _ = sensor_logger.join(sensor_logger.Push(rows, None), state)
        assert (np.diff(samples.time_us) > 0).all()
        assert np.allclose(samples.values[:, :3], [0, 0, 1])


def test_the_apps_test_answers_200_and_speaks_for_no_other_gateway_or_for_the_wearer(home, wearer):
    assert wearer.push([{"name": "test", "time": 0, "values": []}]).status_code == 200

    assert list(home.ward.gateways.exclude(seen_at=None)) == [wearer.phone.gateway]
    assert home.tile(wearer.resident, NIGHT)["status"] != "live"


def test_nothing_is_kept_of_someone_who_said_no(home, wearer):
    home.agree(wearer.resident, monitoring=False, now=later(-60))

    wearer.push(still("accelerometer", 0) + still("gravity", 0), later(1))

    assert (ReadingBatch.objects.count(), bytes(Phone.objects.get().waiting)) == (0, b"")


def test_its_key_sends_for_its_own_sensor_alone(client, home, wearer):
    bearer, serial = {"Authorization": f"Bearer {wearer.key}"}, wearer.phone.sensor.serial
    for url in ("ingest/", "power/", f"edge/{serial}/", "sensors/"):
        assert client.post(f"/api/v1/{url}", headers=bearer).status_code == 401
    with pytest.raises(ValidationError, match="own sensor alone"):
        Sensor(gateway=wearer.phone.gateway, serial="other", signal="imu").full_clean()
    wearer.phone.sensor.full_clean()
    wearer.phone.sensor.gateway = home.gateway
    with pytest.raises(ValidationError, match="own sensor alone"):
        wearer.phone.sensor.full_clean()

    wearer.key = home.key
    assert wearer.push([]).status_code == 403


def test_the_address_is_shown_once_and_can_be_replaced(client, home):
    def address_on(page):
        assert 'class="qr" src="data:image/svg+xml' in page.text
        return html.unescape(re.search(r'class="code long">(.*?)<', page.text)[1])

    def status(address):
        return client.post(address, {"payload": []}, "application/json").status_code

    client.force_login(home.staff("technician"))
    first = address_on(client.post(reverse("add_phone", args=[home.ward.pk])))
    phone = Phone.objects.get()
    page, replace = client.get(reverse("sensor", args=[phone.sensor_id])).text, "rotate_key"
    assert reverse(replace, args=[phone.pk]) in page
    assert first not in page
    assert status(first) == 200

    second = address_on(client.post(reverse(replace, args=[phone.pk])))
    client.logout()

    assert (status(first), status(second)) == (403, 200)
    assert "HTTP Push" in client.get(second, headers={"Accept": "text/html,*/*;q=0.8"}).text
    assert client.get(first).status_code == 403
    enrolment.retire_sensor(phone.sensor, by=home.nurse, now=NIGHT)
    assert status(second) == 403


def test_the_key_stays_out_of_the_log_when_a_push_fails(wearer, caplog, monkeypatch):
    monkeypatch.setattr(sensor_logger, "join", None)
    wearer.client.raise_request_exception = False
    caplog.handler.setFormatter(Formatter())

    with caplog.at_level(logging.ERROR):
        assert wearer.push([]).status_code == 500

    assert "/api/v1/phone/[withheld]" in caplog.text
    assert wearer.key not in caplog.text
