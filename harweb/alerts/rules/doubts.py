"""A guess never ends a rule's wait. Staff are asked to look, and the rule follows if none do."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from django.utils.translation import gettext_lazy as _
from msgspec.structs import replace

from harweb.alerts.rules.base import HIGH, LOG, LOW, MEDIUM, MINUTES, Rule, Setting, due_at

LOOK_IN = Rule("look_in", _("Look in on them"), over=_("Seen since"), latched=False, gravity=1)
TIME_TO_LOOK_S = 15 * MINUTES


def in_doubt(
    timing: Mapping[Rule, Setting], began: datetime, guessed: datetime
) -> Iterator[tuple[Rule, Setting]]:
    """Yield what follows from the rules ``timing`` a spell that a guess ended, as of ``began``."""
    waits = {
        rule: round((due - began).total_seconds())
        for rule, setting in timing.items()
        if setting.priority != LOG and (due := due_at(rule, setting, began, [])) and due > guessed
    }
    if not waits:
        return
    first = min(waits, key=waits.__getitem__)
    yield LOOK_IN, Setting(MEDIUM if timing[first].priority == HIGH else LOW, waits[first])
    for rule, wait_s in waits.items():
        yield rule, replace(timing[rule], delay_s=wait_s + TIME_TO_LOOK_S)
