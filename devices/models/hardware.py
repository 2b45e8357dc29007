from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from devices import keys
from devices.clock import EPOCH
from devices.scoping import WardQuerySet
from pipeline.placements import Placement
from pipeline.rooms import sensors
from pipeline.rooms.states import PERSONAL
from pipeline.signals import IMU, SIGNALS, STREAMS

# A gateway sends at least a heartbeat every 15 s, however quiet its sensors are.
OFFLINE_AFTER = timedelta(seconds=60)
# Its quiet sensors show nothing after this. With a page's 5 s between readings, that is under 30.
OUT_OF_TOUCH_AFTER = timedelta(seconds=22)


class Ward(models.Model):
    name = models.CharField(max_length=100, unique=True)
    clips_around_alerts = models.BooleanField(
        default=False, help_text="Edge devices send 30 s of raw movement around each alert."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


def room_words(name: str) -> str:
    return _("Room %(name)s") % {"name": name} if name[:1].isdigit() else name


class Room(models.Model):
    ward = models.ForeignKey(Ward, models.PROTECT, related_name="rooms")
    name = models.CharField(max_length=50)

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["ward_id", "name"]
        constraints = [models.UniqueConstraint(fields=["ward", "name"], name="room_names_differ")]

    def __str__(self) -> str:
        return room_words(self.name)


class Gateway(models.Model):
    """A reader or hub that posts the readings of its ward's sensors."""

    ward = models.ForeignKey(Ward, models.PROTECT, related_name="gateways")
    name = models.CharField(max_length=100)
    circuit = models.ForeignKey(
        "Circuit",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="gateways",
        help_text="What feeds it, if that is metered.",
    )
    listener = models.ForeignKey(
        "Listener",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="gateways",
        help_text="Only if it sends over MQTT, or is an LLRP reader.",
    )
    bridge = models.CharField(
        max_length=20,
        blank=True,
        editable=False,
        help_text="Its make, if a listener speaks for it.",
    )
    status_topic = models.CharField(max_length=250, blank=True, editable=False)
    key_digest = models.CharField(max_length=64, blank=True, db_index=True, editable=False)
    seen_at = models.DateTimeField(null=True, editable=False)
    lost_at = models.DateTimeField(
        null=True, editable=False, help_text="When its listener last knew that it had gone."
    )
    refusal = models.CharField(max_length=300, blank=True, editable=False)
    refused_at = models.DateTimeField(null=True, editable=False)

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["ward_id", "name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.bridge and not Gateway.objects.filter(pk=self.pk, listener=self.listener).exists():
            raise ValidationError({"listener": "Its sensors are heard through its own listener."})
        if not self.bridge and self.listener and self.listener.protocol not in ("mqtt", "llrp"):
            raise ValidationError({"listener": "Choose an MQTT broker or an RFID reader."})

    @classmethod
    def out_of_touch(cls, *, now: datetime) -> "models.QuerySet[Gateway]":
        """Return those that can't speak for the present, though that may be no fault yet."""
        return cls.objects.filter(
            Q(lost_at__gte=F("seen_at")) | Q(seen_at__lt=now - OUT_OF_TOUCH_AFTER)
        ).order_by()

    @property
    def ingest_topic(self) -> str:
        return f"harweb/gateways/{self.pk}/ingest"

    def issue_key(self) -> str:
        """Replace the key. This is the only time that the new one can be read."""
        key = keys.new_key("hwg")
        self.key_digest = keys.digest(key)
        self.save(update_fields=["key_digest"])
        return key

    def revoke_key(self) -> None:
        self.key_digest = ""
        self.save(update_fields=["key_digest"])


def signal_choices() -> list[tuple[str, str]]:
    """Return the signals that a model can be for."""
    return [(signal.name, _(signal.title)) for signal in STREAMS.values()]


def sensor_choices() -> list[tuple[str, str]]:
    return [(signal.name, _(signal.title)) for signal in SIGNALS.values()]


PLACEMENTS = {
    Placement.WAIST.value: gettext_lazy("At the waist"),
    Placement.CHEST.value: gettext_lazy("On the chest"),
    Placement.NECK.value: gettext_lazy("Around the neck"),
    Placement.POCKET.value: gettext_lazy("In a trouser pocket"),
    Placement.WRIST.value: gettext_lazy("On the wrist"),
}


def placement_choices() -> list[tuple[str, str]]:
    return [(name, str(words)) for name, words in PLACEMENTS.items()]


class Sensor(models.Model):
    class Kind(models.TextChoices):
        BED = sensors.BED, gettext_lazy("Bed sensor")
        CHAIR = sensors.CHAIR, gettext_lazy("Chair sensor")
        MOTION = sensors.MOTION, gettext_lazy("Motion sensor")
        PRESENCE = sensors.PRESENCE, gettext_lazy("Presence sensor")
        DOOR = sensors.DOOR, gettext_lazy("Door sensor")
        CONTACT = sensors.CONTACT, gettext_lazy("Contact sensor")
        BUTTON = sensors.BUTTON, gettext_lazy("Call button")
        FALL = sensors.FALL, gettext_lazy("Fall sensor")

    class Place(models.TextChoices):
        BEDROOM = sensors.BEDROOM, gettext_lazy("Bedroom")
        BATHROOM = sensors.BATHROOM, gettext_lazy("Bathroom")
        ELSEWHERE = sensors.ELSEWHERE, gettext_lazy("Elsewhere")
        EXIT = sensors.EXIT, gettext_lazy("Exit door")

    gateway = models.ForeignKey(Gateway, models.PROTECT, related_name="sensors")
    serial = models.CharField(
        max_length=64,
        unique=True,
        validators=[
            RegexValidator(r"^[A-Za-z0-9_.:-]+\Z", "Use letters, digits and . : _ - only.")
        ],
        help_text="What the gateway calls this sensor.",
    )
    name = models.CharField(
        max_length=100, blank=True, help_text="What staff call it. If empty, its serial is shown."
    )
    signal = models.CharField(max_length=20, choices=sensor_choices)
    kind = models.CharField(max_length=10, choices=Kind, blank=True, help_text="For a room sensor.")
    place = models.CharField(
        max_length=10, choices=Place, blank=True, help_text="For a room sensor."
    )
    placement = models.CharField(
        max_length=10,
        choices=placement_choices,
        blank=True,
        help_text=gettext_lazy("Where a wearable is worn. If empty, at the waist."),
    )
    alerts_from = models.TimeField(
        null=True, blank=True, help_text="For an exit door that is no resident's. If empty, 22:00."
    )
    alerts_until = models.TimeField(null=True, blank=True, help_text="If empty, 07:00.")
    room = models.ForeignKey(
        Room,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="sensors",
        help_text="Empty for a sensor that is worn, and for the ward's own exit door.",
    )
    fixed_at = models.DateTimeField(
        null=True, editable=False, help_text="When it was put in that room."
    )
    simulated = models.BooleanField(default=False, editable=False)
    retired_at = models.DateTimeField(null=True, editable=False)
    replaced_by = models.ForeignKey(
        "self", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    reports = models.JSONField(
        null=True, editable=False, help_text="What it can tell, if it does its own recognition."
    )
    merged_until = models.DateTimeField(
        default=EPOCH, editable=False, help_text="Its batches up to here are merged."
    )

    objects = WardQuerySet.as_manager()
    ward_path = "gateway__ward"

    class Meta:
        ordering = ["serial"]

    def __str__(self) -> str:
        what = self.get_kind_display() or _(SIGNALS[self.signal].title)
        return f"{what} {self.name or self.serial}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.placement = self.worn_at
        super().save(*args, **kwargs)

    @property
    def worn_at(self) -> str:
        """Its placement now, or nothing for any sensor but a wearable."""
        return self.placement or Placement.WAIST.value if self.signal == IMU.name else ""

    @property
    def streams(self) -> bool:
        return self.signal not in SIGNALS or SIGNALS[self.signal].streams

    @property
    def is_personal(self) -> bool:
        """Whether it can be one resident's in a shared room."""
        return self.is_worn or self.kind in PERSONAL

    @property
    def is_worn(self) -> bool:
        pendant = self.kind == self.Kind.BUTTON and not self.room_id
        return pendant or (self.signal in SIGNALS and SIGNALS[self.signal].worn)

    def clean(self) -> None:
        # A room's sensor speaks for its resident, and one left on a shelf would say "lying".
        if self.room_id and self.is_worn:
            raise ValidationError({"room": "Leave this empty: a worn sensor goes with its wearer."})
        if self.placement and self.signal != IMU.name:
            raise ValidationError({"placement": _("Only a wearable has this.")})
        for name in ("kind", "place"):
            if self.streams == bool(getattr(self, name)):
                why = (
                    "Only a room sensor has this." if self.streams else "A room sensor needs this."
                )
                raise ValidationError({name: why})
        is_wards = self.place == self.Place.EXIT and self.kind in (
            self.Kind.DOOR,
            self.Kind.CONTACT,
        )
        placed = self.room_id or self.is_worn or is_wards or self.retired_at
        if self.signal in SIGNALS and not placed:
            raise ValidationError({"room": "It needs its room, or its alerts reach nobody."})
        phone = Phone.objects.filter(Q(gateway=self.gateway_id) | Q(sensor=self.pk))
        if phone.exclude(gateway=self.gateway_id, sensor=self.pk or 0).exists():
            raise ValidationError({"gateway": "A phone is the gateway of its own sensor alone."})
        twin = Sensor.named(self.serial)
        if twin and twin != self and twin.serial != self.serial:
            raise ValidationError({"serial": "Another sensor's differs only in letter case."})

    @classmethod
    def named(cls, serial: str) -> "Sensor | None":
        """Find a sensor by a serial that a person typed, in any letter case."""
        found = cls.objects.filter(serial__iexact=serial)
        return min(found, key=lambda sensor: sensor.serial != serial, default=None)


class Phone(models.Model):
    """A phone that stands in for a wearable.

    It is a gateway of its own, or its pushes would hide the silence of a real one. That gateway's
    key can send for this one sensor, and do nothing else.
    """

    gateway = models.OneToOneField(Gateway, models.CASCADE, primary_key=True, related_name="phone")
    sensor = models.OneToOneField(Sensor, models.CASCADE, related_name="phone")
    waiting = models.BinaryField(
        default=b"", help_text="The last few seconds, until the phone's other sensor catches up."
    )

    def __str__(self) -> str:
        return str(self.gateway)

    @classmethod
    def with_key(cls, key: str) -> "Phone | None":
        found = cls.objects.filter(gateway__key_digest=keys.digest(key), sensor__retired_at=None)
        return found.select_related("gateway", "sensor").defer("waiting").first()
