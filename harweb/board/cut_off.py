"""A quiet sensor's last word holds only while a new one would get through.

The room's memory outlasts a short break, which is no fault. But no tile claims anything meanwhile.
"""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from devices import bulk
from devices.models import Gateway, Sensor
from devices.models.hardware import OFFLINE_AFTER
from harweb.board.people import Person
from pipeline.activities import ON_BED
from pipeline.rooms.sensors import BED, BUTTON, FALL
from recognition.whereabouts import RENEW_EVERY

FORGOTTEN_AFTER = OFFLINE_AFTER + 2 * RENEW_EVERY


class CutOff(NamedTuple):
    gateways: dict[int, bool]
    """Those out of touch, and whether a room may still be going by what their sensors said."""

    def silences(self, sensor: Sensor, says: str, person: Person) -> bool:
        """Say whether what ``sensor`` says for the whole room rests on one of them."""
        if sensor.streams:
            return False
        if sensor.gateway_id in self.gateways:
            return True
        if (sensor.kind, says) == (BED, ON_BED):
            return False
        others = (s for s, _since in person.sensors if s.kind not in ("", BUTTON, FALL))
        return any(self.gateways.get(other.gateway_id) for other in others)


def cut_off(found: dict[int, Person], *, now: datetime) -> CutOff | None:
    ids = {s.gateway_id for person in found.values() for s, _ in person.sensors if not s.streams}
    if not ids:
        return None
    gone = Gateway.out_of_touch(now=now).filter(pk__in=bulk.ids(ids))
    rows = gone.annotate(lately=Q(seen_at__gt=now - FORGOTTEN_AFTER)).values_list("pk", "lately")
    return CutOff(gateways) if (gateways := dict(rows)) else None
