"""Admit, move and discharge residents, and keep their alerts with them."""

from datetime import datetime

from django.db import IntegrityError, transaction
from django.utils import timezone

from devices.models import Room, Sensor
from harweb.accounts.models import User
from harweb.alerts import escalation, incidents, spells
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert
from harweb.alerts.states import UNRESOLVED, State
from harweb.core.languages import english
from harweb.core.push import refresh_on_commit
from harweb.faults import reconcile
from harweb.integrations import feed
from harweb.records import audit
from harweb.residents import shared_rooms
from pipeline.errors import InputError
from recognition import actions
from recognition.models import Assignment, Resident


@transaction.atomic
def admit(
    name: str,
    room: Room,
    *,
    at: datetime,
    here_since: datetime | None = None,
    external_id: str = "",
    simulated: bool = False,
    by: User | None = None,
) -> Resident:
    """Begin monitoring from ``at``. ``here_since`` is when they came, if that was earlier."""
    resident = Resident(ward=room.ward, simulated=simulated)
    _set_name(resident, name, external_id)
    shared_rooms.record(room, resident, by=by, now=timezone.now())
    stay = actions.start_stay(resident, room, at=at, here_since=here_since)
    feed.announce("admitted", resident, room.ward_id, room=room.pk, now=at)
    if room.stays.filter(ended_at=None).count() > 1:
        _end_unfelt(room, timezone.now())
    text = f"Admitted a resident to {english(room)}, {_since(stay.started_at)}"
    audit.change(text, resident, by=by, now=timezone.now())
    refresh_on_commit([room.ward_id])
    return resident


def _since(at: datetime) -> str:
    return f"from {timezone.localtime(at):%Y-%m-%d %H:%M}"


@transaction.atomic
def rename(resident: Resident, name: str, external_id: str, *, by: User | None = None) -> None:
    differs = {"name": name != resident.name, "ID": external_id != resident.external_id}
    if changed := " and ".join(part for part in differs if differs[part]):
        _set_name(resident, name, external_id)
        audit.change(f"Changed a resident's {changed}", resident, by=by, now=timezone.now())


def _set_name(resident: Resident, name: str, external_id: str) -> None:
    resident.name, resident.external_id = name, external_id
    try:
        resident.save(update_fields=["name", "external_id"] if resident.pk else None)
    except IntegrityError:
        raise InputError("Another resident has that ID.") from None
    refresh_on_commit([resident.ward_id])


@transaction.atomic
def move(resident: Resident, room: Room, *, now: datetime, by: User | None = None) -> None:
    """Move a resident, or admit again one who was discharged."""
    wards = {resident.ward_id, room.ward_id}
    if (left := resident.stay) and resident.ward_id != room.ward_id:
        # This one stays in the old ward's log.
        audit.change(f"Moved a resident out of {english(left.room)}", resident, by=by, now=now)
    shared_rooms.record(room, resident, by=by, now=now)
    actions.start_stay(resident, room, at=now)
    verb = "Moved a resident" if left else "Admitted a resident again"
    audit.change(f"{verb} to {english(room)}", resident, by=by, now=now)
    lock_wards(wards)
    _end_unfelt(room, now)
    resident.spells.filter(ended_at=None).update(ward=room.ward, room=room)
    if len(wards) > 1:
        reconcile.leave_behind(resident, now=now)
    for alert in Alert.objects.select_for_update().filter(resident=resident, state__in=UNRESOLVED):
        if alert.ward_id != room.ward_id:
            alert.ward, alert.told_after_s = room.ward, -1
            if alert.state == State.OPEN and incidents.leads(alert):
                escalation.start(alert, now=now)
            alert.save()
    for ward_id in wards:
        # The ward that they have left is not told where they went.
        feed.announce(
            "moved", resident, ward_id, room=room.pk if ward_id == room.ward_id else None, now=now
        )
    refresh_on_commit(wards)


@transaction.atomic
def discharge(resident: Resident, *, now: datetime, by: User | None = None) -> None:
    actions.end_stay(resident, at=now)
    audit.change("Discharged a resident", resident, by=by, now=now)
    feed.announce("discharged", resident, resident.ward_id, now=now)
    lock_wards([resident.ward_id])
    spells.end(resident.spells.filter(ended_at=None), now=now, cut_short=True)
    # Someone who was discharged while in hospital must not come back with their alerts paused.
    resident.pauses.filter(ends_at__gt=now).update(ends_at=now)
    refresh_on_commit([resident.ward_id])


@transaction.atomic
def assign_sensor(
    resident: Resident, sensor: Sensor, placement: str = "", *, at: datetime, by: User | None = None
) -> Assignment:
    refresh_on_commit([resident.ward_id])
    assignment = actions.assign(resident, sensor, placement, at=at)
    text = f"Assigned {english(sensor)}, {_since(assignment.started_at)}"
    text += f", placement {sensor.worn_at}" if sensor.worn_at else ""
    audit.change(text, assignment, by=by, now=timezone.now())
    return assignment


@transaction.atomic
def change_placement(sensor: Sensor, placement: str, *, now: datetime, by: User | None) -> None:
    """Say where a wearable is worn from now on, whether or not someone has it."""
    if given := sensor.assignments.filter(ended_at=None).first():
        actions.lock(given.resident)
    if actions.place(sensor, placement, at=now) and given:
        text = f"Changed the placement of {english(sensor)} to {placement}"
        audit.change(text, given, by=by, now=now)
        refresh_on_commit([given.resident.ward_id])


@transaction.atomic
def take_back(assignment: Assignment, *, now: datetime, by: User | None = None) -> None:
    actions.lock(assignment.resident)
    if Assignment.objects.filter(pk=assignment.pk, ended_at=None).exists():
        audit.change(f"Took back {english(assignment.sensor)}", assignment, by=by, now=now)
    actions.end_assignments(Assignment.objects.filter(pk=assignment.pk), at=now)
    lock_wards([assignment.resident.ward_id])
    spells.end_unfelt([assignment.resident_id], now=now)
    refresh_on_commit([assignment.resident.ward_id])


def _end_unfelt(room: Room, now: datetime) -> None:
    """A newcomer may have left sensors behind, and the room's radar now names nobody."""
    lock_wards([room.ward_id])
    spells.end_unfelt(room.stays.filter(ended_at=None).values_list("resident", flat=True), now=now)
