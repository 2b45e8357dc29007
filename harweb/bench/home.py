"""A large home to measure on: simulated residents, with real keys, models and rules."""

from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import connection, transaction
from django.db.models import F
from django.test import Client
from django.utils import timezone

from devices.models import Gateway, ReadingBatch, Room, Sensor, Ward
from harweb.accounts.models import Role, User
from harweb.bench.load import Hub, Viewer
from pipeline import bundles
from pipeline.activities import LYING, WALKING
from pipeline.formats import reader_named
from pipeline.methods import method_named
from pipeline.recording import US_PER_S, Recording, Samples
from pipeline.signals import SIGNALS
from pipeline.simulation import routines
from pipeline.simulation.actors import INSTRUMENTS, record
from recognition.models import (
    Assignment,
    Deployment,
    Episode,
    ImportedRecording,
    Resident,
    Stay,
    TrainingRun,
)
from recognition.training import registry

SENSORS_A_GATEWAY = 100
VIEWERS = 20
# Each resident leaves bed or chair about every ten minutes, far more often than real ones do.
REST_S = (480, 720)


def lessons(signal: str, recordings: Path | None) -> list[Recording]:
    if recordings:
        reader = reader_named("older-people", {})
        trials = [reader.read(file, labels=True) for file in reader.find([recordings])]
        return [trial for trial in trials if trial.room == trials[0].room]
    scripts = [routines.rounds(LYING, (15, 30), np.random.default_rng(n)) for n in range(6)]
    return [
        record(signal, [(WALKING, 10), (LYING, 20)], islice(s, 15), seed=n)
        for n, s in enumerate(scripts)
    ]


def tape(signal: str, taught: list[Recording], *, real: bool) -> list[Samples]:
    """Return a loop of samples at the sensor's full rate, cut into seconds."""
    rate_hz = INSTRUMENTS[signal].rate_hz
    if real:
        values = np.concatenate([trial.samples.values for trial in taught])
    else:
        script = routines.rounds(LYING, REST_S, np.random.default_rng(0))
        acted = record(signal, islice(script, 6)).samples
        ticks = np.arange(acted.time_us[0], acted.time_us[-1], US_PER_S // rate_hz)
        values = acted.values[np.searchsorted(acted.time_us, ticks)]
    time_us = np.arange(rate_hz) * (US_PER_S // rate_hz)
    return [
        Samples(time_us, values[at : at + rate_hz])
        for at in range(0, len(values) - rate_hz, rate_hz)
    ]


@transaction.atomic
def build(
    signal: str, count: int, taught: list[Recording], *, real: bool, shared_model: bool
) -> tuple[list[Hub], list[Viewer]]:
    """Make a ward for each gateway. Every room has a model of its own where the method asks it."""
    since = timezone.now() - timedelta(days=1)
    bundle = bundles.train(SIGNALS[signal].method, taught, {}, simulated=not real)
    per_room = method_named(bundle.method).per_room and not shared_model
    hubs, wards = [], list[Ward]()
    for first in range(0, count, SENSORS_A_GATEWAY):
        wards.append(ward := Ward.objects.create(name=f"Simulated ward {len(wards) + 1}"))
        gateway = Gateway.objects.create(ward=ward, name=f"Gateway {len(wards)}")
        numbers = range(first, min(first + SENSORS_A_GATEWAY, count))
        rooms = Room.objects.bulk_create(Room(ward=ward, name=str(n)) for n in numbers)
        residents = Resident.objects.bulk_create(
            Resident(ward=ward, name=f"Simulated {n}", simulated=True) for n in numbers
        )
        sensors = Sensor.objects.bulk_create(
            Sensor(gateway=gateway, serial=f"s{n}", signal=signal, simulated=True) for n in numbers
        )
        Stay.objects.bulk_create(
            Stay(resident=r, room=room, started_at=since)
            for r, room in zip(residents, rooms, strict=True)
        )
        Assignment.objects.bulk_create(
            Assignment(resident=r, sensor=s, started_at=since)
            for r, s in zip(residents, sensors, strict=True)
        )
        [version] = registry.register(bundle, ward, None, "Benchmark", now=since)
        for room in rooms:
            if per_room:
                version.pk = None
                version.save()
            Deployment.objects.create(
                model=version, room=room, signal=signal, slot="activity", started_at=since
            )
        hubs.append(Hub(gateway.issue_key(), ward.pk, [sensor.serial for sensor in sensors]))
    return hubs, [_viewer(wards[n % len(wards)], n) for n in range(VIEWERS)]


def _viewer(ward: Ward, number: int) -> Viewer:
    user = User.objects.create_user(f"viewer{number}", role=Role.CAREGIVER)
    user.memberships.create(ward=ward)
    (client := Client()).force_login(user)
    name = settings.SESSION_COOKIE_NAME
    return Viewer(f"{name}={client.cookies[name].value}", ward.pk)


def add_lessons(taught: list[Recording], *, runs: int) -> None:
    """Queue enough training to last through a measurement."""
    room, now = Room.objects.select_related("ward").earliest("pk"), timezone.now()
    rows = [
        ImportedRecording.of(replace(r, group=""), ward=room.ward, room=room, imported_at=now)
        for r in taught
    ]
    ImportedRecording.objects.bulk_create(rows)
    signal, by = taught[0].signal.name, User.objects.first()
    asked = {"ward": room.ward, "room": room, "signal": signal, "by": by, "asked_at": now}
    TrainingRun.objects.bulk_create(
        TrainingRun(method=SIGNALS[signal].method, **asked) for _ in range(runs)
    )


def add_history(second: Samples, minutes: int) -> None:
    """Store, for every sensor, as many batches and episodes as that much running leaves."""
    end, one = timezone.now() - timedelta(hours=1), ReadingBatch.of(0, second, now=timezone.now())
    with connection.cursor() as cursor:
        cursor.execute(
            """INSERT INTO devices_readingbatch (sensor_id, key, first_at, last_at, received_at,
                kind, layout, times, "values", pending, error)
            SELECT sensor.id, 0, at, at, at, 'samples', '', %s, %s, false, ''
            FROM generate_series(%s::timestamptz, %s, '1 second') AS at,
                devices_sensor AS sensor""",
            [bytes(one.times), bytes(one.values), end - timedelta(minutes=minutes), end],
        )
        for stay in Stay.objects.values(
            "resident_id", "room_id", sensor_id=F("resident__assignments__sensor")
        ):
            Episode.objects.bulk_create(
                Episode(
                    activity=(LYING, WALKING)[n % 2],
                    started_at=end - timedelta(minutes=3 * (n + 1)),
                    ended_at=end - timedelta(minutes=3 * n),
                    confidence=1,
                    **stay,
                )
                for n in range(minutes // 3)
            )
        cursor.execute("ANALYZE")
