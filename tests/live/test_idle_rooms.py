"""A benchmark: what a whole server costs with 5,000 quiet Zigbee sensors, and with none.

Run it with ``pytest -m long -s tests/live/test_idle_rooms.py``.
"""

import os
import time
from collections import Counter

import psutil
import pytest
from django.db import connection
from django.utils import timezone

from devices.models import Gateway, Listener, Room, Sensor, Source
from harweb.bench.processes import Web
from harweb.monitoring.models import Uptime
from harweb.reports.tasks import EVERY_S, summarise_days
from pipeline.makes.mapping import Mapping
from recognition.models import Assignment, Resident, RoomTrack, Stay, Track
from recognition.whereabouts import RENEW_EVERY
from tests import needs
from tests.harweb.faults.wiring import listener
from tests.zigbee import STATE

KIT = [("bed", "bedroom"), ("motion", "bedroom"), ("motion", "bathroom"), ("button", "bedroom")]
ROOMS, SECONDS = 1250, 60


def furnish(home):
    rooms = Room.objects.bulk_create(Room(ward=home.ward, name=n) for n in range(ROOMS))
    people = Resident.objects.bulk_create(Resident(ward=home.ward, name=r.name) for r in rooms)
    since, now = {"started_at": home.since}, timezone.now()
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
    Source.objects.bulk_create(
        Source(sensor=sensor, mapping=Mapping(topic, availability_topic=f"{topic}/availability"))
        for sensor in sensors
        for topic in [f"zigbee2mqtt/{sensor.serial}"]
    )
    for first in range(0, len(sensors), 200):
        batches = [
            {"sensor": s.serial, "start": now, "time_s": [0], "states": [state]}
            for s in sensors[first : first + 200]
            for state in ["on" if s.kind == "bed" else "off"]
        ]
        home.deliver(*batches, now=now)


def used_s(harweb_pid):
    with connection.cursor() as cursor:
        cursor.execute("SELECT pid FROM pg_stat_activity WHERE datname = current_database()")
        ours = [("harweb", harweb_pid), *(("PostgreSQL", pid) for (pid,) in cursor.fetchall())]
    return Counter({key: sum(psutil.Process(key[1]).cpu_times()[:2]) for key in ours})


def share_of_a_core(home, folder, env):
    """Return the CPU time of `harweb serve` and of PostgreSQL's work for it, in each second."""
    summarise_days()
    connection.cursor().execute("VACUUM ANALYZE")
    # This job comes too seldom to be waited for.
    before = used_s(os.getpid())
    summarise_days()
    shares = Counter({"daily figures": (used_s(os.getpid()) - before).total() / EVERY_S})
    now = timezone.now()
    # As if it had been running all along.
    Gateway.objects.update(seen_at=now)
    Listener.objects.update(ok_at=now)
    RoomTrack.objects.update(checked_at=now)
    Track.objects.exclude(known_at=None).update(known_at=now)
    Uptime.objects.create(started_at=home.since, seen_at=now)
    with Web(folder, env) as web:
        web.wait()
        time.sleep(40)
        Uptime.objects.update(started_at=home.since)
        before = used_s(web.child.pid)
        time.sleep(SECONDS)
        for (name, _), spent_s in (used_s(web.child.pid) - before).items():
            shares[name] += spent_s / SECONDS
    return shares


@pytest.mark.long
@pytest.mark.timeout(900)
def test_5000_idle_sensors_cost_under_5_percent_of_a_core(
    home, broker, bridge, server_env, postgres, tmp_path
):
    if not postgres:
        needs.missing("the tests are not running on PostgreSQL")
    empty = share_of_a_core(home, tmp_path, server_env)
    furnish(home)
    own = listener(home, "mqtt", broker.port)
    Gateway.objects.update(listener=own, bridge="zigbee2mqtt", status_topic=STATE)

    full = share_of_a_core(home, tmp_path, server_env)

    for title, shares in {"no sensor": empty, "5,000 sensors": full}.items():
        parts = ", ".join(f"{name} {share:.1%}" for name, share in shares.items())
        print(f"\nWith {title}: {shares.total():.1%} of a core ({parts})")
    lately = RoomTrack.objects.filter(checked_at__gt=timezone.now() - 2 * RENEW_EVERY)
    assert (home.kinds(), lately.exclude(lead=None).count()) == ([], ROOMS)
    assert full.total() < 0.05
