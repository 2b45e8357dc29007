"""One resident through random mishaps, with a script that knows what really happened."""

import os
from datetime import timedelta
from random import Random

import pytest

from harweb.alerts import actions
from harweb.alerts.rules.base import Reason
from harweb.monitoring.models import Uptime
from harweb.monitoring.sweep import sweep_deadlines
from harweb.reports import handover
from harweb.residents import admissions
from tests.home import NIGHT, decided

SECOND = timedelta(seconds=1)
# From each place: where they go, and what the sensor sees of it.
MOVES = {
    "bed": [("bed", [("lying", 40)]), ("up", [("lying", 10), ("walking", 30)])],
    "up": [
        ("up", [("walking", 10), ("lying", 2), ("walking", 28)]),
        ("bed", [("walking", 10), ("lying", 30)]),
        ("floor", [("walking", 10), ("fall", 2), ("lying", 28)]),
    ],
    "floor": [("floor", [("lying", 40)]), ("up", [("lying", 10), ("walking", 30)])],
}


class Night:
    def __init__(self, home, seed):
        self.home, self.random = home, Random(seed)
        self.resident = home.resident(signal="imu")
        self.now, self.place, self.heard_at = NIGHT, "up", None
        self.gateway_off_by, self.clocks_stepped = 0 * SECOND, False
        self.held, self.sent, self.falls, self.exits, self.log = [], [], 0, [], []
        self.got_up = set()
        Uptime.objects.create(started_at=home.since, seen_at=NIGHT)

    def live(self, late=False):
        place, script = self.random.choice(MOVES[self.place])
        self.falls += (self.place, place) == ("up", "floor")
        self.exits += [self.now + 10 * SECOND] * ((self.place, place) == ("bed", "up"))
        if (self.place, place) == ("floor", "up") and self.held:
            self.got_up.add(self.now + 10 * SECOND)
        self.log.append(f"{self.now:%T} {self.place} to {place}")
        batch = decided(self.resident.sensor, script, self.now + self.gateway_off_by)
        # A real device is never equally sure twice.
        batch["decisions"]["confidence"] = [self.random.uniform(0.6, 1) for _ in batch["time_s"]]
        self.place = place
        self.wait(40)
        if late:
            self.held.append(batch)
        else:
            self.send(batch)

    def send(self, batch):
        self.home.deliver(batch, now=self.now)
        self.sent.append(batch)
        self.heard_at = self.now

    def wait(self, seconds):
        self.now += seconds * SECOND
        Uptime.objects.filter(pk=Uptime.objects.last().pk).update(seen_at=self.now)

    def catch_up(self):
        while self.held:
            self.send(self.held.pop(self.random.randrange(len(self.held))))

    def late(self):
        self.live(late=True)

    def repeat(self):
        for batch in self.sent[-3:]:
            self.home.deliver(batch, now=self.now)

    def silence(self):
        self.wait(self.random.choice([40, 400, 4000]))

    def swap(self):
        admissions.take_back(self.resident.assignments.get(ended_at=None), now=self.now)
        self.resident.sensor = self.home.sensor("imu")
        admissions.assign_sensor(self.resident, self.resident.sensor, at=self.now)

    def move(self):
        admissions.move(self.resident, self.home.room(), now=self.now)

    def pause(self):
        reason, by = self.random.choice(Reason.values), self.home.nurse
        actions.pause_alerts(self.resident, Reason(reason), 90 * SECOND, "Why", by=by, now=self.now)

    def gateway_clock(self):
        self.catch_up()
        self.sent, self.clocks_stepped = [], True
        self.gateway_off_by = self.random.choice([-25, -600, 0, 600]) * SECOND

    def server_clock(self):
        self.catch_up()
        self.sent, self.clocks_stepped = [], True
        self.now -= 3600 * SECOND
        self.gateway_off_by += self.random.choice([0, 3600]) * SECOND
        self.heard_at = self.heard_at and self.heard_at - 3600 * SECOND

    def step(self, mishaps):
        event = self.random.choice(["live"] * len(mishaps) * 2 + mishaps)
        self.log.append(event)
        getattr(self, event)()
        if event == "server_clock" or self.random.random() < 0.3:
            self.home.deliver(now=self.now)
            sweep_deadlines(now=self.now)
        if self.home.tile(self.resident, self.now)["status"] == "live":
            assert self.now - self.heard_at <= 30 * SECOND, self.log


# For a longer search, set RANDOM_NIGHTS.
SEEDS = range(int(os.environ.get("RANDOM_NIGHTS", "3")))
EVERYDAY = ["late", "catch_up", "repeat", "silence", "swap", "move", "pause"]


@pytest.mark.parametrize("seed", SEEDS)
def test_every_fall_alerts_once_and_the_handover_agrees_with_the_alerts(home, seed):
    night = Night(home, seed)

    for _ in range(40):
        night.step(EVERYDAY)
    night.catch_up()
    night.step(["silence"])

    alerts = night.resident.alerts
    assert alerts.filter(kind="fall").count() == night.falls, night.log
    [line] = handover.lines(home.ward, NIGHT, night.now, now=night.now)
    alerted = set(alerts.filter(kind="bed_exit").values_list("spell__started_at", flat=True))
    pauses = night.resident.pauses.exclude(reason=Reason.IN_PERSON)
    unpaused = {
        at for at in line.risings if not any(p.started_at <= at < p.ends_at for p in pauses)
    }
    assert unpaused <= alerted, night.log
    # Getting off the floor passes for an exit for as long as the fall's batch is held up.
    assert alerted - night.got_up <= set(line.risings), night.log
    assert line.risings == night.exits, night.log


@pytest.mark.parametrize("seed", SEEDS)
def test_every_fall_alerts_once_whatever_the_clocks_do(home, seed):
    night = Night(home, seed)

    for _ in range(40):
        night.step([*EVERYDAY, "gateway_clock", "server_clock"])
    night.catch_up()

    assert night.resident.alerts.filter(kind="fall").count() == night.falls, night.log
