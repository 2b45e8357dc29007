"""The tables of places, hardware, stored readings, supply and faults."""

from devices.models.batches import Jolt, ReadingBatch
from devices.models.faults import (
    DEVICE_TYPES,
    Commissioning,
    Device,
    Fault,
    FaultKind,
    Key,
    LogEntry,
    Maintenance,
    SensorNotice,
    SensorWatch,
    about,
    key_of,
)
from devices.models.hardware import Gateway, Phone, Room, Sensor, Ward, signal_choices
from devices.models.sources import Discovery, Source
from devices.models.supply import Circuit, Listener, PowerDetail, PowerSummary

__all__ = [
    "DEVICE_TYPES",
    "Circuit",
    "Commissioning",
    "Device",
    "Discovery",
    "Fault",
    "FaultKind",
    "Gateway",
    "Jolt",
    "Key",
    "Listener",
    "LogEntry",
    "Maintenance",
    "Phone",
    "PowerDetail",
    "PowerSummary",
    "ReadingBatch",
    "Room",
    "Sensor",
    "SensorNotice",
    "SensorWatch",
    "Source",
    "Ward",
    "about",
    "key_of",
    "signal_choices",
]
