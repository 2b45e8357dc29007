from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from devices.models import Ward
from devices.scoping import WardQuerySet
from harweb.accounts.models import User
from harweb.alerts.models.alerts import Alert
from harweb.alerts.rules.base import Priority
from harweb.alerts.transports import Message, transport_for
from harweb.core.languages import language_choices
from harweb.core.outbox import Destination

# Three heartbeats.
SCREEN_LOST_AFTER = timedelta(seconds=15)


class Screen(models.Model):
    """A browser that shows a ward's alerts. It proves that it is awake by answering heartbeats."""

    socket = models.UUIDField()
    ward = models.ForeignKey(Ward, models.CASCADE, related_name="screens")
    user = models.ForeignKey(User, models.CASCADE, related_name="screens")
    seen_at = models.DateTimeField()
    sound_on = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["socket", "ward"], name="screen_once")]

    def __str__(self) -> str:
        return f"Screen {self.socket}"

    @classmethod
    def live(cls, now: datetime) -> models.QuerySet["Screen"]:
        return cls.objects.filter(seen_at__gte=now - SCREEN_LOST_AFTER)


def every_day() -> list[int]:
    return list(range(7))


class Contact(Destination):
    """A link in a ward's escalation chain."""

    ward = models.ForeignKey(Ward, models.CASCADE, related_name="contacts")
    name = models.CharField(max_length=100)
    address = models.CharField(
        max_length=500, help_text="An email address, or an Apprise URL such as ntfys://host/topic."
    )
    after_s = models.PositiveIntegerField(help_text="How long an alert may wait unclaimed.")
    lowest_priority = models.CharField(
        max_length=10, choices=Priority.choices[:3], default=Priority.LOW
    )
    names_residents = models.BooleanField(
        "Name the resident in messages",
        default=False,
        help_text="Otherwise a message names only the room.",
    )
    language = models.CharField(
        max_length=15, blank=True, choices=language_choices, help_text="Empty means English."
    )
    days = models.JSONField(
        default=every_day, help_text="The days on which their hours begin. Monday is 0."
    )
    hours_from = models.TimeField(null=True, blank=True, help_text="Empty means all day.")
    hours_until = models.TimeField(null=True, blank=True, help_text="It may be the next morning.")
    was_on_duty = models.BooleanField(default=True, editable=False, help_text="At the last sweep.")

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["after_s", "pk"]

    def __str__(self) -> str:
        return self.name

    def is_on_duty(self, now: datetime) -> bool:
        local = timezone.localtime(now)
        today, clock = local.weekday(), local.time()
        if self.hours_from is None or self.hours_until is None:
            return today in self.days
        if self.hours_from < self.hours_until:
            return today in self.days and self.hours_from <= clock < self.hours_until
        if clock >= self.hours_from:
            return today in self.days
        return clock < self.hours_until and (today - 1) % 7 in self.days

    def takes(self, priority: str) -> bool:
        return Priority(priority).rank <= Priority(self.lowest_priority).rank

    @property
    def shown_address(self) -> str:
        return transport_for(self.address).shown(self.address)


class Delivery(models.Model):
    """A message to send. It is marked sent only after its channel has taken it."""

    contact = models.ForeignKey(Contact, models.SET_NULL, null=True, related_name="deliveries")
    ward = models.ForeignKey(Ward, models.CASCADE, related_name="deliveries")
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="deliveries")
    to = models.CharField(max_length=100)
    title = models.CharField(max_length=300)
    body = models.TextField()
    created_at = models.DateTimeField()
    try_at = models.DateTimeField(null=True, help_text="Empty once sent or given up.")
    sending = models.BooleanField(default=False)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.CharField(max_length=300, blank=True)
    reached = models.JSONField(default=list, help_text="The recipients whom a retry can skip.")
    in_summary = models.BooleanField(default=False, help_text="It went in one message with others.")
    sent_at = models.DateTimeField(null=True)

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["try_at"], condition=~Q(try_at=None), name="unsent"),
            models.Index(fields=["contact", "sent_at"]),
        ]

    def __str__(self) -> str:
        return f"Delivery {self.pk}"

    @classmethod
    def of(cls, contact: Contact, message: Message, alert: Alert | None, *, now: datetime) -> Self:
        return cls(
            contact=contact,
            ward_id=contact.ward_id,
            alert=alert,
            to=contact.name,
            title=message.title,
            body=message.body,
            created_at=now,
            try_at=now,
        )
