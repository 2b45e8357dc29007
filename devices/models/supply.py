"""Circuits, what their meters said, and the listeners that hear meters and readers."""

from datetime import timedelta

import numpy as np
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from devices.models.hardware import Ward
from devices.reasons import reason_words
from devices.scoping import WardQuerySet
from pipeline.errors import InputError
from pipeline.makes import PLUGS
from pipeline.power.judge import Limits
from pipeline.recording import FloatArray
from pipeline.rfid.epc import WISP_5, Layout

# Tasmota reports every five minutes by default.
SLOWEST_METER = timedelta(minutes=11)


class DeviceState(models.TextChoices):
    WORKING = "working", gettext_lazy("Working")
    FAULTY = "faulty", gettext_lazy("Faulty")
    SHORT_CIRCUIT = "short_circuit", gettext_lazy("Short circuit")
    NO_POWER = "no_power", gettext_lazy("No power")
    UNKNOWN = "unknown", gettext_lazy("Unknown")


class Listener(models.Model):
    """A connection that harweb keeps open to a PMU, a broker, a reader or an ESPHome device."""

    class Protocol(models.TextChoices):
        PMU_TCP = "pmu_tcp", gettext_lazy("PMU over TCP")
        PMU_UDP = "pmu_udp", gettext_lazy("PMU over UDP")
        MQTT = "mqtt", gettext_lazy("MQTT broker")
        LLRP = "llrp", gettext_lazy("RFID reader (LLRP)")
        ESPHOME = "esphome", gettext_lazy("ESPHome device")

    ward = models.ForeignKey(Ward, models.PROTECT, related_name="listeners")
    name = models.CharField(max_length=100)
    protocol = models.CharField(max_length=10, choices=Protocol)
    host = models.CharField(
        max_length=253,
        validators=[RegexValidator(r"^[A-Za-z0-9_.:-]+\Z", "Give a host name or address only.")],
    )
    port = models.PositiveIntegerField(
        validators=[MinValueValidator(1), MaxValueValidator(65535)],
        help_text="Usually 4712 for a PMU over TCP and 4713 over UDP, 1883 for MQTT and 8883 "
        "with TLS, 5084 for LLRP, and 6053 for ESPHome.",
    )
    stream_id = models.PositiveIntegerField(
        "ID code", default=1, validators=[MaxValueValidator(65535)], help_text="For a PMU."
    )
    username = models.CharField(max_length=200, blank=True, help_text="For MQTT.")
    password = models.CharField(
        max_length=200, blank=True, help_text="For MQTT, or an ESPHome device's encryption key."
    )
    tls = models.BooleanField("TLS", default=False, help_text="For MQTT.")
    tag_layout = models.CharField(
        max_length=200, default=WISP_5, help_text="For LLRP: where a tag's EPC holds its sample."
    )
    enabled = models.BooleanField(default=True)
    owner = models.CharField(max_length=32, blank=True, editable=False)
    beat_at = models.DateTimeField(null=True, editable=False)
    ok_at = models.DateTimeField(
        default=timezone.now, editable=False, help_text="When it last worked, or was changed."
    )
    error = models.CharField(max_length=200, blank=True, editable=False)
    counts = models.JSONField(default=dict, editable=False, help_text="Since it last started.")
    offers = models.JSONField(default=list, editable=False, help_text="Channels or tags heard.")

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["ward_id", "name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        try:
            Layout.parse(self.tag_layout)
        except InputError as error:
            raise ValidationError({"tag_layout": str(error)}) from error


def meter_choices() -> list[tuple[str, str]]:
    plugs = [(make.name, make.title) for make in PLUGS.values()]
    return [(Circuit.PMU, "PMU"), *plugs, (Circuit.REST, _("Readings sent to the API"))]


class Circuit(models.Model):
    """What one breaker or smart plug feeds, and the latest word of its meter."""

    PMU, REST = "pmu", "rest"

    ward = models.ForeignKey(Ward, models.PROTECT, related_name="circuits")
    name = models.CharField(max_length=100)
    nominal_volts = models.FloatField(
        default=230,
        validators=[MinValueValidator(1), MaxValueValidator(1e6)],
        help_text="Phase to neutral.",
    )
    rated_amps = models.FloatField(
        validators=[MinValueValidator(0.1), MaxValueValidator(1e5)],
        help_text="The rating of its breaker or fuse.",
    )
    least_watts = models.FloatField(
        default=0.5,
        validators=[MinValueValidator(0), MaxValueValidator(1e6)],
        help_text="Below this it counts as drawing nothing. 0 turns that check off.",
    )
    meter = models.CharField(max_length=20, choices=meter_choices)
    listener = models.ForeignKey(
        Listener,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="circuits",
        help_text="The one that hears its PMU or plug.",
    )
    address = models.CharField(
        max_length=200,
        blank=True,
        help_text="A plug's name in its topics, or a PMU's station if the stream has several.",
    )
    channels = models.CharField(
        "PMU channels",
        max_length=200,
        blank=True,
        help_text="Each phase's voltage and current, like VA/IA, VB/IB. Empty takes all phases.",
    )
    state = models.CharField(
        max_length=20, choices=DeviceState, default=DeviceState.UNKNOWN, editable=False
    )
    kind = models.CharField(max_length=20, blank=True, editable=False)
    phrase = models.JSONField(default=str, blank=True, editable=False)
    changed_at = models.DateTimeField(null=True, editable=False)
    seen_at = models.DateTimeField(null=True, editable=False)
    latest = models.JSONField(default=dict, editable=False)
    memory = models.JSONField(default=dict, editable=False)

    objects = WardQuerySet.as_manager()

    class Meta:
        ordering = ["ward_id", "name"]

    def __str__(self) -> str:
        return self.name

    @property
    def reason(self) -> str:
        return reason_words(self.phrase)

    def clean(self) -> None:
        protocol = self.listener.protocol if self.listener else ""
        if self.meter == self.PMU and not protocol.startswith("pmu"):
            raise ValidationError({"listener": "Choose a PMU's listener."})
        if self.meter == self.REST and protocol:
            raise ValidationError({"listener": "Readings sent to the API need no listener."})
        if self.meter in PLUGS:
            if protocol != Listener.Protocol.MQTT:
                raise ValidationError({"listener": "Choose an MQTT broker's listener."})
            if not self.address or {"+", "#"} & set(self.address):
                raise ValidationError({"address": "Give the plug's name, without + or #."})

    @property
    def limits(self) -> Limits:
        return Limits(self.nominal_volts, self.rated_amps, self.least_watts)

    @property
    def patience(self) -> timedelta:
        """How long its meter may be silent."""
        return timedelta(seconds=10) if self.meter == self.PMU else SLOWEST_METER


class PowerSummary(models.Model):
    """Some seconds of a circuit's readings, over all its phases."""

    circuit = models.ForeignKey(Circuit, models.CASCADE, related_name="summaries", db_index=False)
    at = models.DateTimeField()
    least_volts = models.FloatField(null=True)
    most_volts = models.FloatField(null=True)
    most_amps = models.FloatField(null=True)
    frequency_hz = models.FloatField(null=True)

    class Meta:
        indexes = [models.Index(fields=["circuit", "at"])]

    def __str__(self) -> str:
        return f"Summary at {self.at}"


class PowerDetail(models.Model):
    """Every frame from just before an event to just after it."""

    circuit = models.ForeignKey(Circuit, models.CASCADE, related_name="details", db_index=False)
    at = models.DateTimeField()
    packed = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["circuit", "at"])]

    def __str__(self) -> str:
        return f"Detail at {self.at}"

    @property
    def rows(self) -> FloatArray:
        """Shape (n_frames, 5): seconds since 1970, and then a summary's four figures."""
        return np.frombuffer(self.packed, "<f8").reshape(-1, 5)
