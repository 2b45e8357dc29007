"""What could be seen of each resident a little while ago. Staff may still be counting on it."""

from collections import defaultdict
from datetime import datetime, timedelta

from devices.models import Sensor
from harweb.alerts.blind_spots import blind_spots
from harweb.alerts.rules.base import Rule
from harweb.faults.outages import Outages
from recognition.active_models import Lineups
from recognition.models import Assignment, Stay

NEWS_FOR = timedelta(hours=1)


class RecentCover:
    """Cover is lost to a fault, a sensor taken back, a move, or a change of the room's model."""

    def __init__(self, stays: list[Stay], outages: Outages, *, now: datetime) -> None:
        self.outages, self.then = outages, now - NEWS_FOR
        self.rooms = {stay.resident_id: stay.room_id for stay in stays}
        lately = {"resident__in": list(self.rooms), "ended_at__gt": self.then}
        left = Stay.objects.filter(**lately).order_by("-ended_at")
        self.rooms |= dict(left.values_list("resident", "room"))
        self.taken_back = defaultdict(list)
        for given in Assignment.objects.filter(**lately).select_related("sensor__gateway"):
            self.taken_back[given.resident_id].append((given.sensor, None))
        self.lineups = Lineups(self.rooms.values(), at=self.then)

    def just_lost(
        self, resident_id: int, heard: list[tuple[Sensor, datetime | None]], blind: list[Rule]
    ) -> list[Rule]:
        """Return the new ones of ``blind``. ``heard`` has their sensors, and when each spoke."""
        if not blind:
            return []
        worked = [
            sensor
            for sensor, seen_at in (*heard, *self.taken_back[resident_id])
            if not (fault := self.outages.blinding(sensor, seen_at)) or fault.since > self.then
        ]
        before = blind_spots(worked, self.rooms[resident_id], self.lineups)
        return [rule for rule in blind if rule not in before]
