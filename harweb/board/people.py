"""Who is on a board, with their rooms, plans and sensors. This seldom changes."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import QuerySet

from devices import bulk
from devices.models import Sensor
from harweb.alerts.models import CarePlan
from harweb.alerts.presets import Settings
from harweb.core import words
from harweb.reports.timeline import trust
from recognition.models import Agreement, Assignment, Stay

NEWS_FOR = timedelta(hours=1)
"""For this long, staff may still be counting on what could be seen of someone."""
# Left out, since they change all the time.
_RESTLESS = [
    "sensor__merged_until",
    *(f"sensor__gateway__{name}" for name in ("seen_at", "refusal", "refused_at")),
]


@dataclass(eq=False)
class Person:
    stay: Stay
    plan: Settings
    earlier_room_id: int
    """Their room before any move that is still news."""
    sensors: list[tuple[Sensor, datetime]] = field(default_factory=list)
    """The most trusted first, each with the time since when it has had them in this room."""
    taken_back: list[Sensor] = field(default_factory=list)
    """Those whose loss is still news."""
    withdrawn: bool = False


def people(current: QuerySet[Stay], *, now: datetime) -> dict[int, Person]:
    """Return them by resident, in the order of the corridor."""
    stays = sorted(
        current.filter(ended_at=None).select_related("resident", "room"),
        key=lambda stay: (words.naturally(stay.room.name), stay.pk),
    )
    standard = CarePlan().settings
    found = {stay.resident_id: Person(stay, standard, stay.room_id) for stay in stays}
    theirs, lately = {"resident__in": bulk.ids(found)}, {"ended_at__gt": now - NEWS_FOR}
    for plan in CarePlan.objects.filter(**theirs):
        found[plan.pk].plan = plan.settings
    left = Stay.objects.filter(**theirs, **lately).order_by("-ended_at")
    for pk, room_id in left.values_list("resident", "room"):
        found[pk].earlier_room_id = room_id
    given = Assignment.objects.filter(**theirs).select_related("sensor__gateway").defer(*_RESTLESS)
    for one in sorted(given.filter(ended_at=None), key=lambda one: trust(one.sensor)):
        person = found[one.resident_id]
        person.sensors.append((one.sensor, max(one.started_at, person.stay.started_at)))
    for one in given.filter(**lately):
        found[one.resident_id].taken_back.append(one.sensor)
    for pk in Agreement.withdrawn().filter(**theirs).values_list("resident", flat=True):
        found[pk].withdrawn = True
    return found
