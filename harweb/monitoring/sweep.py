"""Once a second: everything that waits on the clock. Deadlines are rows, so none is ever lost."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Q

from harweb.alerts import delivery, escalation, timers
from harweb.alerts.models import Screen
from harweb.alerts.rules.watching import UNMONITORED
from harweb.core.limits import DATABASE_DOWN
from harweb.faults import reconcile
from harweb.integrations import feed
from harweb.monitoring import (
    clock_steps,
    device_checks,
    health,
    heartbeat,
    quiet_rooms,
    reminders,
    silence,
)
from harweb.webhooks import sending

logger = logging.getLogger(__name__)


def sweep_deadlines(*, now: datetime) -> None:
    clock_steps.catch_up(now=now)
    settled = device_checks.has_settled(now=now)
    steps: list[Callable[..., object]] = [
        partial(quiet_rooms.check_rooms, settled=settled),
        silence.check_residents,
        partial(reconcile.reconcile, settled=settled),
        partial(_fire_timers, settled=settled),
        escalation.escalate_due,
        delivery.send_due,
        feed.publish,
        sending.send_due,
        heartbeat.send_due,
        _forget_screens,
    ]
    failed = False
    for step in steps:
        try:
            step(now=now)
        except DATABASE_DOWN:
            raise
        except Exception:
            # A fall must still escalate while, say, the review of devices is failing.
            logger.exception("A step of the sweep failed")
            failed = True
    # A sweep that keeps failing counts as one that has stopped, and every screen says so.
    if not failed:
        health.beat(now=now)


def _fire_timers(*, settled: bool, now: datetime) -> None:
    hold = Q(kind=UNMONITORED)
    if settled:
        hold &= Q(resident__in=reconcile.reported(now=now))
    timers.judge_due(now=now, hold=hold)
    if settled:
        reminders.remind_due(now=now, hold=hold)


def _forget_screens(*, now: datetime) -> None:
    Screen.objects.filter(seen_at__lt=now - timedelta(hours=1)).delete()
