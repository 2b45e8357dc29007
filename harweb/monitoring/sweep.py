"""Once a second: everything that waits on the clock. Deadlines are rows, so none is ever lost."""

from datetime import datetime, timedelta

from django.db.models import Q

from harweb.alerts import delivery, escalation, judging
from harweb.alerts.models import Screen
from harweb.alerts.rules import UNMONITORED
from harweb.faults import review
from harweb.faults.findings import OFFLINE_AFTER
from harweb.integrations import feed, webhooks
from harweb.monitoring import health, silence


def sweep_deadlines(*, now: datetime) -> None:
    up_since = health.up_since(now=now) or now
    silence.check_residents(now=now)
    # After a restart everything looks silent, until the gateways have had time to call again.
    settled = now - up_since >= OFFLINE_AFTER
    review.review(now=now, settled=settled)
    hold = Q(kind=UNMONITORED)
    if settled:
        hold &= Q(resident__in=review.reported(now=now))
    judging.judge_due(now=now, hold=hold)
    escalation.escalate_due(now=now)
    delivery.send_due(now=now)
    feed.publish(now=now)
    webhooks.send_due(now=now)
    Screen.objects.filter(seen_at__lt=now - timedelta(hours=1)).delete()
    # Last, so that a sweep that keeps failing counts as one that has stopped.
    health.beat(now=now)
