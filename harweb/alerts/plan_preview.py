"""What a care plan would have done in the last nights."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from operator import itemgetter

from harweb.alerts.models import Spell
from harweb.alerts.presets import Settings
from harweb.alerts.rules.base import Priority, Rule, due_at
from harweb.alerts.timers import settings_for
from pipeline.conditions import DOUBTS
from recognition.models import Resident

LOOK_BACK = timedelta(days=7)


def rehearse(resident: Resident, plan: Settings, *, now: datetime) -> Counter[str]:
    """Count, by rule, the alerts that ``plan`` would have raised in the last seven nights."""
    since = now - LOOK_BACK
    pauses = resident.pauses.filter(ends_at__gt=since).values_list(
        "reason", "started_at", "ends_at"
    )
    spells = resident.spells.filter(started_at__gte=since)
    return Counter(rule.name for _, rule, _ in alerts_of(spells, plan, list(pauses), now=now))


def alerts_of(
    spells: Iterable[Spell],
    plan: Settings,
    pauses: Sequence[tuple[str, datetime, datetime]],
    *,
    now: datetime,
) -> Iterator[tuple[datetime, Rule, Spell]]:
    """Yield what one resident's spells would raise, in order. One look serves all their doubts."""
    raised = [
        (due, rule, spell)
        for spell in spells
        for rule, setting in settings_for(spell, plan)
        if (due := due_at(rule, setting, spell.timed_from, pauses))
        and due <= (spell.ended_at or now)
        and setting.priority != Priority.LOG
    ]
    asked: dict[Rule, datetime] = {}
    for due, rule, spell in sorted(raised, key=itemgetter(0)):
        if spell.kind in DOUBTS:
            if rule in asked and asked[rule] >= (
                spell.earliest_at if spell.possible else spell.started_at
            ):
                continue
            asked[rule] = due
        yield due, rule, spell
