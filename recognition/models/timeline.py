from collections.abc import Iterable
from datetime import datetime
from typing import Any, Self

import msgspec
from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from devices.clock import EPOCH, as_datetime
from devices.models import Room, Sensor
from devices.scoping import M, WardQuerySet
from recognition.models.registry import ModelVersion
from recognition.models.residents import Resident, Stay


class EpisodeQuerySet(WardQuerySet[M]):
    def in_wards(self, wards: Iterable[Any]) -> Self:
        return self.filter(Q(resident__ward__in=wards) | Q(resident=None, room__ward__in=wards))


class BaseEpisode(models.Model):
    """An unbroken run of one activity. The newest one ends at the newest sample, and grows."""

    sensor = models.ForeignKey(Sensor, models.PROTECT, related_name="+", db_index=False)
    resident = models.ForeignKey(
        Resident, models.CASCADE, null=True, related_name="%(class)ss", db_index=False
    )
    room = models.ForeignKey(Room, models.PROTECT, related_name="+", db_index=False)
    model = models.ForeignKey(
        ModelVersion, models.PROTECT, null=True, related_name="+", db_index=False
    )
    activity = models.CharField(max_length=64)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    confidence = models.FloatField()
    decisions = models.PositiveIntegerField(default=1)
    note = models.TextField(blank=True, help_text="The rules that matched, from a rule model.")

    objects = EpisodeQuerySet.as_manager()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.activity


class Episode(BaseEpisode):
    class Meta:
        indexes = [
            models.Index(fields=["resident", "started_at"]),
            models.Index(fields=["sensor", "started_at"]),
        ]


class ShadowEpisode(BaseEpisode):
    """What a candidate model would have said. No board or alert reads it."""

    class Meta:
        indexes = [models.Index(fields=["model", "started_at"])]


class Track(models.Model):
    """How far one sensor's samples have been recognised, and what they say of the present."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="track")
    resident = models.ForeignKey(Resident, models.CASCADE, null=True, related_name="tracks")
    room = models.ForeignKey(Room, models.CASCADE, null=True, related_name="+", db_index=False)
    held_since = models.DateTimeField(null=True, help_text="When this resident and room began.")
    last_at = models.DateTimeField(null=True, help_text="The newest sample recognised.")
    seen_at = models.DateTimeField(null=True, help_text="The same, but never after it arrived.")
    known_at = models.DateTimeField(null=True, help_text="When the activity was last known.")
    activity = models.CharField(max_length=64, blank=True, help_text="The last one known.")
    since = models.DateTimeField(null=True)
    says = models.CharField(max_length=64, blank=True, help_text="The newest decision.")
    unsure = models.BooleanField(default=True, help_text="That is no evidence of the person.")
    looked_at = models.DateTimeField(null=True, help_text="Searched for falls ahead of a backlog.")
    reachable = models.BooleanField(default=True, help_text="Its bridge has not said otherwise.")
    state = models.BinaryField(default=b"")
    state_at = models.DateTimeField(
        null=True, help_text="How far state has come, if not to last_at."
    )
    stamp = models.BigIntegerField(null=True, help_text="Tells a worker that it wrote this last.")

    def __str__(self) -> str:
        return f"Track of sensor {self.pk}"

    @property
    def last_said(self) -> tuple[bool, datetime] | None:
        """Whether a room sensor is on, and when it said so, unless that is not known."""
        state = msgspec.msgpack.decode(self.state) if self.state else {}
        return (state["on"], as_datetime(state["said_us"])) if "on" in state else None


class RoomTrack(models.Model):
    """What a resident's room sensors have shown, taken together."""

    resident = models.OneToOneField(Resident, models.CASCADE, primary_key=True, related_name="+")
    stay = models.ForeignKey(Stay, models.SET_NULL, null=True, related_name="+", db_index=False)
    sensors = models.JSONField(default=list, help_text="The ids of those that worked last time.")
    lead = models.ForeignKey(
        Sensor, models.SET_NULL, null=True, related_name="+", help_text="The surest of them."
    )
    episode_id = models.BigIntegerField(null=True, help_text="The newest one.")
    episode_since = models.DateTimeField(default=EPOCH)
    checked_at = models.DateTimeField(default=EPOCH)
    due_at = models.DateTimeField(null=True, help_text="When silence next changes something.")
    on_mat = models.BooleanField(default=False, help_text="A sound bed sensor is occupied.")
    is_quiet = models.BooleanField(default=False, help_text="There has long been no sign of life.")
    state = models.BinaryField(default=b"")

    def __str__(self) -> str:
        return f"Room track of resident {self.pk}"


class Correction(models.Model):
    """What a person says was happening. It stands beside the episodes, and never changes them."""

    class Source(models.TextChoices):
        TEACHING = "teaching", _("Taught")
        TIMELINE = "timeline", _("Corrected")
        OUTCOME = "outcome", _("From an alert's outcome")

    sensor = models.ForeignKey(Sensor, models.PROTECT, related_name="corrections")
    resident = models.ForeignKey(Resident, models.CASCADE, null=True, related_name="corrections")
    room = models.ForeignKey(Room, models.PROTECT, related_name="corrections")
    activity = models.CharField(max_length=64)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    source = models.CharField(max_length=10, choices=Source)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    made_at = models.DateTimeField()

    objects = WardQuerySet.as_manager()
    ward_path = "room__ward"

    class Meta:
        ordering = ["made_at", "pk"]

    def __str__(self) -> str:
        return self.activity
