"""The routes whose change and audit entry commit together, and what that entry says.

The whole request is then one transaction, which on SQLite holds up ingest. So a route that may be
slow, such as an upload, is not listed: its action writes an entry, or one is added just after it.
"""

from devices.models import DEVICE_TYPES
from harweb.records.audit import Kind


def _of_devices(*patterns: str) -> list[str]:
    return [pattern.format(name) for pattern in patterns for name in DEVICE_TYPES]


_ROUTES = {
    "Admitted a resident": ["admit", "api:resident-list"],
    "Changed a resident's name or id": ["rename", "api:resident-detail"],
    "Moved a resident": ["move", "api:resident-move"],
    "Discharged a resident": ["discharge", "api:resident-discharge"],
    "Assigned a sensor": ["stay", "api:resident-assign"],
    "Took a sensor back": ["take_back", "api:assignment-end"],
    "Corrected a timeline": ["resident", "api:resident-correct"],
    "Recorded a fall": ["missed_fall", "api:resident-missed-fall"],
    "Claimed an alert": ["api:alert-claim"],
    "Resolved an alert": ["api:alert-resolve"],
    "Ended a pause": ["resume", "api:resident-resume"],
    "Taught a room": ["teach", "api:room-teach"],
    "Changed the retraining schedule": ["schedule", "api:ward-schedule"],
    "Promoted a model": ["model", "api:modelversion-promote"],
    "Ran a model in shadow": ["api:modelversion-shadow"],
    "Rolled a model back": ["roll_back", "api:deployment-end"],
    "Added a ward": ["new_ward", "api:ward-list"],
    "Added a room": ["api:room-list"],
    "Removed a contact": ["remove_contact", "api:contact-detail"],
    "Added a wall display": ["add_station", "api:station-list"],
    "Removed a wall display": ["remove_station", "api:station-detail"],
    "Added a webhook": ["add_webhook", "api:webhook-list"],
    "Removed a webhook": ["remove_webhook", "api:webhook-detail"],
    "Enrolled a device": _of_devices("add_{}", "api:{}-list"),
    "Changed a device's settings": _of_devices("edit_{}", "api:{}-detail"),
    "Started maintenance": _of_devices("maintain_{}", "api:{}-maintenance"),
    "Ended maintenance": ["end_maintenance", "api:maintenance-end"],
    "Replaced a gateway's key": ["rotate_key", "api:gateway-key"],
    "Swapped a device": ["swap_gateway", "swap_sensor", "api:gateway-swap", "api:sensor-swap"],
    "Took a sensor out of use": ["retire_sensor", "api:sensor-retire"],
    "Put a sensor back in use": ["restore_sensor", "api:sensor-restore"],
    "Worked on a fault": ["fault", "api:fault-assign", "api:fault-note", "api:fault-close"],
    "Started a drill": ["start_drill", "api:commissioning-list"],
    "Worked on a drill": ["drill", "api:commissioning-check", "api:commissioning-end"],
}
WORDS = {route: words for words, routes in _ROUTES.items() for route in routes}
KINDS = {
    "Ended a pause": Kind.PAUSE,
    "Promoted a model": Kind.PROMOTION,
    "Rolled a model back": Kind.PROMOTION,
}
