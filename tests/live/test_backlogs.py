"""A benchmark: how soon a live fall alerts while the server works through something large.

Run it with ``pytest -m long -s tests/live/test_backlogs.py``.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import msgspec
import pytest
from django.utils import timezone

from devices.models import ReadingBatch
from harweb.gateway.client import batch_of
from harweb.residents import admissions
from pipeline.signals import IMU
from tests.home import FALLS, Home, acted, cut, decided

HOUR = timedelta(hours=1)


def post(server, home, batches):
    answer = httpx.post(
        f"{server.url}/api/v1/ingest/",
        content=msgspec.msgpack.encode({"batches": batches}),
        headers={"Authorization": f"Bearer {home.key}", "Content-Type": "application/msgpack"},
        timeout=60,
    )
    return answer.status_code


def walking(sensor, hours):
    start = timezone.now() - hours * HOUR - timedelta(minutes=1)
    pieces = cut(acted([("walking", hours * 3600)], start, "imu"), 1)
    return [batch_of(sensor.serial, IMU, piece) for piece in pieces]


def send_all(server, home, batches):
    for first in range(0, len(batches), 500):
        while post(server, home, batches[first : first + 500]) == 429:
            time.sleep(1)


def an_hour_from_four_wearables(server, home):
    sensors = [home.resident(signal="imu").sensor for _ in range(4)]
    seconds = zip(*(walking(sensor, 1) for sensor in sensors), strict=True)
    batches = [batch for second in seconds for batch in second]
    return lambda: send_all(server, home, batches)


def a_sensor_dated_back_four_hours(server, home):
    resident, sensor = home.resident(signal=None), home.sensor("imu")
    send_all(server, home, walking(sensor, 4))
    while ReadingBatch.objects.filter(pending=True).exists():
        time.sleep(0.5)
    admissions.assign_sensor(resident, sensor, at=timezone.now() - 5 * HOUR)
    return lambda: None


def twenty_thousand_decisions(server, home):
    sensor, script = home.resident(signal="uwb").sensor, [("lying", 0.1), ("walking", 0.1)] * 10_000
    batch = decided(sensor, script, timezone.now() - HOUR, every_s=0.1)
    return lambda: send_all(server, home, [batch])


@pytest.mark.long
@pytest.mark.parametrize(
    "trouble",
    [an_hour_from_four_wearables, a_sensor_dated_back_four_hours, twenty_thousand_decisions],
)
def test_a_live_fall_alerts_within_3_s(server, home, trouble):
    other = Home("Oak", since=home.since)
    fallers = [(ward, ward.resident(signal="imu")) for ward in (home, other) * 3]
    # The first samples of a kind load its method, which a running ward has long since done.
    send_all(server, home, walking(home.resident(signal="imu").sensor, 0.01))
    waits_s = []
    with ThreadPoolExecutor() as pool:
        going_on = pool.submit(trouble(server, home))
        for ward, faller in fallers:
            time.sleep(0.7)
            fall = acted(FALLS, timezone.now() - timedelta(seconds=25), "imu")
            began = time.monotonic()
            assert post(server, ward, [batch_of(faller.sensor.serial, IMU, fall)]) == 202
            while not faller.alerts.filter(kind="fall").exists() and time.monotonic() < began + 60:
                time.sleep(0.02)
            waiting = ReadingBatch.objects.filter(pending=True).count()
            waits_s.append((round(time.monotonic() - began, 2), waiting))
        going_on.result()

    print(f"\n{trouble.__name__}: (seconds, batches waiting) {waits_s}")
    assert max(waits_s)[0] < 3
