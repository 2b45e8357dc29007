"""Move a fall that named nobody from its room's account to that of the resident who fell."""

from copy import copy
from datetime import datetime

from harweb.alerts import spells
from harweb.alerts.models import Alert, Spell
from pipeline.conditions import PLACES, Kind
from recognition.models import Resident
from recognition.periods import holding_at


def name_fall(alert: Alert, resident: Resident, *, now: datetime) -> None:
    """Name the other alerts of that fall too. The caller holds the ward's lock."""
    alert.resident = resident
    alert.save(update_fields=["resident"])
    if not (down := Spell.objects.filter(pk=alert.spell_id or 0, resident=None).first()):
        return
    down.alerts.update(resident=resident)
    # Nothing would end it for someone who has left, and nobody is down twice at once.
    is_down = resident.spells.filter(kind=Kind.DOWN, ended_at=None).exists()
    if not down.ended_at and (is_down or not resident.stay):
        spells.end([down], now=now, cut_short=True)
    down.resident = resident
    down.save(update_fields=["resident"])
    for place in resident.spells.filter(holding_at(down.started_at), kind__in=PLACES):
        _interrupt(place, down)


def _interrupt(place: Spell, down: Spell) -> None:
    """Their own sensor took the floor for the bed or the chair."""
    if down.ended_at and (not place.ended_at or place.ended_at > down.ended_at):
        rest = copy(place)
        rest.pk, rest.earliest_at, rest.started_at = None, down.ended_at, down.ended_at
        rest.save()
    place.ended_at, place.cut_short = down.started_at, False
    place.save(update_fields=["ended_at", "cut_short"])
