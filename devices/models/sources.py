"""Where room sensors' messages come from, and what a listener has found that could be one."""

from datetime import datetime

import msgspec
from django.db import models

from devices.models.hardware import Sensor
from devices.models.supply import Listener
from devices.scoping import WardQuerySet
from pipeline.makes.changes import Memory
from pipeline.makes.finding import Offer
from pipeline.makes.mapping import MOST_TOPIC, Mapping


class Source(models.Model):
    """How the listener of a sensor's gateway hears it."""

    sensor = models.OneToOneField(Sensor, models.CASCADE, primary_key=True, related_name="source")
    key = models.CharField(max_length=200, blank=True, help_text="Its offer's, if it was found.")
    origin = models.CharField(max_length=MOST_TOPIC, blank=True, help_text="Where it was found.")
    name = models.CharField(max_length=100, blank=True, help_text="What its bridge calls it.")
    topic = models.CharField(
        max_length=MOST_TOPIC, blank=True, db_index=True, help_text="Empty while it is missing."
    )
    availability_topic = models.CharField(max_length=MOST_TOPIC, blank=True, db_index=True)
    stored_mapping = models.JSONField()
    stored_memory = models.JSONField(default=dict)
    test_until = models.DateTimeField(null=True)
    test_heard = models.JSONField(default=list, help_text="Its last values in this test.")
    tested_at = models.DateTimeField(null=True)

    objects = WardQuerySet.as_manager()
    ward_path = "sensor__gateway__ward"

    def __str__(self) -> str:
        return self.name or self.mapping.topic

    @property
    def mapping(self) -> Mapping:
        return msgspec.convert(self.stored_mapping, Mapping)

    @mapping.setter
    def mapping(self, mapping: Mapping) -> None:
        self.stored_mapping = msgspec.to_builtins(mapping)
        self.topic, self.availability_topic = mapping.topic, mapping.availability_topic

    @property
    def memory(self) -> Memory:
        return msgspec.convert(self.stored_memory, Memory)

    def is_being_tested(self, now: datetime) -> bool:
        return self.test_until is not None and now < self.test_until


class Discovery(models.Model):
    """What a listener has found, and what it last heard on a topic that a technician asked for."""

    listener = models.OneToOneField(
        Listener, models.CASCADE, primary_key=True, related_name="discovery"
    )
    found = models.JSONField(default=dict, help_text="The offers, by where they were announced.")
    watch_topic = models.CharField(max_length=MOST_TOPIC, blank=True)
    watch_until = models.DateTimeField(null=True)
    messages = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"What listener {self.pk} found"

    @property
    def offers(self) -> list[tuple[str, Offer]]:
        """Each with its origin."""
        found = msgspec.convert(self.found, dict[str, list[Offer]])
        return [(origin, offer) for origin, own in found.items() for offer in own]
