"""The demo's twelve simulated residents."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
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
from harweb.demo import care, history, rooms, staffing
from harweb.demo.director import Performer
from harweb.demo.history import COLLEAGUE
from harweb.residents import admissions
from pipeline import bundles
from pipeline.activities import FALL, IN_ROOM, LYING, ON_BED, SITTING_ON_CHAIR, WALKING
from pipeline.recording import Samples
from pipeline.signals import SIGNALS, STATE
from pipeline.simulation import routines
from pipeline.simulation.actors import Actor, record
from pipeline.simulation.radar import RadarRoom
from pipeline.simulation.rooms import MAT
from pipeline.simulation.routines import Habits, Step
from recognition import fall_cover
from recognition.training import labels, registry


class Part(NamedTuple):
    name: str
    signal: str
    risk: str
    taught: bool = True


PARTS = (
    Part("Edith Marlow", "rfid", "standard"),
    Part("Arthur Penn", "state", "high"),
    Part("Mei-Ling Shaw", "imu", "standard"),
    Part("Oskar Lindqvist", "state", "low"),
    Part("Rosa Ferreira", "rfid", "standard"),
    Part("Walter Okafor", "imu", "low"),
    Part("Ingrid Bauer", "uwb", "standard"),
    Part("Samuel Adeyemi", "state", "standard"),
    Part("Nora Quinlan", "imu", "high"),
    Part("Henri Vasseur", "state", "low"),
    Part("Leela Raman", "fmcw", "standard"),
    Part("Tomasz Wolny", "rfid", "standard", taught=False),
)
HISTORY = timedelta(days=30)
REST_S = (8 * 60, 40 * 60)
# This resident has lately been up much more at night, so that there is a change to notice.
RESTLESS, RESTLESS_FOR = 4, timedelta(days=6)
# This one walks less and more slowly each day, and that one had a single bad night.
DECLINING, DECLINING_FOR, UP_LAST_NIGHT = 5, timedelta(days=12), 7


def _serial(index: int) -> str:
    return f"sim-{index + 1:02}"


def _main_sensor(index: int) -> Sensor:
    """Return a resident's one sensor, or else their mat."""
    return Sensor.objects.get(serial__in=[_serial(index), rooms.serial_of(_serial(index), MAT)])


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
        rules = msgspec.to_builtins(PRESETS[part.risk].settings)
        CarePlan.objects.create(resident=resident, rules=rules)
        if part.signal == STATE.name:
            rooms.fit(resident, room, gateways[index >= 8], rooms.KIT, _serial(index), at=since)
            continue
        sensor = Sensor.objects.create(
            gateway=gateways[index >= 8],
            serial=_serial(index),
            signal=part.signal,
            simulated=True,
            room=None if SIGNALS[part.signal].columns else room,
        )
        admissions.assign_sensor(resident, sensor, at=since)
        if part.taught and part.signal != "imu":
            taught.setdefault(part.signal, []).append(room)
        if sensor.room_id:
            _store_clip(sensor, [(SITTING_ON_CHAIR, 4), (WALKING, 10)], now - timedelta(hours=3))
        if not part.taught:
            _store_lesson(sensor, room, now - timedelta(hours=3))
    staffing.add_contacts(ward)
    for signal, served in taught.items():
        # The simulated rooms are all alike, so one model serves them all.
        [version] = registry.register(_train(signal), ward, None, "Simulated for the demo", now=now)
        registry.promote(version, served, by=None, now=since)
        radars = Sensor.objects.filter(room__in=served, signal=signal)
        fall_cover.note_taught(version, radars.values_list("pk", "room"), now=since)
    care.build(ward, now=now)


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
    care.catch_up(ward, now=now)
    for index in range(len(PARTS)):
        habits_on = partial(_habits, index, timezone.localdate(now))
        history.make_up(_main_sensor(index), habits_on, since=now - HISTORY, now=now)


def _habits(index: int, today: date, day: date) -> Habits:
    usual, ago = Habits.drawn(np.random.default_rng(index)), today - day
    if index == RESTLESS and ago <= RESTLESS_FOR:
        return replace(usual, night_risings=4.5)
    if index == UP_LAST_NIGHT and not ago:
        return replace(usual, night_risings=7)
    if index == DECLINING and ago < DECLINING_FOR:
        gone = 1 - ago / DECLINING_FOR
        return replace(usual, vigour=1 - 0.55 * gone, retires_at_h=usual.retires_at_h - 1.5 * gone)
    return usual


def _first_rest(index: int, *, speed: float, now: datetime) -> Step:
    is_night = not 7 <= timezone.localtime(now).hour < 21
    lies = index < 3 or (is_night and index % 4) or index % 3 == 2
    rest_s = 30 + np.random.default_rng(index).uniform(60, REST_S[1]) / speed
    # The first resident is about to get up, so that nobody waits long for an alert.
    return LYING if lies else SITTING_ON_CHAIR, rest_s if index else 8


class Resident:
    def __init__(
        self, index: int, signal: str, first: Step, rest_s: tuple[float, float], now_us: int
    ) -> None:
        self.part, self.rng = PARTS[index]._replace(signal=signal), np.random.default_rng(index)
        self.rest_s = rest_s
        # A wearable learns which way is up from a few steps.
        steps = [(WALKING, 12.0)] * (signal == "imu")
        self.actor = Actor(
            signal, chain(steps, [first], self._rounds(first[0])), now_us, seed=index
        )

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


def cast(*, speed: float, now: datetime) -> dict[str, Performer]:
    """Act for the sensors that the ward has, which a demo that is started again keeps."""
    performers: dict[str, Performer] = {}
    rest_s = (REST_S[0] / speed, REST_S[1] / speed)
    for index, part in enumerate(PARTS):
        sensor, first = _main_sensor(index), _first_rest(index, speed=speed, now=now)
        if sensor.streams:
            performers[sensor.serial] = Resident(index, sensor.signal, first, rest_s, as_us(now))
        else:
            first = (ON_BED if first[0] == LYING else IN_ROOM, first[1])
            life = rooms.SimulatedLife(_serial(index), first, rest_s, part.risk, as_us(now))
            performers |= life.cast
    return performers
