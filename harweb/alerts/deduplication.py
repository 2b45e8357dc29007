"""Reports that need no alert of their own, though the resident's account has them as news."""

from datetime import datetime, timedelta

from devices.models import FaultKind, SensorWatch
from harweb.alerts.incidents import SAME_EVENT
from harweb.alerts.lifecycle import resume_causes
from harweb.alerts.models import Alert, Spell
from harweb.alerts.rules.base import Rule
from harweb.alerts.rules.falls import FALL
from harweb.alerts.states import UNRESOLVED
from pipeline.conditions import DOUBTS


def known_already(spell: Spell, rule: Rule) -> bool:
    if rule is FALL:
        return _seen_twice_in_a_shared_room(spell)
    if spell.kind in DOUBTS:
        return _is_in_doubt_already(spell, rule)
    if rule.same_for_s:
        return _is_being_seen_to(spell, rule)
    return not rule.emergency and _repeats_a_flap(spell, rule)


def _seen_twice_in_a_shared_room(spell: Spell) -> bool:
    """A radar that names nobody and a wearable saw a fall at one moment. The name is kept."""
    at_once = Alert.objects.select_for_update(of=["self"]).filter(
        ward=spell.ward_id,
        room=spell.room_id,
        kind=FALL.name,
        state__in=UNRESOLVED,
        resident__isnull=spell.resident_id is not None,
        spell__started_at__range=(spell.started_at - SAME_EVENT, spell.started_at + SAME_EVENT),
    )
    if not (alert := at_once.first()):
        return False
    unnamed = spell
    if spell.resident_id and alert.spell:
        unnamed, alert.spell, alert.resident_id = alert.spell, spell, spell.resident_id
        alert.cause_ended_at = None
        alert.save(update_fields=["spell", "resident", "cause_ended_at"])
    unnamed.ended_at, unnamed.cut_short = unnamed.started_at, True
    unnamed.save(update_fields=["ended_at", "cut_short"])
    return True


def same_event_since(rule: Rule, at: datetime) -> datetime:
    """One going out opens a door several times, and so do the staff who follow."""
    return at - timedelta(seconds=rule.same_for_s)


def _is_being_seen_to(spell: Spell, rule: Rule) -> bool:
    lately = (same_event_since(rule, spell.started_at), spell.started_at)
    same = Alert.objects.filter(ward=spell.ward_id, kind=rule.name, occurred_at__range=lately)
    return same.filter(spell__sensor=spell.sensor_id, state__in=UNRESOLVED).exists()


def _is_in_doubt_already(spell: Spell, rule: Rule) -> bool:
    """One look settles all of a resident's doubts."""
    same = Alert.objects.filter(resident=spell.resident_id, kind=rule.name, state__in=UNRESOLVED)
    return same.filter(spell__kind__in=DOUBTS, spell__ended_at=None, drill=False).exists()


def _repeats_a_flap(spell: Spell, rule: Rule) -> bool:
    """While a sensor flaps, its unanswered alert stands for the next ones."""
    flaps = SensorWatch.objects.filter(
        sensor=spell.sensor_id, vitals__problems__has_key=FaultKind.FLAPPING.value
    )
    if not spell.sensor_id or not flaps.exists():
        return False
    same = Alert.objects.filter(
        spell__sensor=spell.sensor_id, resident=spell.resident_id, kind=rule.name, drill=False
    )
    resume_causes(unanswered := same.filter(state__in=UNRESOLVED), now=spell.started_at)
    return unanswered.exists()
