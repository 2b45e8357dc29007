"""What it costs those in a room with a radar when someone else moves in."""

from datetime import datetime

from devices.models import Room
from harweb.accounts.models import User
from harweb.records import audit
from recognition.models import Assignment, Resident


def warning(room: Room, newcomer: Resident | None = None) -> str:
    """Return nothing if it costs nothing. The newcomer may be in the room already."""
    stays = room.stays.filter(ended_at=None).select_related("resident")
    others = [stay.resident for stay in stays if stay.resident != newcomer]
    if not others or not (radar := room.sensors.filter(retired_at=None).first()):
        return ""
    worn = Assignment.objects.filter(resident__in=others, ended_at=None, sensor__room=None)
    wearers = set(worn.values_list("resident", flat=True))
    return " ".join(
        [
            f"{room} would be shared with {' and '.join(map(str, others))}.",
            f"{radar} cannot tell people apart, so it would report only falls, and name nobody.",
            *(no_sensor(other) for other in others if other.pk not in wearers),
        ]
    )


def no_sensor(resident: Resident) -> str:
    return f"{resident} would have no sensor, and would not be monitored."


def record(room: Room, newcomer: Resident, *, by: User | None, now: datetime) -> None:
    """Say in the first resident's audit trail why they lose the radar. Call it before they do."""
    theirs = Assignment.objects.filter(sensor__room=room, ended_at=None).exclude(resident=newcomer)
    for given in theirs:
        audit.change(f"Took back {given.sensor}: {room} is now shared", given, by=by, now=now)
