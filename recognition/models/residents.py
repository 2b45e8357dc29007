from datetime import datetime

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower

from devices.models import Room, Sensor, Ward
from devices.models.hardware import PLACEMENTS
from devices.scoping import WardQuerySet
from pipeline.placements import LIMBS
from pipeline.signals import STATE

NOW = Q(ended_at=None)
ENDS_AFTER_START = NOW | Q(ended_at__gte=F("started_at"))


class Resident(models.Model):
    name = models.CharField(max_length=100)
    external_id = models.CharField(
        "ID in your other systems", max_length=64, blank=True, help_text="Imports match by this."
    )
    ward = models.ForeignKey(
        Ward,
        models.PROTECT,
        related_name="residents",
        help_text="The ward of the latest stay. Its staff see the resident's whole history.",
    )
    simulated = models.BooleanField(default=False, editable=False)

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["name", "pk"]
        constraints = [
            models.UniqueConstraint(
                Lower("external_id"), condition=~Q(external_id=""), name="external_ids_differ"
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def stay(self) -> "Stay | None":
        """The stay that is going on now."""
        return self.stays.filter(NOW).select_related("room").first()

    @property
    def has_only_room_sensors(self) -> bool:
        given = self.assignments.filter(NOW).values_list("sensor__signal", flat=True)
        return set(given) == {STATE.name}


class Stay(models.Model):
    resident = models.ForeignKey(Resident, models.CASCADE, related_name="stays")
    room = models.ForeignKey(Room, models.PROTECT, related_name="stays")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    known_since = models.DateTimeField(
        null=True,
        help_text="When harweb was told of the admission. No figure reaches further back.",
    )
    voided = models.BooleanField(
        default=False, help_text="The admission was made in error. It ends as it starts."
    )

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["started_at", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["resident"], condition=NOW, name="one_room_now"),
            models.CheckConstraint(condition=ENDS_AFTER_START, name="stay_runs_forward"),
        ]

    def __str__(self) -> str:
        return f"Stay {self.pk}"

    @property
    def monitored_from(self) -> datetime:
        return max(self.started_at, self.known_since or self.started_at)


class Amendment(models.Model):
    """A correction to a stay. Its reason is erased with the resident, unlike the audit log."""

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="+")
    stay = models.ForeignKey(Stay, models.CASCADE, related_name="amendments")
    change = models.TextField()
    reason = models.TextField()
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    at = models.DateTimeField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Amendment {self.pk}"


class Assignment(models.Model):
    """Who had a sensor, and when."""

    resident = models.ForeignKey(Resident, models.CASCADE, related_name="assignments")
    sensor = models.ForeignKey(Sensor, models.PROTECT, related_name="assignments")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    was_worn_at = models.CharField(
        max_length=10, blank=True, help_text="Its placement, once the sensor's has changed."
    )

    objects = WardQuerySet.as_manager()
    ward_path = "resident__ward"

    class Meta:
        ordering = ["started_at", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["sensor"], condition=NOW, name="one_wearer_now"),
            models.CheckConstraint(condition=ENDS_AFTER_START, name="assignment_runs_forward"),
        ]

    def __str__(self) -> str:
        return f"Assignment {self.pk}"

    @property
    def placement(self) -> str:
        return self.was_worn_at or self.sensor.worn_at

    @property
    def gives_posture(self) -> bool:
        return bool(self.placement) and self.placement not in LIMBS

    @property
    def placement_words(self) -> str:
        return str(PLACEMENTS.get(self.placement, ""))
