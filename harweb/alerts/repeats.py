"""One event is one alert, however many sensors see it and however often."""

from datetime import timedelta

from django.db.models import Q

from devices.models import FaultKind, SensorWatch
from harweb.alerts.models import Alert, Spell
from harweb.alerts.rules import Rule
from harweb.alerts.states import UNRESOLVED, State
from pipeline.spells import Kind

SAME_EVENT_WITHIN = timedelta(seconds=10)


def known_already(spell: Spell, rule: Rule) -> bool:
    """Say whether another sensor, or an earlier pass over the same time, reported this event."""
    if not spell.sensor_id:
        return False
    if _repeats_a_flap(spell, rule):
        return True
    same_time = Q(
        spell__earliest_at__lte=spell.started_at + SAME_EVENT_WITHIN,
        spell__started_at__gte=spell.earliest_at - SAME_EVENT_WITHIN,
    )
    another_sensor, seen = ~Q(spell__sensor=spell.sensor_id), same_time
    if not spell.backfilled:
        # A long silence may span an earlier event, which was over before this one was seen.
        over = Q(cause_ended_at__lt=spell.started_at - SAME_EVENT_WITHIN)
        seen &= (another_sensor | Q(spell__backfilled=True)) & ~over
    seen |= another_sensor & Q(state=State.OPEN, drill=False, spell__ended_at=None)
    whose = Q(resident=spell.resident_id) if spell.resident_id else Q(room=spell.room_id)
    # A room's sensor names nobody, so its alert may be this resident's, or the other way round.
    whose |= Q(room=spell.room_id, resident=None)
    recent = Alert.objects.filter(
        whose, ward=spell.ward_id, kind=rule.name, occurred_at__gte=spell.earliest_at - timedelta(1)
    )
    return recent.filter(seen).exists()


def _repeats_a_flap(spell: Spell, rule: Rule) -> bool:
    """While a sensor flaps, its unanswered alert stands for the next ones. Never so for a fall."""
    flaps = SensorWatch.objects.filter(
        sensor=spell.sensor_id, vitals__problems__has_key=FaultKind.FLAPPING.value
    )
    if spell.kind == Kind.DOWN or not flaps.exists():
        return False
    same = Alert.objects.filter(
        spell__sensor=spell.sensor_id, resident=spell.resident_id, kind=rule.name, drill=False
    )
    return bool(same.filter(state__in=UNRESOLVED).update(cause_ended_at=None))
