from datetime import datetime, timedelta
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import F, Q

from devices.models import Ward
from devices.scoping import WardQuerySet
from harweb.accounts.models import User
from harweb.alerts.models.alerts import Alert
from harweb.alerts.transports import web_push
from harweb.core.outbox import Destination


class PushKey(models.Model):
    """The key that signs pushes. Every subscription is tied to it, so backups must hold it."""

    private = models.CharField(max_length=100)

    def __str__(self) -> str:
        return "Push key"

    @classmethod
    def get(cls) -> str:
        return cls.objects.get_or_create(pk=1, defaults={"private": web_push.new_key})[0].private


class SubscriptionQuerySet(models.QuerySet["Subscription"]):
    def usable(self) -> Self:
        return self.filter(expired_at=None, closings=F("user__closings"))

    def working(self, now: datetime) -> Self:
        return self.usable().exclude(Subscription.failing(now))


class Subscription(Destination):
    """A browser, as a rule on a phone, that takes one person's pushes.

    A push has got through only when the phone itself says that it has shown it.
    """

    HANGING_AFTER = timedelta(seconds=20)

    user = models.ForeignKey(User, models.CASCADE, related_name="subscriptions")
    closings = models.PositiveIntegerField(help_text="The user's. Closing the account ends this.")
    name = models.CharField(max_length=100, blank=True)
    language = models.CharField(max_length=15, blank=True, help_text="Its browser's.")
    digest = models.CharField(max_length=64, unique=True, help_text="Of the endpoint.")
    endpoint = models.CharField(max_length=2000, blank=True)
    p256dh = models.CharField(max_length=100, blank=True)
    auth = models.CharField(max_length=30, blank=True)
    created_at = models.DateTimeField()
    reached_at = models.DateTimeField(null=True, help_text="When it last showed a push.")
    wait_until = models.DateTimeField(null=True, help_text="Its push service asked for a rest.")
    expired_at = models.DateTimeField(
        null=True, help_text="Its address is dropped. The row is left to tell its owner."
    )

    objects = SubscriptionQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def owners_language(self) -> str:
        return self.user.language or self.language or settings.LANGUAGE_CODE

    def state(self, now: datetime) -> str:
        row = Subscription.objects.filter(pk=self.pk)
        if row.working(now).exists():
            return "working"
        return "failing" if row.usable().exists() else "expired"

    def ward_ids(self) -> list[int]:
        return list(self.user.shifts.filter(ended_at=None).values_list("ward", flat=True))


class Push(models.Model):
    """What one phone is to show about one alert, or about itself. Its words are made as it goes."""

    class Kind(models.TextChoices):
        ALERT = "alert"
        ANSWERED = "answered"
        TEST = "test"
        SHIFT_STARTED = "shift_started"
        SHIFT_RAN_OUT = "shift_ran_out"
        PHONE_EXPIRED = "phone_expired"

    subscription = models.ForeignKey(
        Subscription, models.SET_NULL, null=True, related_name="deliveries"
    )
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    ward = models.ForeignKey(Ward, models.CASCADE, null=True, related_name="pushes")
    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="pushes")
    kind = models.CharField(max_length=20, choices=Kind)
    created_at = models.DateTimeField()
    try_at = models.DateTimeField(null=True, help_text="Empty while nothing is to be sent.")
    sending = models.BooleanField(default=False)
    attempts = models.PositiveIntegerField(default=0, help_text="Since one last went.")
    error = models.CharField(max_length=300, blank=True)
    sent_at = models.DateTimeField(null=True, help_text="When the push service first took it.")
    last_sent_at = models.DateTimeField(null=True)
    shown_at = models.DateTimeField(null=True, help_text="When the phone first showed it.")

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "pushes"
        constraints = [models.UniqueConstraint(fields=["subscription", "alert"], name="push_once")]
        indexes = [
            models.Index(fields=["try_at"], condition=~Q(try_at=None), name="unsent_pushes"),
            models.Index(fields=["id"], condition=Q(kind="alert"), name="ringing_pushes"),
        ]

    def __str__(self) -> str:
        return f"Push {self.pk}"

    @classmethod
    def to(cls, phone: Subscription, kind: Kind, *, now: datetime, **about: int | None) -> Self:
        owner = phone.user_id
        return cls(
            subscription=phone, user_id=owner, kind=kind, created_at=now, try_at=now, **about
        )
