import hashlib
import io
import re
from datetime import time
from typing import Any, Self

import numpy as np
from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext as _

from devices.models import Room, Sensor, Ward, signal_choices
from devices.scoping import WardQuerySet
from pipeline.live.runner import SLOTS
from pipeline.recording import Recording, Samples
from pipeline.signals import SIGNALS
from recognition.models.residents import Resident


class ModelVersion(models.Model):
    """A trained model. Its bundle never changes, and is in the database for every worker."""

    ward = models.ForeignKey(Ward, models.PROTECT, related_name="+")
    room = models.ForeignKey(
        Room, models.PROTECT, null=True, related_name="+", help_text="If it knows only one room."
    )
    room_name = models.CharField(
        max_length=200,
        blank=True,
        help_text="What an uploaded bundle of several rooms called the room that this one knows.",
    )
    method = models.CharField(max_length=30)
    signal = models.CharField(max_length=20, choices=signal_choices)
    bundle = models.BinaryField()
    activities = models.JSONField()
    marks_abnormal = models.BooleanField()
    simulated = models.BooleanField()
    origin = models.CharField(max_length=200)
    trained_on = models.JSONField(default=dict)
    learned_from = models.JSONField(default=list, help_text="Names of the home's recordings.")
    scores = models.JSONField(null=True)
    created_at = models.DateTimeField()

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return _("%(method)s version %(pk)s") % {"method": self.method, "pk": self.pk}

    @property
    def awaits_room(self) -> bool:
        return bool(self.room_name) and not self.room_id

    @property
    def has_unnamed_states(self) -> bool:
        return any(re.fullmatch(r"state_\d+", activity) for activity in self.activities)


class Deployment(models.Model):
    """Which model ran in a room, and when."""

    model = models.ForeignKey(ModelVersion, models.PROTECT, related_name="deployments")
    room = models.ForeignKey(Room, models.PROTECT, related_name="deployments")
    signal = models.CharField(max_length=20, choices=signal_choices)
    slot = models.CharField(max_length=10, choices=[(slot, slot) for slot in SLOTS])
    replaced = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    objects = WardQuerySet.as_manager()
    ward_path = "room__ward"

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["room", "signal", "slot"], condition=Q(ended_at=None), name="one_model_now"
            )
        ]

    def __str__(self) -> str:
        return f"Deployment {self.pk}"


class FallProof(models.Model):
    """A radar's model has seen a fall in this room: it was taught there, or a drill showed it."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="+")
    room = models.ForeignKey(Room, models.CASCADE, related_name="+")
    model = models.ForeignKey(
        ModelVersion,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="None for the device's own.",
    )
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Fall proof {self.pk}"


class ImportedRecording(models.Model):
    """A labelled recording that a manager brought in, for training."""

    ward = models.ForeignKey(Ward, models.CASCADE, related_name="+")
    room = models.ForeignKey(Room, models.CASCADE, null=True, related_name="+")
    signal = models.CharField(max_length=20, choices=signal_choices)
    name = models.CharField(max_length=200)
    person = models.CharField(max_length=200, blank=True)
    placement = models.CharField(max_length=10, blank=True, help_text="Of a wearable, if given.")
    digest = models.CharField(max_length=64)
    readings = models.PositiveIntegerField()
    arrays = models.BinaryField(help_text="Times, values and labels, as a .npz file.")
    imported_at = models.DateTimeField()

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        # A second copy would land on both sides of the split, and flatter every model.
        constraints = [models.UniqueConstraint(fields=["ward", "digest"], name="imported_once")]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, recording: Recording, **fields: Any) -> Self:
        samples, packed = recording.samples, io.BytesIO()
        labels = np.asarray(recording.labels)
        np.savez_compressed(packed, time_us=samples.time_us, values=samples.values, labels=labels)
        return cls(
            signal=recording.signal.name,
            name=recording.name[-200:],
            person=recording.group[-200:],
            placement=recording.placement,
            digest=hashlib.sha256(samples.time_us.tobytes() + samples.values.tobytes()).hexdigest(),
            readings=len(samples),
            arrays=packed.getvalue(),
            **fields,
        )

    @property
    def recording(self) -> Recording:
        arrays = np.load(io.BytesIO(self.arrays))
        samples, group = Samples(arrays["time_us"], arrays["values"]), self.person or self.digest
        signal, labels = SIGNALS[self.signal], arrays["labels"]
        return Recording(signal, samples, self.name, labels, group, placement=self.placement)


class Schedule(models.Model):
    """When a ward's models are retrained. A ward without a row has these defaults."""

    class Every(models.IntegerChoices):
        NEVER = 0, "Never"
        DAY = 1, "Every day"
        WEEK = 7, "Every week"
        FOUR_WEEKS = 28, "Every four weeks"

    ward = models.OneToOneField(Ward, models.CASCADE, primary_key=True, related_name="schedule")
    every_days = models.PositiveSmallIntegerField("Retrain", choices=Every, default=Every.WEEK)
    at = models.TimeField(default=time(14))
    promotes = models.BooleanField(
        "Promote a better model automatically",
        default=False,
        help_text="Never one that does worse on the held-out recordings.",
    )
    next_at = models.DateTimeField(null=True, editable=False)

    def __str__(self) -> str:
        return f"Schedule of {self.ward}"

    @classmethod
    def of(cls, ward: Ward) -> Self:
        return cls.objects.filter(ward=ward).first() or cls(ward=ward)


class TrainingRun(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        TOO_FEW_LABELS = "too_few_labels", "Too few labels"
        FAILED = "failed"

    ward = models.ForeignKey(Ward, models.CASCADE, related_name="+")
    room = models.ForeignKey(Room, models.CASCADE, null=True, related_name="+")
    resident = models.ForeignKey(
        Resident,
        models.CASCADE,
        null=True,
        related_name="+",
        help_text="Whose days to find states in.",
    )
    method = models.CharField(max_length=30)
    signal = models.CharField(max_length=20, choices=signal_choices)
    options = models.JSONField(default=dict)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    state = models.CharField(max_length=20, choices=State, default=State.WAITING)
    progress = models.FloatField(default=0)
    message = models.TextField(blank=True)
    labels_digest = models.CharField(max_length=64, blank=True)
    asked_at = models.DateTimeField()
    alive_at = models.DateTimeField(null=True)
    candidate = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="runs")
    rival = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    rival_scores = models.JSONField(null=True, help_text="On the same held-out recordings.")

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Training run {self.pk}"
