"""What goes wrong with devices, and what technicians do about it."""

from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from devices.models.hardware import Gateway, Room, Sensor, Ward, room_words
from devices.models.supply import Circuit, DeviceState, Listener
from devices.reasons import reason_words
from devices.scoping import WardQuerySet
from pipeline.phrases import Phrase, say
from pipeline.signals import STATE

Device = Listener | Circuit | Gateway | Sensor
DEVICE_TYPES: dict[str, Any] = {
    "listener": Listener,
    "circuit": Circuit,
    "gateway": Gateway,
    "sensor": Sensor,
}
Key = tuple[str, int]
"""A device's type and id."""


def key_of(device: Device) -> Key:
    return str(device._meta.model_name), device.pk


def about(device: Device) -> dict[str, Any]:
    """Return the fields that tie a record to ``device``."""
    owner = device.gateway if isinstance(device, Sensor) else device
    return {"ward_id": owner.ward_id, key_of(device)[0]: device}


class DeviceRecord(models.Model):
    """A row about exactly one device."""

    ward = models.ForeignKey(Ward, models.PROTECT, related_name="+")
    listener = models.ForeignKey(Listener, models.CASCADE, null=True, related_name="+")
    circuit = models.ForeignKey(Circuit, models.CASCADE, null=True, related_name="+")
    gateway = models.ForeignKey(Gateway, models.CASCADE, null=True, related_name="+")
    sensor = models.ForeignKey(Sensor, models.CASCADE, null=True, related_name="+")

    objects = WardQuerySet.as_manager()

    class Meta:
        abstract = True

    @property
    def key(self) -> Key:
        return next((name, pk) for name in DEVICE_TYPES if (pk := getattr(self, f"{name}_id")))

    @property
    def device(self) -> Device:
        device: Device = getattr(self, self.key[0])
        return device


class FaultKind(models.TextChoices):
    SHORT_CIRCUIT = "short_circuit", gettext_lazy("Short circuit")
    INTERRUPTION = "interruption", gettext_lazy("No power")
    OVERCURRENT = "overcurrent", gettext_lazy("Overcurrent")
    UNDERVOLTAGE = "undervoltage", gettext_lazy("Undervoltage")
    OVERVOLTAGE = "overvoltage", gettext_lazy("Overvoltage")
    NO_LOAD = "no_load", gettext_lazy("Drawing nothing")
    METER_SILENT = "meter_silent", gettext_lazy("Meter silent")
    LISTENER_DOWN = "listener_down", gettext_lazy("Listener down")
    OFFLINE = "offline", gettext_lazy("Gateway offline")
    SILENT = "silent", gettext_lazy("Sensor silent")
    FROZEN = "frozen", gettext_lazy("Sensor frozen")
    OUT_OF_RANGE = "out_of_range", gettext_lazy("Readings out of range")
    UNREADABLE = "unreadable", gettext_lazy("Data not understood")
    UNCHANGING = "unchanging", gettext_lazy("May be stuck")
    FLAPPING = "flapping", gettext_lazy("Flapping")
    DROPOUTS = "dropouts", gettext_lazy("Dropping out")
    WRONG_CLOCK = "wrong_clock", gettext_lazy("Wrong clock")
    LOW_BATTERY = "low_battery", gettext_lazy("Low battery")
    WEAK_ANTENNA = "weak_antenna", gettext_lazy("Weak antenna")
    WEAK_LINK = "weak_link", gettext_lazy("Weak radio link")
    MISPLACED = "misplaced", gettext_lazy("Worn in another place")
    UNREACHABLE = "unreachable", gettext_lazy("Sensor unreachable")


class Fault(DeviceRecord):
    """One cause, on the device where it lies. It ends by itself; a person closes it."""

    kind = models.CharField(max_length=20, choices=FaultKind)
    state = models.CharField(max_length=20, choices=DeviceState)
    phrase = models.JSONField(default=str, help_text="Its reason, as a code with its values.")
    evidence = models.JSONField(default=dict)
    blinds = models.BooleanField(help_text="The sensors behind it may give no usable data.")
    started_at = models.DateTimeField()
    since = models.DateTimeField(help_text="When it last came back, or changed its kind.")
    times = models.PositiveIntegerField(default=1, help_text="How often it has come.")
    rooms = models.JSONField(default=list, help_text="The rooms that the device served then.")
    mended_at = models.DateTimeField(
        null=True, help_text="When its cause went, if devices had yet to be heard then."
    )
    ended_at = models.DateTimeField(null=True)
    told = models.CharField(max_length=10, blank=True, help_text="The priority of its alert.")
    assigned_to = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    closed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["ended_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=[name], condition=Q(ended_at=None), name=f"one_fault_a_{name}"
            )
            for name in DEVICE_TYPES
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def served(self) -> list[str]:
        return [room_words(name) for name in self.rooms]

    @property
    def reason(self) -> str:
        return reason_words(self.phrase)

    @property
    def awaited(self) -> Phrase:
        """Why it is still going on, if its cause has gone."""
        if self.ended_at or not self.mended_at:
            return ""
        if self.sensor_id:
            return say("swap_unheard")
        return say("power_back" if self.circuit_id else "listener_back")

    @property
    def awaits(self) -> str:
        return reason_words(self.awaited)


class LogEntry(DeviceRecord):
    """A line of a device's dated history."""

    fault = models.ForeignKey(Fault, models.CASCADE, null=True, related_name="log")
    at = models.DateTimeField()
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    text = models.TextField()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.text


class Maintenance(DeviceRecord):
    """While it lasts, faults of the device and of those behind it raise no alert of their own."""

    note = models.CharField(max_length=100, blank=True)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    started_at = models.DateTimeField()
    ends_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return _("Maintenance of %(device)s") % {"device": self.device}


class Commissioning(models.Model):
    """A drill that shows whether a sensor covers a room's bed, chair and door."""

    SPOTS = ("bed", "chair", "door")
    FALL = "fall"
    """One more check, for a radar that raises falls. It does not count towards `passed`."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="drills")
    room = models.ForeignKey(Room, models.CASCADE, related_name="drills")
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    started_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    spots = models.JSONField(default=dict, help_text="Each spot's latest check.")

    objects = WardQuerySet.as_manager()
    ward_path = "room__ward"

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return _("Commissioning of %(room)s") % {"room": self.room}

    @property
    def results(self) -> dict[str, Any]:
        """`spots`, with each one's detail in words."""
        found = self.spots.items()
        return {spot: own | {"detail": reason_words(own["detail"])} for spot, own in found}

    @property
    def passed(self) -> bool:
        return all(self.spots.get(spot, {}).get("passed") for spot in self.SPOTS)

    @property
    def sensor_ids(self) -> set[int]:
        """Those that are in the drill. Whoever walks a room sets off all of its room sensors."""
        fitted = [sensor.pk for sensor in self.room.sensors.all() if not sensor.streams]
        return set(fitted) if self.sensor_id in fitted else {self.sensor_id}

    @classmethod
    def covering(cls, sensor_id: Any, moment: Any) -> QuerySet["Commissioning"]:
        """Return the drills whose `sensor_ids` had a sensor then. Both may be `OuterRef`s."""
        fitted = Q(room__sensors=sensor_id, room__sensors__signal=STATE.name)
        together = fitted & Q(sensor__signal=STATE.name, sensor__room=F("room"))
        during = {"started_at__lte": moment, "ends_at__gt": moment}
        return cls.objects.filter(Q(sensor=sensor_id) | together, **during)


class SensorWatch(models.Model):
    """What the checks on a sensor's data remember. Only the worker that has the sensor writes."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="watch")
    vitals = models.JSONField(default=dict)
    troubled = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Watch on sensor {self.pk}"


class SensorNotice(models.Model):
    """The latest that ingest learnt of a sensor's battery or link, or why it refused its data."""

    sensor = models.ForeignKey(Sensor, models.CASCADE, related_name="notices", db_index=False)
    kind = models.CharField(max_length=20, choices=FaultKind)
    at = models.DateTimeField()
    battery_percent = models.FloatField(null=True)
    link_quality = models.PositiveSmallIntegerField(null=True)
    phrase = models.JSONField(default=str, blank=True, help_text="Why its data was refused.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sensor", "kind"], name="latest_notice")]

    def __str__(self) -> str:
        return self.get_kind_display()
