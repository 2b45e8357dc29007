"""Which sensors are expected to be heard, and which rooms depend on a device."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet

from devices.models import Device, Room, Sensor, key_of
from harweb.alerts.models import Pause
from harweb.alerts.rules.base import Reason
from harweb.core import words
from recognition import refusals
from recognition.models import Agreement, Assignment, Stay

SILENT_AFTER = timedelta(minutes=5)
FROM_SENSOR = {
    "sensor": "pk",
    "gateway": "gateway",
    "circuit": "gateway__circuit",
    "listener": "gateway__listener",
}


def behind(device: Device) -> Q:
    """Match the sensors whose readings need ``device``."""
    name, pk = key_of(device)
    return Q((FROM_SENSOR[name], pk))


def in_use() -> QuerySet[Sensor]:
    worn = Assignment.objects.filter(sensor=OuterRef("pk"), ended_at=None)
    return Sensor.objects.filter(
        Q(room__isnull=False) | Q(place=Sensor.Place.EXIT) | Exists(worn), retired_at=None
    )


def expected(now: datetime) -> QuerySet[Sensor]:
    """Return the sensors in use, except those of people who are away or have refused."""
    away = Pause.objects.filter(reason=Reason.AWAY, ends_at__gt=now).values("resident")
    refusing = Agreement.withdrawn().values("resident")
    worn = Assignment.objects.filter(Q(resident__in=away) | Q(resident__in=refusing))
    # Once a refusal no longer stops a room's sensor, it has the usual time to be heard.
    lately = Q(ended_at=None) | Q(ended_at__gt=now - SILENT_AFTER)
    refused = Agreement.objects.filter(lately, monitoring=False).values("resident")
    rooms = Stay.objects.filter(lately, resident__in=refused).values("room")
    shared = Q(room__in=rooms) & ~Q(pk__in=refusals.personal().values("sensor"))
    excused = Q(pk__in=worn.filter(ended_at=None).values("sensor")) | shared
    return in_use().exclude(excused)


def rooms_served(device: Device) -> list[str]:
    sensors = in_use().filter(behind(device))
    wearers = Assignment.objects.filter(sensor__in=sensors, ended_at=None).values("resident")
    stays = Stay.objects.filter(resident__in=wearers, ended_at=None)
    rooms = Room.objects.filter(Q(pk__in=sensors.values("room")) | Q(pk__in=stays.values("room")))
    return sorted((room.name for room in rooms), key=words.naturally)
