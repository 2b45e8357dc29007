"""What a care plan would have done in the last nights."""

from collections import Counter
from datetime import datetime, timedelta

from harweb.alerts.presets import Settings
from harweb.alerts.rules.base import Priority, due_at
from harweb.alerts.timers import settings_for
from recognition.models import Resident

LOOK_BACK = timedelta(days=7)


def rehearse(resident: Resident, plan: Settings, *, now: datetime) -> Counter[str]:
    """Count, by rule, the alerts that ``plan`` would have raised in the last seven nights."""
    since = now - LOOK_BACK
    pauses = resident.pauses.filter(ends_at__gt=since).values_list(
        "reason", "started_at", "ends_at"
    )
    raised: Counter[str] = Counter()
    for spell in resident.spells.filter(started_at__gte=since):
        for rule, setting in settings_for(spell, plan):
            due = due_at(rule, setting, spell.timed_from, list(pauses))
            if due and due <= (spell.ended_at or now) and setting.priority != Priority.LOG:
                raised[rule.name] += 1
    return raised
