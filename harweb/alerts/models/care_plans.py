from collections.abc import Iterable

import msgspec
from django.db import models

from devices.scoping import WardQuerySet
from harweb.accounts.models import User
from harweb.alerts.presets import DEFAULT, PRESETS, Settings
from harweb.alerts.rules.base import Reason
from recognition.models import Resident


class CarePlan(models.Model):
    """A resident's rules. Without a row, the standard preset holds."""

    resident = models.OneToOneField(
        Resident, models.CASCADE, primary_key=True, related_name="care_plan"
    )
    rules = models.JSONField(default=dict)
    saved_at = models.DateTimeField(null=True)
    saved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    def __str__(self) -> str:
        return f"Care plan {self.pk}"

    @property
    def settings(self) -> Settings:
        """A rule that is newer than the plan is set as in the preset that the plan follows."""
        own = msgspec.convert(self.rules, Settings)
        presets = (preset.settings for preset in PRESETS.values())
        return next((p for p in presets if own and own.items() <= p.items()), DEFAULT) | own

    @classmethod
    def of(cls, resident_id: int) -> "CarePlan":
        return cls.of_each([resident_id])[resident_id]

    @classmethod
    def of_each(cls, resident_ids: Iterable[int]) -> dict[int, "CarePlan"]:
        ids = set(resident_ids)
        return {pk: cls(resident_id=pk) for pk in ids} | cls.objects.in_bulk(ids)


class PlanChange(models.Model):
    """That a care plan was changed, so that a change in the resident can be held against it."""

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="plan_changes")
    rules = models.JSONField(default=list, help_text="The names of those that changed.")
    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Plan change {self.pk}"


class Pause(models.Model):
    resident = models.ForeignKey(Resident, models.CASCADE, related_name="pauses", db_index=False)
    reason = models.CharField(max_length=10, choices=Reason)
    note = models.CharField(max_length=100, blank=True)
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    started_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    planned_until = models.DateTimeField(
        null=True, editable=False, help_text="For an Away that ended because they were seen."
    )

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["started_at"]
        indexes = [models.Index(fields=["resident", "ends_at"])]

    def __str__(self) -> str:
        return self.get_reason_display()
