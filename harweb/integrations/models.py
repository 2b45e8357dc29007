import base64
import secrets
from ipaddress import ip_network
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q

from devices.models import Ward
from devices.scoping import WardQuerySet
from harweb.alerts import urgency
from harweb.alerts.states import Move
from harweb.core.outbound import HOST_NAME
from harweb.core.outbox import Destination
from recognition.models import Resident

EVENT_TYPES = [
    *(f"alert.{move}" for move in Move.values),
    *(
        f"resident.{verb}"
        for verb in ("admitted", "moved", "discharged", "amended", "agreement", "erased")
    ),
    *(f"resident.{verb}" for verb in ("checked", "check_voided", "noted")),
]


class Feed(models.Model):
    """One row, whose lock is held while events are numbered."""

    head = models.BigIntegerField(default=0, help_text="The last position given out.")
    expired_to = models.BigIntegerField(default=0, help_text="Retention has deleted up to here.")

    def __str__(self) -> str:
        return f"Feed at {self.head}"


class Event(models.Model):
    """Something that happened. It names no resident, since it is sent to other systems."""

    position = models.BigIntegerField(null=True, unique=True, help_text="Given after the commit.")
    type = models.CharField(max_length=30)
    at = models.DateTimeField()
    ward = models.ForeignKey(Ward, models.CASCADE, related_name="+", db_index=False)
    resident = models.ForeignKey(Resident, models.CASCADE, null=True, related_name="events")
    data = models.JSONField()

    objects = WardQuerySet.as_manager()

    def __str__(self) -> str:
        return self.type

    @property
    def payload(self) -> dict[str, Any]:
        """The event as the feed lists it, and as a webhook sends it."""
        when = self.at.isoformat()
        return {"id": self.position, "type": self.type, "timestamp": when, "data": self.data}

    @property
    def urgency(self) -> int:
        if self.type.startswith("alert."):
            return urgency.urgency(self.data["kind"], self.data["priority"])
        return urgency.LEAST


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class Webhook(Destination):
    # The first retries follow within seconds.
    TOLERATED_FAILURES = 2

    ward = models.ForeignKey(Ward, models.CASCADE, related_name="webhooks")
    name = models.CharField(max_length=100)
    url = models.CharField("URL", max_length=500)
    types = models.JSONField(default=list, help_text="Empty means every type of event.")
    secret = models.CharField(max_length=60, default=new_secret, editable=False)

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def host(self) -> str:
        """The rest of a URL may hold a secret, so only this is ever shown."""
        return urlsplit(self.url).hostname or ""


class WebhookDelivery(models.Model):
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    resident = models.ForeignKey(
        Resident, models.CASCADE, null=True, related_name="webhook_deliveries"
    )
    message_id = models.UUIDField(default=uuid4, help_text="The webhook-id, the same on a retry.")
    payload = models.JSONField()
    urgency = models.PositiveSmallIntegerField(default=0, help_text="The lowest is sent first.")
    created_at = models.DateTimeField()
    try_at = models.DateTimeField(null=True, help_text="Empty once sent or given up.")
    sending = models.BooleanField(default=False)
    attempts = models.PositiveSmallIntegerField(default=0)
    result = models.CharField(max_length=200, blank=True, help_text="Of the latest attempt.")
    sent_at = models.DateTimeField(null=True)

    objects = WardQuerySet.as_manager()
    ward_path = "webhook__ward"

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "webhook deliveries"
        indexes = [models.Index(fields=["try_at"], condition=~Q(try_at=None), name="unposted")]

    def __str__(self) -> str:
        return f"Webhook delivery {self.pk}"


class Heartbeat(models.Model):
    """The address that is called while monitoring works. There is one at most."""

    url = models.CharField(max_length=500)
    tried_at = models.DateTimeField(null=True)
    sent_at = models.DateTimeField(null=True)
    error = models.CharField(max_length=200, blank=True, help_text="Of the latest call.")

    def __str__(self) -> str:
        return f"Heartbeat to {self.host}"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""


def validate_network(text: str) -> None:
    if HOST_NAME.fullmatch(text):
        return
    try:
        ip_network(text)
    except ValueError as error:
        raise ValidationError(f"{error}.") from error


class AllowedNetwork(models.Model):
    """Private addresses that an administrator lets contacts, webhooks and the heartbeat reach."""

    network = models.CharField(
        max_length=253,
        unique=True,
        validators=[validate_network],
        help_text="An address (192.168.4.20), a network (192.168.4.0/24) or a name (ntfy.lan).",
    )
    reason = models.CharField(max_length=100, help_text="Such as: the nurse-call system.")

    def __str__(self) -> str:
        return self.network
