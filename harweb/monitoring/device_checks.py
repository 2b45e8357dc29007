"""Look for device faults, once the server has been up for long enough to judge silence."""

from datetime import datetime

from devices.models.hardware import OFFLINE_AFTER
from harweb.faults.reconcile import reconcile
from harweb.monitoring import health


def has_settled(*, now: datetime) -> bool:
    """After a restart everything looks silent, until the gateways have had time to call again."""
    return now - (health.up_since(now=now) or now) >= OFFLINE_AFTER


def check_devices(*, now: datetime, ward_id: int) -> None:
    """Check one ward at once, without waiting for the sweep."""
    reconcile(settled=has_settled(now=now), now=now, ward_id=ward_id)
