"""Once a second: everything that waits on the clock. Deadlines are rows, so none is ever lost."""

from datetime import datetime, timedelta

from django.db.models import Q

from harweb.alerts import delivery, escalation, judging
from harweb.alerts.models import Screen
from harweb.alerts.rules import UNMONITORED
from harweb.monitoring import health, silence


def sweep_deadlines(*, now: datetime) -> None:
    up_since = health.up_since(now=now) or now
    silence.check_residents(now=now)
    # After a restart everything looks silent, until the gateways have had time to call again.
    hold = Q(kind=UNMONITORED)
    if now - up_since >= silence.OFFLINE_AFTER:
        silence.check_gateways(now=now)
        hold &= Q(resident__in=silence.behind_dead_gateways(now=now))
    judging.judge_due(now=now, hold=hold)
    escalation.escalate_due(now=now)
    delivery.send_due(now=now)
    Screen.objects.filter(seen_at__lt=now - timedelta(hours=1)).delete()
    # Last, so that a sweep that keeps failing counts as one that has stopped.
    health.beat(now=now)
