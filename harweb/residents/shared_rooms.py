"""What it costs those in a room with fixed sensors when someone else moves in."""

from datetime import datetime

from django.db.models import Q, QuerySet

from devices.models import Room, Sensor
from harweb.accounts.models import User
from harweb.core.languages import english
from harweb.records import audit
from pipeline.rooms.sensors import BED, CHAIR
from pipeline.rooms.states import PERSONAL
from recognition.models import Assignment, Resident


def warning(room: Room, newcomer: Resident | None = None) -> str:
    """Return nothing if it costs nothing. The newcomer may be in the room already."""
    stays = room.stays.filter(ended_at=None).select_related("resident")
    others = [stay.resident for stay in stays if stay.resident != newcomer]
    if not others or not (sensors := list(sees_everyone(room))):
        return ""
    own = Q(sensor__room=None, sensor__kind="") | Q(sensor__kind__in=[BED, CHAIR])
    kept = Assignment.objects.filter(own, resident__in=others, ended_at=None)
    covered = set(kept.values_list("resident", flat=True))
    names = " and ".join(map(str, sensors)) if len(sensors) < 3 else f"Its {len(sensors)} sensors"
    return " ".join(
        [
            f"{room} would be shared with {' and '.join(map(str, others))}.",
            f"{names} cannot tell people apart, so only falls would be reported, naming nobody.",
            *(no_sensor(other) for other in others if other.pk not in covered),
        ]
    )


def sees_everyone(room: Room) -> QuerySet[Sensor]:
    return room.sensors.filter(retired_at=None).exclude(kind__in=PERSONAL)


def no_sensor(resident: Resident) -> str:
    return f"{resident} would have no sensor, and would not be monitored."


def record(room: Room, newcomer: Resident, *, by: User | None, now: datetime) -> None:
    """Say in the first resident's audit trail why they lose a sensor. Call it before they do."""
    theirs = Assignment.objects.filter(sensor__in=sees_everyone(room), ended_at=None).exclude(
        resident=newcomer
    )
    for given in theirs:
        audit.change(
            f"Took back {english(given.sensor)}: {english(room)} is now shared",
            given,
            by=by,
            now=now,
        )
