"""Admit, move and discharge residents, and give them sensors. The caller owns the transaction."""

from datetime import datetime

from django.db.models import Max, Min, Q, QuerySet
from django.db.models.functions import Least
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from devices.clock import MICROSECOND
from devices.models import FaultKind, Room, Sensor
from pipeline.errors import InputError
from pipeline.placements import Placement
from pipeline.rooms.room import PADS
from pipeline.signals import IMU
from recognition.models import Agreement, Assignment, Resident, RoomTrack, Stay
from recognition.periods import lasting_past


def start_stay(
    resident: Resident, room: Room, *, at: datetime, here_since: datetime | None = None
) -> Stay:
    """Admit or move a resident. Sensors that cannot follow them are taken back.

    ``here_since`` is an earlier date of admission, which goes on their record and starts nothing.
    """
    lock(resident, also=Q(room=room))
    left = _leave_for(room, resident, at) if resident.stays.exists() else None
    resident.ward = room.ward
    resident.save(update_fields=["ward"])
    stay = resident.stays.create(
        room=room, started_at=here_since or at, known_since=left.known_since if left else at
    )
    for changed in [left.room, room] if left else [room]:
        _share_out_fixed_sensors(changed, at, new=stay)
    return stay


def _leave_for(room: Room, resident: Resident, at: datetime) -> Stay | None:
    """End the stay that they have, if any, and return it."""
    if resident.stays.filter(Q(started_at__gt=at) | Q(ended_at__gt=at)).exists():
        raise InputError(_("That is before the end of their previous stay."))
    if resident.stays.filter(ended_at=None, room=room).exists():
        raise InputError(_("They are already in %(room)s.") % {"room": room})
    left = resident.stay
    resident.stays.filter(ended_at=None).update(ended_at=at)
    can_follow = Q(sensor__gateway__ward=room.ward) & (Q(sensor__room=None) | Q(sensor__room=room))
    end_assignments(resident.assignments.exclude(can_follow), at=at)
    return left


def end_stay(resident: Resident, *, at: datetime) -> None:
    lock(resident)
    if not (stay := resident.stay):
        raise InputError(_("They have already been discharged."))
    resident.stays.filter(ended_at=None).update(ended_at=at)
    end_assignments(resident.assignments.all(), at=at)
    _share_out_fixed_sensors(stay.room, at)


def _share_out_fixed_sensors(room: Room, at: datetime, *, new: Stay | None = None) -> None:
    """Most see a room, and speak for a resident only while they have it to themselves.

    A mat stays its sleeper's when someone moves in, and is not inherited from one who leaves.
    """
    sensors = room.sensors.filter(retired_at=None)
    occupants = list(room.stays.filter(ended_at=None)) if sensors else []
    for sensor in sensors:
        # What the radar has already been credited with stays.
        dates = sensor.assignments.aggregate(start=Max("started_at"), end=Max("ended_at"))
        since = max(filter(None, [at, *dates.values()]))
        if len(occupants) != 1:
            if not sensor.is_personal:
                end_assignments(sensor.assignments.all(), at=since)
        elif sensor.is_personal and (occupants[0] != new or has_twin(sensor)):
            continue
        elif not sensor.assignments.filter(ended_at=None).exists():
            _give(sensor, occupants[0].resident_id, since)


def _give(sensor: Sensor, resident_id: int, at: datetime) -> Assignment:
    if sensor.kind in PADS:
        # They may be on it already, and then it has nothing new to say.
        RoomTrack.objects.update_or_create({"due_at": at}, resident_id=resident_id)
    return sensor.assignments.create(resident_id=resident_id, started_at=at)


def has_twin(sensor: Sensor) -> bool:
    """With two beds or chairs in a room, only staff know which is whose."""
    alike = Sensor.objects.filter(room=sensor.room_id, kind=sensor.kind, retired_at=None)
    return sensor.kind != Sensor.Kind.BUTTON and alike.exclude(pk=sensor.pk).exists()


def assign(resident: Resident, sensor: Sensor, placement: str = "", *, at: datetime) -> Assignment:
    """Give ``sensor`` to a resident from ``at``, which may be in the past.

    With no ``placement``, a wearable is worn where it was last.
    """
    lock(resident, also=Q(pk=sensor.pk))
    if not (stay := resident.stay):
        raise InputError(_("Admit the resident before giving them a sensor."))
    if sensor.gateway.ward_id != stay.room.ward_id or sensor.room_id not in (None, stay.room_id):
        raise InputError(
            _("%(sensor)s does not cover %(room)s.") % {"sensor": sensor, "room": stay.room}
        )
    if not (sensor.room_id or sensor.is_worn or sensor.streams):
        raise InputError(_("%(sensor)s is the ward's, and names nobody.") % {"sensor": sensor})
    if not sensor.is_personal and stay.room.stays.filter(ended_at=None).count() > 1:
        raise InputError(
            _("%(room)s is shared, so %(sensor)s reports for the room and names nobody.")
            % {"room": stay.room, "sensor": sensor}
        )
    if sensor.retired_at:
        raise InputError(_("%(sensor)s has been taken out of use.") % {"sensor": sensor})
    if sensor.assignments.filter(lasting_past(at)).exists():
        raise InputError(
            _("%(sensor)s was with someone at that time. Take it back first.") % {"sensor": sensor}
        )
    if placement:
        place(sensor, placement, at=at)
    if refusal := resident.agreements.filter(lasting_past(at), monitoring=False).first():
        at = _after_refusal(refusal, sensor, at)
    elif not sensor.room_id and sensor.streams:
        # Readings that belonged to nobody are theirs after all.
        readings = sensor.batches.filter(last_at__gte=at).exclude(kind="clip")
        readings.filter(pending=False).update(pending=True)
        if first := readings.aggregate(at=Min("first_at"))["at"]:
            since = max(at, first)
            resident.stays.filter(known_since__gt=since).filter(lasting_past(since)).update(
                known_since=since
            )
    return _give(sensor, resident.pk, at)


def place(sensor: Sensor, placement: str, *, at: datetime) -> bool:
    """Have a wearable worn at ``placement`` from ``at``, and say whether that is a change.

    What it measured until then is still read as from where it was.
    """
    if sensor.signal != IMU.name:
        raise InputError(_("Only a wearable has a placement."))
    was = Sensor.objects.select_for_update(no_key=True).get(pk=sensor.pk).worn_at
    sensor.placement = Placement(placement).value
    sensor.save(update_fields=["placement"])
    if placement == was:
        return False
    if given := sensor.assignments.filter(ended_at=None, started_at__lt=at).first():
        end_assignments(sensor.assignments.all(), at=at)
        sensor.assignments.create(resident_id=given.resident_id, started_at=at)
    sensor.assignments.filter(was_worn_at="").exclude(ended_at=None).update(was_worn_at=was)
    sensor.notices.filter(kind=FaultKind.MISPLACED).delete()
    return True


def _after_refusal(refusal: Agreement, sensor: Sensor, at: datetime) -> datetime:
    """Return from when a sensor can be theirs, without making refused readings theirs too."""
    if refusal.ended_at:
        until = date_format(timezone.localtime(refusal.ended_at), _("j F Y, H:i"))
        raise InputError(
            _("Monitoring was refused until %(until)s. Choose a later time.") % {"until": until}
        )
    sensor.batches.filter(pending=True).delete()
    stored = sensor.batches.aggregate(until=Max(Least("last_at", "received_at")))["until"]
    return max(at, stored + MICROSECOND) if stored else at


def end_assignments(assignments: QuerySet[Assignment], *, at: datetime) -> None:
    assignments.filter(ended_at=None).update(ended_at=at)


def lock(resident: Resident, also: Q | None = None) -> list[Sensor]:
    """Lock a resident, after the sensors that they wear or have in their room. Return those.

    A worker that is recognising one of those would otherwise open a spell that nothing ends.
    """
    worn = resident.assignments.filter(ended_at=None).values("sensor")
    room = resident.stays.filter(ended_at=None).values("room")
    theirs = Sensor.objects.filter(Q(pk__in=worn) | Q(room__in=room) | (also or Q()))
    sensors = list(theirs.order_by("pk").select_for_update(no_key=True))
    Resident.objects.select_for_update(no_key=True).get(pk=resident.pk)
    return sensors
