"""Once a second: everything that waits on the clock. Deadlines are rows, so none is ever lost."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Q, QuerySet

from harweb.alerts import contacts, delivery, escalation, shifts, timers
from harweb.alerts.models import Screen, Spell
from harweb.alerts.notifications import paging
from harweb.alerts.rules.watching import UNMONITORED
from harweb.care import looking_in, overdue
from harweb.core.failures import Failures
from harweb.core.limits import DATABASE_DOWN
from harweb.core.precompiled import Precompiled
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
        looking_in.settle_doubts,
        partial(reconcile.reconcile, settled=settled),
        partial(_fire_timers, settled=settled),
        shifts.end_lapsed,
        contacts.follow_hours,
        overdue.raise_due,
        escalation.escalate_due,
        paging.page,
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


@Precompiled
def _timed_out(now: datetime) -> QuerySet[Spell]:
    return Spell.objects.filter(review_at__lte=now)


@Precompiled
def _old_screens(now: datetime) -> QuerySet[Screen]:
    return Screen.objects.filter(seen_at__lt=now - timedelta(hours=1))


def _fire_timers(*, settled: bool, now: datetime) -> None:
    timed_out, reminding = _timed_out.exists(now), settled and reminders.may_be_due(now=now)
    if not (timed_out or reminding):
        return
    hold = Q(kind=UNMONITORED)
    if settled:
        hold &= Q(resident__in=reconcile.reported(now=now))
    with Failures() as failures:
        if timed_out:
            with failures.kept():
                timers.judge_due(now=now, hold=hold)
        if reminding:
            reminders.remind_due(now=now, hold=hold)


def _forget_screens(*, now: datetime) -> None:
    if _old_screens.exists(now):
        _old_screens(now).delete()
