"""A call, a fall or an opened door that a device or another system reports outright."""

from datetime import datetime, timedelta

from devices.clock import MICROSECOND, as_us
from devices.models import Sensor
from harweb.alerts.ledger import Whose, open_ledgers
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Spell
from harweb.alerts.timers import judge
from harweb.core.push import refresh_on_commit
from pipeline.activities import FALL
from pipeline.conditions import Kind, Witness
from pipeline.sightings import Sighting


def report(
    kind: Kind,
    at: datetime,
    *,
    ward_id: int,
    room_id: int | None,
    resident_id: int | None,
    sensor: Sensor | None,
    leeway: timedelta = timedelta(),
    now: datetime,
) -> Spell:
    """Enter it, and raise its alert. One that is known already adds nothing.

    It may have been earlier than ``at``, by ``leeway``.
    """
    lock_wards([ward_id])
    refresh_on_commit([ward_id])
    theirs = {"kind": kind, "ward_id": ward_id, "resident_id": resident_id}
    if kind != Kind.DOWN:
        own = theirs | {"room_id": room_id, "sensor": sensor, "started_at": at}
        if not (spell := Spell.objects.filter(**own).first()):
            spell = Spell(**own, earliest_at=at, ended_at=at, cut_short=True, leeway=leeway)
            judge([spell], until=now, now=now)
        return spell
    whose = Whose(resident_id, None if resident_id else room_id)
    ledger = open_ledgers({whose: at}, now=now)[whose]
    witness = Witness(sensor.pk, sensor.is_worn) if sensor else Witness(None)
    ledger.account.see(Sighting(FALL, as_us(at), leeway_us=leeway // MICROSECOND), witness)
    ledger.copy(ward_id, room_id)
    judge(ledger.changed.values(), until=at, now=now)
    return Spell.objects.filter(whose.filter, kind=kind).latest("started_at")
