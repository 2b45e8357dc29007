"""The demo's twelve simulated residents."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import NamedTuple

import msgspec
import numpy as np
from django.utils import timezone

from devices.clock import as_us
from devices.models import Gateway, ReadingBatch, Room, Sensor, Ward
from harweb.accounts.models import User
from harweb.alerts.models import CarePlan
from harweb.alerts.presets import PRESETS
from harweb.demo import history
from harweb.demo.director import COLLEAGUE
from harweb.residents import admissions
from pipeline import bundles
from pipeline.activities import FALL, LYING, SITTING_ON_CHAIR, WALKING
from pipeline.recording import Samples
from pipeline.signals import SIGNALS
from pipeline.simulation import routines
from pipeline.simulation.actors import Actor, record
from pipeline.simulation.radar import RadarRoom
from pipeline.simulation.routines import Habits, Step
from recognition.training import labels, registry


class Part(NamedTuple):
    name: str
    signal: str
    risk: str
    taught: bool = True


PARTS = (
    Part("Edith Marlow", "rfid", "standard"),
    Part("Arthur Penn", "rfid", "high"),
    Part("Mei-Ling Shaw", "imu", "standard"),
    Part("Oskar Lindqvist", "rfid", "low"),
    Part("Rosa Ferreira", "rfid", "standard"),
    Part("Walter Okafor", "imu", "low"),
    Part("Ingrid Bauer", "uwb", "standard"),
    Part("Samuel Adeyemi", "rfid", "low"),
    Part("Nora Quinlan", "imu", "high"),
    Part("Henri Vasseur", "rfid", "low"),
    Part("Leela Raman", "fmcw", "standard"),
    Part("Tomasz Wolny", "rfid", "standard", taught=False),
)
HISTORY = timedelta(days=30)
REST_S = (8 * 60, 40 * 60)
# This resident has lately been up much more at night, so that there is a change to notice.
RESTLESS, RESTLESS_FOR = 4, timedelta(days=6)


def _serial(index: int) -> str:
    return f"sim-{index + 1:02}"


def build(ward: Ward, *, now: datetime) -> None:
    gateways = [
        Gateway.objects.create(ward=ward, name=f"{side} gateway") for side in ("East", "West")
    ]
    since = now - HISTORY
    taught: dict[str, list[Room]] = {}
    for index, part in enumerate(PARTS):
        room = ward.rooms.create(name=str(index + 1))
        resident = admissions.admit(part.name, room, at=since, simulated=True)
        history.agree(resident, now=since)
        sensor = Sensor.objects.create(
            gateway=gateways[index >= 8],
            serial=_serial(index),
            signal=part.signal,
            simulated=True,
            room=None if SIGNALS[part.signal].columns else room,
        )
        admissions.assign_sensor(resident, sensor, at=since)
        rules = msgspec.to_builtins(PRESETS[part.risk].settings)
        CarePlan.objects.create(resident=resident, rules=rules)
        if part.taught and part.signal != "imu":
            taught.setdefault(part.signal, []).append(room)
        if sensor.room_id:
            _store_clip(sensor, [(SITTING_ON_CHAIR, 4), (WALKING, 10)], now - timedelta(hours=3))
        if not part.taught:
            _store_lesson(sensor, room, now - timedelta(hours=3))
    for name, after_s in (("Simulated charge nurse", 120), ("Simulated manager", 300)):
        ward.contacts.create(name=name, address="demo@example.org", after_s=after_s)
    for signal, rooms in taught.items():
        # The simulated rooms are all alike, so one model serves them all.
        [version] = registry.register(_train(signal), ward, None, "Simulated for the demo", now=now)
        registry.promote(version, rooms, by=None, now=since)


def _train(signal: str) -> bundles.Bundle:
    if SIGNALS[signal].columns:
        scripts = [routines.rounds(LYING, (15, 30), np.random.default_rng(n)) for n in range(3)]
        lessons = [
            record(signal, [(LYING, 20)], islice(s, 9), seed=n) for n, s in enumerate(scripts)
        ]
    else:
        lessons = [RadarRoom(SIGNALS[signal], seed=0).lesson()]
    return bundles.train(SIGNALS[signal].method, lessons, {}, simulated=True)


def _store_clip(sensor: Sensor, script: list[Step], at: datetime) -> None:
    acted = record(sensor.signal, script).samples
    samples = Samples(acted.time_us + as_us(at), acted.values)
    ReadingBatch.of(sensor.pk, samples, kind=ReadingBatch.Kind.CLIP, now=at).save()


def _store_lesson(sensor: Sensor, room: Room, at: datetime) -> None:
    """Leave one room taught but not yet trained, so that "Train now" has something to do."""
    script = [
        (LYING, 20.0),
        *islice(routines.rounds(LYING, (15, 30), np.random.default_rng(9)), 24),
    ]
    _store_clip(sensor, script, at)
    teacher = User.objects.get(username=COLLEAGUE)
    for activity, length_s in script:
        labels.teach(sensor, room, activity, by=teacher, now=at)
        at += timedelta(seconds=length_s)
    labels.teach(sensor, room, None, by=teacher, now=at)


def catch_up(ward: Ward, *, now: datetime) -> None:
    """Make up the time since the demo last ran, or on its first run the last month."""
    for index in range(len(PARTS)):
        usual = Habits.drawn(np.random.default_rng(index))
        changed_on = timezone.localdate(now - RESTLESS_FOR) if index == RESTLESS else None
        lately = replace(usual, night_risings=4.5)
        sensor = Sensor.objects.get(serial=_serial(index))
        history.make_up(sensor, usual, (changed_on, lately), since=now - HISTORY, now=now)


class Resident:
    def __init__(self, index: int, *, speed: float, now: datetime) -> None:
        self.part, self.rng = PARTS[index], np.random.default_rng(index)
        self.rest_s = (REST_S[0] / speed, REST_S[1] / speed)
        is_night = not 7 <= timezone.localtime(now).hour < 21
        start = (
            LYING if index < 3 or (is_night and index % 4) or index % 3 == 2 else SITTING_ON_CHAIR
        )
        # The first resident is about to get up, so that nobody waits long for an alert.
        first_rest_s = 8 if index == 0 else 30 + self.rng.uniform(60, REST_S[1]) / speed
        # A wearable learns which way is up from a few steps.
        steps = [(WALKING, 12.0)] * (self.part.signal == "imu")
        script = chain(steps, [(start, first_rest_s)], self._rounds(start))
        self.actor = Actor(self.part.signal, script, as_us(now), seed=index)

    def _rounds(self, start: str) -> Iterator[Step]:
        return routines.rounds(start, self.rest_s, self.rng)

    def samples(self, until_us: int) -> Samples:
        # A machine that slept must not wake up to hours of samples.
        self.actor.now_us = max(self.actor.now_us, until_us - 10_000_000)
        return self.actor.act(until_us)[0]

    def cue(self, name: str) -> bool:
        activity = self.actor.activity
        if name == "get-up" and activity in (LYING, SITTING_ON_CHAIR) and self.part.risk != "low":
            self.actor.follow(self._rounds(activity))
        elif name == "fall" and self.part.signal != "rfid" and activity not in (FALL, WALKING):
            steps = [
                (WALKING, 4.0),
                (FALL, 90.0),
                (WALKING, 15.0),
                (SITTING_ON_CHAIR, self.rest_s[0]),
            ]
            self.actor.follow(chain(steps, self._rounds(SITTING_ON_CHAIR)))
        else:
            return False
        return True


def cast(*, speed: float, now: datetime) -> dict[str, Resident]:
    return {_serial(index): Resident(index, speed=speed, now=now) for index in range(len(PARTS))}
