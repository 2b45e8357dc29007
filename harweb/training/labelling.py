"""Teach a room, and correct a timeline."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from devices.models import Room, Sensor
from harweb.accounts.models import User
from harweb.alerts.actions import correct_timeline
from harweb.core.languages import english
from harweb.records import audit
from pipeline.activities import in_words
from pipeline.errors import InputError
from recognition.models import Resident
from recognition.training import labels, scheduling


@transaction.atomic
def teach(
    room: Room,
    sensor: Sensor,
    activity: str | None,
    undo: bool = False,
    *,
    by: User,
    now: datetime,
) -> None:
    """Start acting an activity, stop if it is None, or undo the last tap."""
    if sensor not in labels.lesson_sensors(room):
        raise InputError(
            _("%(sensor)s is out of use, or is neither of this room nor a spare.")
            % {"sensor": sensor}
        )
    if activity and activity not in labels.teachable(sensor):
        raise InputError(_("%(sensor)s cannot be taught that.") % {"sensor": sensor})
    if undo:
        labels.undo_tap(sensor, room, by=by, now=now)
        step = "undid a tap"
    else:
        labels.teach(sensor, room, activity, by=by, now=now)
        step = in_words(activity).lower() if activity else "stopped"
    audit.change(f"Taught {english(room)} with {english(sensor)}: {step}", room, by=by, now=now)


@transaction.atomic
def train(room: Room, sensor: Sensor, *, by: User, now: datetime) -> None:
    """Ask for a model from what the room has been taught."""
    scheduling.ask_for_room(room, sensor.signal, by=by, now=now)
    audit.change(f"Asked for training in {english(room)}", room, by=by, now=now)


@transaction.atomic
def correct(
    resident: Resident, activity: str, start: datetime, end: datetime, *, by: User, now: datetime
) -> None:
    correct_timeline(resident, activity, start, end, by=by, now=now)
    span = f"{timezone.localtime(start):%Y-%m-%d %H:%M} to {timezone.localtime(end):%H:%M}"
    audit.change(f"Corrected a timeline, from {span}", resident, by=by, now=now)
