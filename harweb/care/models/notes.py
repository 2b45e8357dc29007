from django.db import models

from devices.models import Ward
from devices.scoping import WardQuerySet
from harweb.accounts.models import User
from harweb.care.models.rounds import Check
from recognition.models import Resident


class Note(models.Model):
    """It is never edited. A later note corrects it, and both stay."""

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="notes", db_index=False)
    text = models.TextField()
    by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    recorded_at = models.DateTimeField()
    corrects = models.OneToOneField("self", models.SET_NULL, null=True, related_name="correction")
    with_check = models.OneToOneField(Check, models.CASCADE, null=True, related_name="note")

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["at", "pk"]
        indexes = [models.Index(fields=["resident", "at"])]

    def __str__(self) -> str:
        return f"Note {self.pk}"

    @property
    def stands(self) -> bool:
        is_void = self.with_check and self.with_check.voided_at
        return not is_void and not hasattr(self, "correction")


class Signature(models.Model):
    """Someone has read the handover of a shift, as it stood when they signed."""

    ward = models.ForeignKey(Ward, models.PROTECT, related_name="signatures", db_index=False)
    shift_start = models.DateTimeField()
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    at = models.DateTimeField()

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["ward", "shift_start", "by"], name="signed_once")
        ]

    def __str__(self) -> str:
        return f"Signature {self.pk}"
