"""Number events after they are committed, so that a reader who resumes misses none.

Row ids are given out before a commit, so a slow transaction's row can appear behind a reader's
cursor. Positions are given only to rows that are already visible, by one transaction at a time.
"""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Max, QuerySet

from harweb.alerts.models import AlertEvent
from harweb.core.failures import Failures
from harweb.core.precompiled import Precompiled
from harweb.integrations.models import Event, Feed, Webhook, WebhookDelivery
from recognition.models import Resident

AT_ONCE = 500


def announce(verb: str, resident: Resident, ward_id: int, *, now: datetime, **more: Any) -> None:
    """Add an event about a resident, in the caller's transaction."""
    data = _about(resident) | {"ward": ward_id} | more
    Event.objects.create(
        type=f"resident.{verb}", at=now, ward_id=ward_id, resident=resident, data=data
    )


def announce_erasure(resident: Resident, *, now: datetime) -> None:
    """This one outlives the resident, so that the systems of every ward they had can erase too."""
    for ward_id in sorted({resident.ward_id, *resident.stays.values_list("room__ward", flat=True)}):
        data = {"resident": resident.pk, "ward": ward_id}
        Event.objects.create(type="resident.erased", at=now, ward_id=ward_id, data=data)


def _about(resident: Resident | None) -> dict[str, Any]:
    return {"resident": resident and resident.pk, "external_id": resident and resident.external_id}


def _of_step(step: AlertEvent) -> Event:
    alert = step.alert
    data = _about(alert.resident) | {
        "alert": alert.pk,
        "ward": alert.ward_id,
        "room": alert.room_id,
        "room_name": alert.room and alert.room.name,
        "title": str(alert),
        "occurred_at": alert.occurred_at.isoformat(),
        "occurred_by": alert.occurred_by and alert.occurred_by.isoformat(),
        **{
            name: getattr(alert, name) for name in ("kind", "priority", "state", "outcome", "drill")
        },
    }
    return Event(
        type=f"alert.{step.move}",
        at=step.at,
        ward_id=alert.ward_id,
        resident_id=alert.resident_id,
        data=data,
    )


def _locked() -> Feed:
    return Feed.objects.select_for_update().get_or_create(pk=1)[0]


@Precompiled
def _unpublished(now: datetime) -> QuerySet[AlertEvent]:
    return AlertEvent.objects.filter(published=False)


@Precompiled
def _unnumbered(now: datetime) -> QuerySet[Event]:
    return Event.objects.filter(position=None).order_by("pk")


def publish(*, now: datetime) -> None:
    """Number what is new, and queue its webhooks. With nothing new it is two small queries."""
    if not (_unpublished.exists(now) or _unnumbered.exists(now)):
        return
    steps = _unpublished(now).select_related("alert__room", "alert__resident")
    waiting = _unnumbered(now)
    with Failures() as failures, transaction.atomic():
        feed = _locked()
        own, made = list(waiting[:AT_ONCE]), dict[int, Event]()
        for step in steps[:AT_ONCE]:
            with failures.kept():
                made[step.pk] = _of_step(step)
        for event in (events := [*own, *made.values()]):
            event.position = feed.head = feed.head + 1
        Event.objects.bulk_update(own, ["position"])
        Event.objects.bulk_create(made.values())
        AlertEvent.objects.filter(pk__in=made).update(published=True)
        feed.save()
        WebhookDelivery.objects.bulk_create(
            WebhookDelivery(
                webhook=hook,
                resident_id=event.resident_id,
                payload=event.payload,
                urgency=event.urgency,
                created_at=now,
                try_at=now,
            )
            for hook in Webhook.objects.in_wards({event.ward_id for event in events})
            for event in events
            if event.ward_id == hook.ward_id and (not hook.types or event.type in hook.types)
        )


def state() -> Feed:
    return Feed.objects.first() or Feed()


@transaction.atomic
def give_up_before(cutoff: datetime) -> QuerySet[Event]:
    """Return the events to delete, having noted that a cursor among them cannot be resumed."""
    feed, numbered = _locked(), Event.objects.exclude(position=None).order_by("position")
    # Only an unbroken run from the start: an event may be dated long before it was published.
    if kept := numbered.filter(at__gte=cutoff).first():
        numbered = numbered.filter(position__lt=kept.position)
    feed.expired_to = max(feed.expired_to, numbered.aggregate(last=Max("position"))["last"] or 0)
    feed.save()
    return Event.objects.filter(position__lte=feed.expired_to)
