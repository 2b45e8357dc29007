"""Feeds the demo's sensors to the real ingest endpoint, and acts on the board's buttons."""

import logging
import time
from collections.abc import Mapping
from datetime import timedelta
from threading import Event, Lock
from typing import Protocol

from django.conf import settings
from django.utils import timezone

from devices.clock import as_us
from devices.models import Sensor, Ward
from harweb.accounts.models import User
from harweb.alerts import actions
from harweb.alerts.rules.ward import ROUTINE_CHANGE, UNUSUAL_NIGHT
from harweb.alerts.states import Outcome, State
from harweb.demo import history, staffing, supply
from harweb.demo.history import COLLEAGUE
from harweb.demo.rooms import Switch
from harweb.gateway.client import Uplink, batch_of
from harweb.gateway.edge import Edge
from harweb.gateway.outbox import Outbox
from pipeline.errors import InputError
from pipeline.recording import Samples
from pipeline.signals import SIGNALS

logger = logging.getLogger(__name__)

EVERY_S = 0.5
FAILS_FOR_S = 150
# When the power is back, the gateway starts first, and then its sensors one by one.
GATEWAY_STARTS_S, SENSORS_APART_S = 6, 2
# So that a demo left running is not buried in alerts.
COLLEAGUE_COMES_AFTER = timedelta(minutes=8)

current: "Director | None" = None


class Performer(Protocol):
    def samples(self, until_us: int) -> Samples: ...

    def cue(self, name: str) -> bool:
        """Act out ``get-up``, ``fall``, ``call`` or ``bathroom`` now, or say that they cannot."""


class Director:
    def __init__(self, ward: Ward, url: str, cast: Mapping[str, Performer]) -> None:
        global current
        self.ward, self.cast, self.lock = ward, cast, Lock()
        self.sensors = list(Sensor.objects.filter(serial__in=cast).select_related("gateway"))
        gateways = sorted({sensor.gateway for sensor in self.sensors}, key=lambda g: g.pk)
        self.uplinks = {gateway: Uplink(url, gateway.issue_key()) for gateway in gateways}
        self.failing, self.fails_until = gateways[-1], 0.0
        self.sensors_apart_s = 0
        self.lingering: set[int] = set()
        """The residents who were sent for a long stay in the bathroom, until they are there."""
        # Raw radar is too heavy for a ward's network, so each has an edge of its own.
        self.edges = {
            sensor: Edge(
                sensor.serial,
                SIGNALS[sensor.signal],
                self.uplinks[sensor.gateway],
                Outbox(settings.DATA_DIR / f"edge-{sensor.serial}.sqlite3"),
            )
            for sensor in self.sensors
            if sensor.room_id and sensor.streams
        }
        self.supply = supply.Supply(ward, gateways)
        current = self

    def run(self, until: Event) -> None:
        while not until.wait(EVERY_S):
            try:
                self.step()
                self._skip_waits()
                self._tidy_up()
            except Exception as error:
                if not until.is_set():
                    logger.warning("The demo missed a beat: %s", error)

    def step(self) -> None:
        with self.lock:
            now_us = as_us(timezone.now())
            acted = [(sensor, self.cast[sensor.serial].samples(now_us)) for sensor in self.sensors]
            heard = set(filter(self._is_heard, self.sensors))
            for sensor in set(self.sensors) - heard:
                if isinstance(switch := self.cast[sensor.serial], Switch):
                    switch.went_unheard()
        for gateway, uplink in self.uplinks.items():
            if gateway == self.failing and time.monotonic() < self.fails_until:
                continue
            own = [(s, samples) for s, samples in acted if s.gateway == gateway and len(samples)]
            own = [(sensor, samples) for sensor, samples in own if sensor in heard]
            worn = [(sensor, samples) for sensor, samples in own if sensor not in self.edges]
            uplink.send([batch_of(s.serial, SIGNALS[s.signal], samples) for s, samples in worn])
            for sensor, samples in own:
                if edge := self.edges.get(sensor):
                    edge.feed(samples)
                    edge.sync()

    def _is_heard(self, sensor: Sensor) -> bool:
        behind = [each for each in self.sensors if each.gateway == self.failing]
        if sensor not in behind:
            return True
        wait_s = (behind.index(sensor) + 1) * self.sensors_apart_s
        return time.monotonic() >= self.fails_until + wait_s

    def cue(self, name: str) -> str:
        """Start something, and say what to watch for."""
        if name in supply.CUES:
            if name in supply.CUTS_POWER:
                self.fails_until = time.monotonic() + supply.CUES[name][0] + GATEWAY_STARTS_S
                self.sensors_apart_s = SENSORS_APART_S
            else:
                self.fails_until = 0
            return self.supply.cue(name)
        if name == "gateway":
            self.fails_until, self.sensors_apart_s = time.monotonic() + FAILS_FOR_S, 0
            return f"{self.failing} has gone silent. Its alert follows in about a minute."
        with self.lock:
            for sensor in self.sensors:
                given = sensor.assignments.filter(ended_at=None).first()
                if given and self._is_heard(sensor) and self.cast[sensor.serial].cue(name):
                    if name == "bathroom":
                        self.lingering.add(given.resident_id)
                        return f"Watch {given.resident}. Once they are there, the wait is skipped."
                    return f"Watch {given.resident}."
        raise InputError("Nobody on this ward can act that out just now.")

    def _skip_waits(self) -> None:
        with self.lock:
            now = timezone.now()
            self.lingering = {pk for pk in self.lingering if not history.lengthen_stay(pk, now=now)}

    def _tidy_up(self) -> None:
        now = timezone.now()
        staffing.keep_on_shift(self.ward, now=now)
        waiting = self.ward.alerts.filter(
            state=State.OPEN, raised_at__lt=now - COLLEAGUE_COMES_AFTER
        )
        for alert in waiting.exclude(kind__in=[ROUTINE_CHANGE.name, UNUSUAL_NIGHT.name]):
            colleague = User.objects.get(username=COLLEAGUE)
            actions.resolve_alert(alert.pk, Outcome.ASSISTED, by=colleague, now=now)
