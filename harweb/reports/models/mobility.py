from django.conf import settings
from django.db import models
from django.db.models import Q

from devices.models import Sensor
from devices.scoping import WardQuerySet
from recognition.models import Resident


class Mobility(models.Model):
    """One resident's finished day on their feet. If too little was seen, it has no figures."""

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="mobility", db_index=False)
    date = models.DateField()
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    worn_hours = models.FloatField()
    steps = models.PositiveIntegerField(null=True)
    walks = models.PositiveIntegerField(null=True, help_text="Each has six steps or more.")
    longest_walk_s = models.FloatField(null=True)
    cadence_spm = models.FloatField(null=True, help_text="Steps a minute, while walking.")
    sit_to_stands = models.PositiveIntegerField(null=True)
    sit_to_stand_s = models.FloatField(null=True, help_text="The median time that one took.")
    longest_inactive_hours = models.FloatField(
        null=True, help_text="Without a walk or a sit-to-stand, from 08:00 to 20:00."
    )

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["date"]
        verbose_name_plural = "mobility"
        constraints = [models.UniqueConstraint(fields=["resident", "date"], name="mobility_a_day")]

    def __str__(self) -> str:
        return str(self.date)


class LoggerFile(models.Model):
    """A recording that someone uploaded for a resident. Its samples are measured and not kept."""

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="logger_files")
    name = models.CharField(max_length=200)
    digest = models.CharField(max_length=64, help_text="Of its readings, without their times.")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField()
    worn_hours = models.FloatField(help_text="The part that counts.")
    left_out_hours = models.FloatField(
        help_text="Outside their stay or their agreement, or older than timelines are kept."
    )
    steps = models.PositiveIntegerField()
    cadence_spm = models.FloatField(null=True)
    sit_to_stands = models.PositiveIntegerField()
    uploaded_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    uploaded_at = models.DateTimeField()
    removed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    removed_at = models.DateTimeField(null=True)
    removed_for = models.CharField(max_length=200, blank=True)

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["digest"], condition=Q(removed_at=None), name="logger_file_counts_once"
            )
        ]

    def __str__(self) -> str:
        return self.name


class Movement(models.Model):
    """What was measured in an hour of one sensor or file. Times are in seconds since 1970."""

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="movements", db_index=False)
    sensor = models.ForeignKey(Sensor, models.PROTECT, null=True, related_name="+", db_index=False)
    file = models.ForeignKey(LoggerFile, models.CASCADE, null=True, related_name="movements")
    hour = models.DateTimeField()
    measured_at = models.DateTimeField()
    walks = models.JSONField(help_text="The start, end, steps and cadence of each.")
    rises = models.JSONField(help_text="The start and duration of each sit-to-stand.")
    sensed = models.JSONField(help_text="The start and end of each run of samples.")
    still = models.JSONField(help_text="The same of each time that the sensor lay still.")

    class Meta:
        indexes = [models.Index(fields=["resident", "hour"])]
        constraints = [
            models.UniqueConstraint(fields=["sensor", "hour", "resident"], name="measured_once")
        ]

    def __str__(self) -> str:
        return f"Movement {self.pk}"


class WaitingHour(models.Model):
    """An hour of one sensor, with samples that the figures have yet to take in."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="+", db_index=False)
    hour = models.DateTimeField()
    received_at = models.DateTimeField(help_text="When the latest of them arrived.")
    is_late = models.BooleanField(help_text="Its day and night may have been summed up for good.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sensor", "hour"], name="waits_once")]

    def __str__(self) -> str:
        return f"Waiting hour {self.pk}"


class ScanMark(models.Model):
    """The one row that says how far the batches have been searched for waiting hours."""

    batch_id = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Scanned to batch {self.batch_id}"
