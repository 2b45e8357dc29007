from collections.abc import Iterable
from datetime import timedelta
from typing import Any, Self

from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from devices.models import Room, Ward
from devices.scoping import WardQuerySet
from harweb.accounts.models import User
from recognition.models import Resident


class LongList(WardQuerySet[Any]):
    def in_wards(self, wards: Iterable[Any]) -> Self:
        """With a join, SQLite would sort a ward's whole year to find its newest rows."""
        theirs = Resident.objects.in_wards(wards).filter(pk=models.OuterRef("resident"))
        return self.filter(models.Exists(theirs))


class Task(models.TextChoices):
    CHECK = "check", pgettext_lazy("a visit to a resident", "Check")
    REPOSITIONING = "repositioning", _("Repositioning")
    OBSERVATION = "observation", _("Observation after a fall")


class Check(models.Model):
    """Someone was with a resident. Whatever the task, it also counts as a plain check."""

    class Found(models.TextChoices):
        ASLEEP = "asleep", _("Asleep")
        AWAKE = "awake", _("Awake and settled")
        UNSETTLED = "unsettled", _("Unsettled")
        HELPED = "helped", _("Needed help")
        LEFT = "left_side", _("On their left side")
        RIGHT = "right_side", _("On their right side")
        BACK = "back", _("On their back")
        SEATED = "seated", _("Sitting")

    POSITIONS = (Found.LEFT, Found.RIGHT, Found.BACK, Found.SEATED)

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="checks", db_index=False)
    room = models.ForeignKey(Room, models.PROTECT, related_name="+", db_index=False)
    task = models.CharField(max_length=15, choices=Task)
    found = models.CharField(max_length=15, choices=Found, blank=True)
    by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    recorded_at = models.DateTimeField(help_text="Later than at, if the phone had no signal.")
    key = models.CharField(max_length=64, blank=True, help_text="The sender's name for it.")
    voided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    voided_at = models.DateTimeField(null=True)
    void_reason = models.TextField(blank=True)

    objects = LongList.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["at", "pk"]
        indexes = [
            models.Index(fields=["resident", "task", "at"]),
            models.Index(fields=["resident", "at"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["resident", "key"], condition=~models.Q(key=""), name="check_sent_once"
            )
        ]

    def __str__(self) -> str:
        return self.get_task_display()

    @property
    def came_late(self) -> bool:
        return self.recorded_at - self.at > timedelta(minutes=2)


class Round(models.Model):
    """A time when a task fell due, and what came of it. It is written once that is known."""

    class Result(models.TextChoices):
        ON_TIME = "on_time", _("On time")
        LATE = "late", _("Late")
        MISSED = "missed", _("Missed")

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="rounds", db_index=False)
    ward = models.ForeignKey(Ward, models.PROTECT, related_name="+", db_index=False)
    task = models.CharField(max_length=15, choices=Task)
    due_at = models.DateTimeField()
    late_at = models.DateTimeField()
    result = models.CharField(max_length=10, choices=Result)
    met_by = models.ForeignKey(Check, models.CASCADE, null=True, related_name="rounds")

    objects = LongList.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["due_at", "pk"]
        # A year's report reads this index alone.
        indexes = [models.Index(fields=["ward", "task", "result", "due_at"])]
        constraints = [
            models.UniqueConstraint(fields=["resident", "due_at", "task"], name="falls_due_once")
        ]

    def __str__(self) -> str:
        return self.get_task_display()
