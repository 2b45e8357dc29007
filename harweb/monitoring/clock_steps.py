"""When the server's clock is set back, move all that is waiting back with it."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet

from devices.models import (
    Circuit,
    Commissioning,
    Fault,
    Gateway,
    Listener,
    Maintenance,
    Sensor,
    SensorNotice,
    Ward,
)
from devices.readings import MAX_AHEAD
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert, Delivery, Pause, Push, Screen, Spell, Subscription
from harweb.care.models import Check, ObservationSeries
from harweb.core.push import refresh_on_commit
from harweb.integrations.models import WebhookDelivery
from harweb.monitoring.health import STALE_AFTER, last_run
from harweb.monitoring.models import Uptime
from recognition.models import Agreement, Assignment, Deployment, RoomTrack, Stay, Track

# A clock that goes back further, such as to 1970 before it is set, must not change any record.
MOST_REDATED = timedelta(hours=26)


def catch_up(*, now: datetime) -> None:
    if _step(now):
        with transaction.atomic():
            list(Sensor.objects.order_by("pk").select_for_update(no_key=True).values("pk"))
            lock_wards(ward_ids := list(Ward.objects.values_list("pk", flat=True)))
            if step := _step(now):
                _shift(step, now)
                Uptime.objects.create(started_at=now, seen_at=now, set_back=step)
                refresh_on_commit(ward_ids)


def _step(now: datetime) -> timedelta | None:
    run = last_run(now)
    return run.seen_at - now if run and run.seen_at - now > STALE_AFTER else None


def _shift(step: timedelta, now: datetime) -> None:
    def back(rows: QuerySet[Any], *fields: str) -> None:
        rows.update(**{field: F(field) - step for field in fields})

    was = now + step
    back(Spell.objects.exclude(review_at=None), "review_at")
    if step <= MOST_REDATED:
        back(Spell.objects.filter(ended_at=None), "earliest_at", "started_at")
        back(Pause.objects.filter(ends_at__gt=was), "started_at", "ends_at")
        back(Maintenance.objects.filter(ends_at__gt=was), "ends_at")
        back(Commissioning.objects.filter(ends_at__gt=was), "started_at", "ends_at")
        # A check that seemed fresher than it is would put off the next one.
        back(Check.objects.filter(at__gt=now), "at", "recorded_at")
        back(ObservationSeries.objects.filter(ends_at__gt=was), "started_at", "ends_at")
        _bring_into_force(now)
    back(Alert.objects.exclude(escalate_at=None), "escalate_at")
    for outbox in (Delivery, Push, WebhookDelivery):
        back(outbox.objects.exclude(try_at=None), "try_at")
    back(Subscription.objects.all(), "wait_until", "trying_since")
    # What was last heard must age, or the dead would look alive until the clock came round.
    for heard in (Gateway, Circuit, Screen):
        back(heard.objects.all(), "seen_at")
    back(Gateway.objects.all(), "lost_at")
    back(RoomTrack.objects.all(), "due_at", "checked_at")
    back(Listener.objects.all(), "beat_at", "ok_at")
    back(SensorNotice.objects.all(), "at")
    back(Track.objects.all(), "seen_at", "known_at", "since", "looked_at")
    # If the gateways' clocks went back too, their new samples must not pass for old ones.
    Track.objects.filter(last_at__gt=now + MAX_AHEAD).update(
        last_at=None, state=b"", state_at=None, stamp=None
    )


def _bring_into_force(now: datetime) -> None:
    """A sensor that was handed out in the hour that comes again must not wait for it."""
    for model in (Stay, Assignment, Agreement, Deployment, Fault):
        model.objects.filter(started_at__gt=now).update(started_at=now)
        model.objects.filter(ended_at__gt=now).update(ended_at=now)
    Track.objects.filter(held_since__gt=now).update(held_since=now)
