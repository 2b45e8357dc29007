"""When the next of a series of rounds falls due. Nothing here touches the database."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from harweb.alerts.rules.base import Rule, Setting
from harweb.alerts.rules.rounds import OBSERVATION

LONGEST_GRACE = timedelta(minutes=10)
# An observation that is made this much ahead of its time is that observation.
EARLY = timedelta(minutes=10)
# Whoever walks the corridor now should look in on those who are due this soon.
SOON = timedelta(minutes=30)


class Due(NamedTuple):
    at: datetime
    rule: Rule
    setting: Setting

    @property
    def every(self) -> timedelta:
        return timedelta(seconds=self.setting.delay_s)

    @property
    def may_be_early(self) -> timedelta:
        """From this long before its time, it is on the list, as due soon."""
        return EARLY if self.rule is OBSERVATION else min(self.every / 2, SOON)

    @property
    def late_at(self) -> datetime:
        return self.at + min(self.every / 3, LONGEST_GRACE)


def next_by_interval(setting: Setting, last: datetime | None, not_before: datetime) -> datetime:
    """Return when a round is due, if the last was at ``last``.

    The interval runs from the last round, or from the start of the hours if that is later. Hours
    that are shorter than the interval have one round, as they begin.
    """
    every = timedelta(seconds=setting.delay_s)
    since = max(last or not_before - every, not_before - every)
    if setting.start == setting.end:
        return since + every
    off_hours = Setting(setting.priority, 0, setting.end, setting.start)
    while True:
        opens = setting.next_covered(since)
        closes = off_hours.next_covered(opens)
        if opens + every < closes:
            return opens + every
        if opens > since and closes > not_before:
            return max(opens, not_before)
        since = closes


def next_by_list(
    times: Sequence[datetime], last: datetime | None, not_before: datetime
) -> datetime | None:
    """Return the first of ``times`` that a round at ``last`` has not met."""
    left = [time for time in times if not last or last < times[0] or time > last + EARLY]
    return max(left[0], not_before) if left and not_before <= left[-1] else None
