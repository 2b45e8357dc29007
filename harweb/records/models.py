from django.conf import settings
from django.db import models

from devices.models import Ward
from recognition.models import Resident


class AuditEntry(models.Model):
    """It knows a resident only by number, so that erasing them leaves the log whole."""

    class Kind(models.TextChoices):
        SIGN_IN = "sign_in", "Sign-in"
        VIEW = "view"
        CHANGE = "change"
        PAUSE = "pause"
        AGREEMENT = "agreement"
        ACCESS = "access"
        EXPORT = "export"
        PROMOTION = "promotion"
        ERASURE = "erasure"

    at = models.DateTimeField(db_index=True)
    kind = models.CharField(max_length=10, choices=Kind)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    ward = models.ForeignKey(
        Ward, models.DO_NOTHING, null=True, related_name="+", db_constraint=False
    )
    resident = models.ForeignKey(
        Resident,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
    )
    text = models.CharField(max_length=300)
    subject = models.CharField(max_length=50, blank=True, help_text="Such as alert 12.")
    address = models.CharField(max_length=45, blank=True, help_text="Where the request came from.")

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "audit entries"
        indexes = [models.Index(fields=["resident", "at"]), models.Index(fields=["kind", "at"])]

    def __str__(self) -> str:
        return self.text


class Retention(models.Model):
    """How long one kind of data is kept. A kind without a row has its default."""

    class Kind(models.TextChoices):
        SAMPLES = "samples", "Raw samples"
        EPISODES = "episodes", "Timelines"
        DAYS = "days", "Daily figures"
        ALERTS = "alerts", "Closed alerts"
        CARE = "care", "Rounds, notes and fall records"
        MESSAGES = "messages", "Messages and webhook deliveries"
        EVENTS = "events", "The event feed"

    kind = models.CharField(max_length=10, choices=Kind, primary_key=True)
    days = models.PositiveSmallIntegerField(null=True, help_text="Empty keeps it for good.")

    def __str__(self) -> str:
        return self.get_kind_display()
