"""A benchmark: what 5,000 quiet room sensors cost the sweep.

Run it with ``pytest -m long -s tests/live/test_idle_rooms.py``.
"""

import time
from datetime import timedelta

import psutil
import pytest
from django.db import connection

from devices.models import Room, Sensor
from harweb.monitoring.sweep import sweep_deadlines
from recognition.models import Assignment, Resident, RoomTrack, Stay
from tests.home import NIGHT, later

KIT = [("bed", "bedroom"), ("motion", "bedroom"), ("motion", "bathroom"), ("button", "bedroom")]
ROOMS, SECONDS = 1250, 60


def furnish(home):
    rooms = Room.objects.bulk_create(Room(ward=home.ward, name=n) for n in range(ROOMS))
    people = Resident.objects.bulk_create(Resident(ward=home.ward, name=r.name) for r in rooms)
    since = {"started_at": NIGHT - timedelta(days=1)}
    pairs = list(zip(people, rooms, strict=True))
    Stay.objects.bulk_create(Stay(resident=person, room=room, **since) for person, room in pairs)
    own = {"gateway": home.gateway, "signal": "state"}
    sensors = Sensor.objects.bulk_create(
        Sensor(serial=f"{room.pk}-{kind}-{place}", room=room, kind=kind, place=place, **own)
        for room in rooms
        for kind, place in KIT
    )
    Assignment.objects.bulk_create(
        Assignment(resident=people[n // len(KIT)], sensor=sensor, **since)
        for n, sensor in enumerate(sensors)
    )
    for first in range(0, len(sensors), 200):
        batches = [
            {"sensor": s.serial, "start": NIGHT, "time_s": [0], "states": [state]}
            for s in sensors[first : first + 200]
            for state in ["on" if s.kind == "bed" else "off"]
        ]
        home.deliver(*batches, now=NIGHT)


def cpu_s():
    """This process's, and that of PostgreSQL's backend for it."""
    if connection.vendor != "postgresql":
        return time.process_time()
    return time.process_time() + sum(
        psutil.Process(connection.connection.info.backend_pid).cpu_times()[:2]
    )


def share_of_a_core(home, first_s):
    home.sweep(later(first_s))
    began = cpu_s()
    for second in range(first_s + 1, first_s + SECONDS + 1):
        if not second % 15:
            home.deliver(now=later(second))
        sweep_deadlines(now=later(second))
    return (cpu_s() - began) / SECONDS


@pytest.mark.long
@pytest.mark.timeout(900)
def test_5000_idle_sensors_cost_under_5_percent_of_a_core(home):
    empty = share_of_a_core(home, -SECONDS)
    furnish(home)
    connection.cursor().execute("ANALYZE")

    full = share_of_a_core(home, 1)

    print(f"\nThe sweep takes {empty:.1%} of a core with no sensor, and {full:.1%} with 5,000")
    assert (home.kinds(), RoomTrack.objects.filter(checked_at__gt=later(45)).count()) == ([], ROOMS)
    assert full - empty < 0.05
