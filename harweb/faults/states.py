"""Each device's state now, for pages and the API. Silence is worked out from the clock."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from devices.models import (
    DEVICE_TYPES,
    Circuit,
    Device,
    Fault,
    Listener,
    Maintenance,
    Sensor,
    key_of,
)
from devices.models.hardware import OFFLINE_AFTER
from devices.models.supply import DeviceState
from harweb.faults.detection import LISTENER_DOWN_AFTER
from harweb.faults.outages import COVERS_FOR, Outages, upstream
from pipeline.power.judge import RANK, State
from pipeline.signals import SIGNALS

FAULTS = Fault.objects.select_related(*DEVICE_TYPES, "assigned_to")


class Status(NamedTuple):
    state: DeviceState
    reason: str
    seen_at: datetime | None
    fault: Fault | None = None
    maintenance: Maintenance | None = None


def heard(device: Device) -> tuple[datetime | None, timedelta]:
    """Return when a device was last heard, and for how long that counts."""
    if isinstance(device, Sensor):
        track = getattr(device, "track", None)
        quiet_for = timedelta(seconds=SIGNALS[device.signal].silent_after_s)
        return track and track.seen_at, COVERS_FOR if device.streams else quiet_for
    if isinstance(device, Listener):
        return device.beat_at, LISTENER_DOWN_AFTER
    return device.seen_at, device.patience if isinstance(device, Circuit) else OFFLINE_AFTER


class States:
    def __init__(self, wards: Iterable[Any], *, now: datetime) -> None:
        self.now = now
        going_on = FAULTS.filter(ward__in=wards, ended_at=None)
        self.faults = {fault.key: fault for fault in going_on}
        self.outages = Outages(self.faults.values())
        serviced = Maintenance.objects.filter(ward__in=wards, ends_at__gt=now)
        self.serviced = {maintenance.key: maintenance for maintenance in serviced}

    def of(self, device: Device) -> Status:
        seen_at, patience = heard(device)
        keys = [key_of(device), *upstream(device)]
        serviced = next((self.serviced[key] for key in keys if key in self.serviced), None)
        state, reason = DeviceState.UNKNOWN, ""
        above = None if isinstance(device, Circuit) else self.outages.above(device, seen_at)
        fault = above or self.faults.get(key_of(device))
        if above and above.awaits:
            reason = above.awaits
        elif above:
            powerless = RANK[State(above.state)] <= RANK[State.NO_POWER]
            state = DeviceState.NO_POWER if powerless else DeviceState.UNKNOWN
            reason = _("%(above)s on %(device)s") % {"above": above, "device": above.device}
        elif fault and not fault.awaits:
            state, reason = DeviceState(fault.state), fault.reason
        elif getattr(device, "retired_at", None) or not getattr(device, "enabled", True):
            reason = _("Out of use")
        elif not seen_at:
            reason = _("Not heard yet")
        elif self.now - seen_at > patience:
            reason = _("Not heard lately")
        elif isinstance(device, Circuit):
            state, reason = DeviceState(device.state), device.reason
        elif not (reason := getattr(device, "error", "")):
            state = DeviceState.WORKING
        return Status(state, reason, seen_at, fault, serviced)


def ranked(faults: Iterable[Fault], uncovered: dict[int, list[Any]]) -> list[Fault]:
    """Return the faults that are going on first, by how many residents each leaves uncovered."""
    return sorted(
        faults,
        key=lambda f: (bool(f.ended_at), -len(uncovered[f.pk]), RANK[State(f.state)], -f.pk),
    )
