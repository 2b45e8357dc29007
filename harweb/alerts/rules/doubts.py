"""A guess never ends a rule's wait. Staff are asked to look, and the rule follows if none do."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from django.utils.translation import gettext_lazy as _

from harweb.alerts.rules.base import HIGH, HOURS, LOG, LOW, MEDIUM, MINUTES, Rule, Setting, due_at
from harweb.alerts.rules.exits import BED_EXIT, NOT_BACK

LOOK_IN = Rule("look_in", _("Look in on them"), over=_("Seen since"), latched=False, gravity=1)
TIME_TO_LOOK_S = 15 * MINUTES
# Bed exit seldom has a wait of its own, and staff can't be sent to every turn in bed.
UNSEEN_EXIT_WAITS_S = HOURS

Dues = dict[Rule, datetime]


def dues_left(timing: Mapping[Rule, Setting], began: datetime, guessed: datetime) -> Dues:
    """Return when the rules ``timing`` a spell would have fallen due, had no guess ended it."""
    return {
        rule: due
        for rule, setting in timing.items()
        if setting.priority != LOG and (due := due_at(rule, setting, began, [])) and due > guessed
    }


def dues_if_out_of_bed(timing: Mapping[Rule, Setting], moved: datetime, guessed: datetime) -> Dues:
    """Return the first rule to mind someone who went still at ``moved``, perhaps on the floor."""
    dues = {}
    for rule, least_s in ((NOT_BACK, 0), (BED_EXIT, UNSEEN_EXIT_WAITS_S)):
        if (setting := timing[rule]).priority.rank < LOG.rank:
            # They will still be lying there when its hours begin.
            wait = timedelta(seconds=max(setting.delay_s, least_s))
            dues[rule] = max(setting.next_covered(moved) + wait, guessed)
    return dict(sorted(dues.items(), key=lambda item: item[1])[:1])


def in_doubt(
    timing: Mapping[Rule, Setting], dues: Dues, began: datetime
) -> Iterator[tuple[Rule, Setting]]:
    """Yield the look, and the rules that follow it, with their delays as of ``began``."""
    waits = {rule: round((due - began).total_seconds()) for rule, due in dues.items()}
    if not waits:
        return
    first = min(waits, key=waits.__getitem__)
    yield LOOK_IN, Setting(MEDIUM if timing[first].priority == HIGH else LOW, waits[first])
    for rule, wait_s in waits.items():
        yield rule, timing[rule].waiting(wait_s + TIME_TO_LOOK_S, began)
