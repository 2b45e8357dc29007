"""What a care plan would do, and which of its rules a resident's sensors cannot raise."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from devices.models import Sensor
from harweb.alerts.presets import Settings
from harweb.alerts.rules import PLAN_RULES
from harweb.alerts.rules.base import Priority, Rule, due_at
from harweb.alerts.rules.watching import UNMONITORED
from harweb.alerts.timers import settings_for
from recognition.active_models import Lineups
from recognition.models import Resident

LOOK_BACK = timedelta(days=7)


def blind_spots(sensors: Iterable[Sensor], room_id: int, lineups: Lineups) -> list[Rule]:
    """Return the rules that none of ``sensors`` can raise in a room."""
    visible = {UNMONITORED}.union(*(lineups.visible(sensor, room_id) for sensor in sensors))
    return [rule for rule in PLAN_RULES if rule.spell not in visible]


def enabled(candidates: Iterable[Rule], plan: Settings) -> list[Rule]:
    return [rule for rule in candidates if plan[rule.name].priority != Priority.OFF]


def rehearse(resident: Resident, plan: Settings, *, now: datetime) -> Counter[str]:
    """Count, by rule, the alerts that ``plan`` would have raised in the last seven nights."""
    since = now - LOOK_BACK
    pauses = resident.pauses.filter(ends_at__gt=since).values_list(
        "reason", "started_at", "ends_at"
    )
    raised: Counter[str] = Counter()
    for spell in resident.spells.filter(started_at__gte=since):
        for rule, setting in settings_for(spell, plan):
            due = due_at(rule, setting, spell.started_at, list(pauses))
            if due and due <= (spell.ended_at or now) and setting.priority != Priority.LOG:
                raised[rule.name] += 1
    return raised
