"""The demo on real older-people trials: each room's model never saw the trials that it is shown."""

from collections import defaultdict
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from devices.clock import as_us
from devices.models import Gateway, Sensor, Ward
from harweb.demo import history
from harweb.gateway.replay import INTERVAL_US, Showing
from harweb.residents import admissions
from pipeline import bundles
from pipeline.activities import IN_BED
from pipeline.errors import InputError
from pipeline.formats import reader_named
from pipeline.recording import US_PER_S, Recording, Samples
from recognition.training import registry

MOST_SHOWN_A_ROOM = 6
# This much is kept on either side of every change of activity.
MOVEMENT_US = 15 * US_PER_S


class Trials(NamedTuple):
    learned: list[Recording]
    shown: list[Recording]

    @property
    def title(self) -> str:
        return "Recorded trials"

    def build(self, ward: Ward, *, now: datetime) -> None:
        gateway, rooms = Gateway.objects.create(ward=ward, name="Replay"), defaultdict(list)
        for number, trial in enumerate(self.shown, 1):
            rooms[trial.room].append(room := ward.rooms.create(name=str(number)))
            resident = admissions.admit(f"Recorded trial {_serial(trial)}", room, at=now)
            history.agree(resident, now=now)
            sensor = Sensor.objects.create(gateway=gateway, serial=_serial(trial), signal="rfid")
            admissions.assign_sensor(resident, sensor, at=now)
        bundle = bundles.train("rfid", self.learned, {})
        versions = registry.register(bundle, ward, None, "Trained on recorded trials", now=now)
        for room_name, version in zip(bundle.models, versions, strict=True):
            registry.promote(version, rooms[room_name], by=None, now=now)

    def cast(self, *, speed: float, now: datetime) -> dict[str, "Loop"]:
        # Every third trial joins shortly before its first bed exit, so that alerts come soon.
        return {
            _serial(trial): Loop(
                _with_shorter_rests(trial, speed),
                exit_in_s=None if index % 3 else 20 + 2 * index,
                now=now,
            )
            for index, trial in enumerate(self.shown)
        }


def read(path: Path) -> Trials:
    reader, rooms = reader_named("older-people", {}), defaultdict(list)
    for file in reader.find([path]):
        recording = reader.read(file, labels=True)
        rooms[recording.room].append(recording)
    trials = Trials([], [])
    for room, own in rooms.items():
        if len(own) < 2:
            raise InputError(f"The demo needs two trials or more from {room or 'the room'}.")
        # Neighbouring trials are often of one person, so the last ones are held out together.
        cut = len(own) - max(len(own) // 4, 1)
        trials.learned.extend(own[:cut])
        with_exits_first = sorted(own[cut:], key=lambda trial: _first_exit_us(trial) is None)
        trials.shown.extend(with_exits_first[:MOST_SHOWN_A_ROOM])
    return trials


def _serial(trial: Recording) -> str:
    return Path(trial.name).stem


def _first_exit_us(trial: Recording) -> int | None:
    assert trial.labels is not None
    in_bed = np.isin(trial.labels, list(IN_BED))
    exits = np.flatnonzero(in_bed[:-1] & ~in_bed[1:])
    return int(trial.samples.time_us[exits[0] + 1]) if len(exits) else None


def _with_shorter_rests(trial: Recording, speed: float) -> Recording:
    """Cut out the middle of each long stretch of one activity."""
    assert trial.labels is not None
    time_us, keep = trial.samples.time_us.copy(), np.ones(len(trial.samples), bool)
    changes = np.flatnonzero(trial.labels[1:] != trial.labels[:-1]) + 1
    for rows in np.split(np.arange(len(time_us)), changes):
        first, last = time_us[rows[0]] + MOVEMENT_US, time_us[rows[-1]] - MOVEMENT_US
        if (cut_us := round((last - first) * (1 - 1 / max(speed, 1)))) > 0:
            keep[rows] = (time_us[rows] <= first) | (time_us[rows] > first + cut_us)
            time_us[rows[0] :][time_us[rows[0] :] > first + cut_us] -= cut_us
    samples = Samples(time_us, trial.samples.values)[keep]
    return Recording(trial.signal, samples, trial.name, trial.labels[keep])


class Loop:
    """One trial, played over and over."""

    def __init__(self, trial: Recording, *, exit_in_s: float | None, now: datetime) -> None:
        self.sent_us, exit_us = as_us(now), _first_exit_us(trial)
        skip_us = max(exit_us - round(exit_in_s * US_PER_S), 0) if exit_us and exit_in_s else 0
        self.showing = Showing(_serial(trial), trial, self.sent_us + 1 - skip_us)

    def samples(self, until_us: int) -> Samples:
        if self.sent_us > self.showing.end_us:
            self.showing = self.showing._replace(start_us=until_us + INTERVAL_US)
        after_us, self.sent_us = self.sent_us, until_us
        return self.showing.between(after_us, until_us)

    def cue(self, name: str) -> bool:
        return False
