from datetime import datetime

from django.db import models

from devices import keys
from devices.models import Ward
from devices.scoping import WardQuerySet
from harweb.accounts.models import User


class Membership(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    ward = models.ForeignKey(Ward, models.CASCADE, related_name="memberships")
    expires_at = models.DateTimeField(null=True, blank=True)

    objects = WardQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "ward"], name="member_once")]

    def __str__(self) -> str:
        return str(self.ward)


class ApiToken(models.Model):
    """Lets a program act as a user."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    key_digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.JSONField(null=True, help_text="Null means all that the user's role allows.")
    read_only = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    def issue_key(self) -> str:
        """Save the token with a new key. This is the only time that the key can be read."""
        key = keys.new_key("hwt")
        self.key_digest = keys.digest(key)
        self.save()
        return key

    def works_at(self, now: datetime) -> bool:
        return self.user.is_active and (self.expires_at is None or now < self.expires_at)


class Station(models.Model):
    """A wall display. It shows one ward, as a user of its own that can change nothing."""

    user = models.OneToOneField(User, models.PROTECT, related_name="station")
    ward = models.ForeignKey(Ward, models.CASCADE, related_name="stations")
    name = models.CharField(max_length=100)
    code_digest = models.CharField(max_length=64, blank=True)
    code_expires_at = models.DateTimeField(null=True)
    key_digest = models.CharField(max_length=64, blank=True, db_index=True)

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
