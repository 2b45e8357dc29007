"""Make things happen on a running server."""

import time
from contextlib import suppress
from datetime import timedelta

from django.db import OperationalError
from django.utils import timezone

from devices.models import ReadingBatch
from harweb.alerts.models import Alert
from harweb.alerts.timers import open_alert
from harweb.gateway.client import Uplink, batch_of
from pipeline.signals import SIGNALS
from tests.home import acted


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result


def all_recognised():
    def none_waits():
        # After PostgreSQL was killed, this process's own pool may take a while to connect again.
        with suppress(OperationalError):
            return not ReadingBatch.objects.filter(pending=True).exists()

    until(none_waits)


def has_just(home, url, resident, script, ago_s=0):
    """Post, over HTTP, a ``script`` that ended ``ago_s`` seconds ago."""
    sensor, length_s = resident.sensor, sum(seconds for _, seconds in script)
    samples = acted(script, timezone.now() - timedelta(seconds=length_s + ago_s), sensor.signal)
    batch = batch_of(sensor.serial, SIGNALS[sensor.signal], samples)
    assert Uplink(url, home.key).send([batch], patience_s=60) == []


def raise_alert(resident, kind="bed_exit", priority="medium"):
    now = timezone.now()
    where = {"ward": resident.ward, "room": resident.stay.room, "resident": resident}
    alert = Alert(
        kind=kind, priority=priority, state="open", occurred_at=now, raised_at=now, **where
    )
    open_alert(alert, now=now)
    return alert
