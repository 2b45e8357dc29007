"""What can raise an alert, and when. Nothing here touches the database."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

import msgspec
from django.db import models
from django.utils import timezone

from pipeline.conditions import Kind

# The spell that the sweep finds, beside those that recognition finds.
UNMONITORED = "unmonitored"


class Priority(models.TextChoices):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    LOG = "log", "Log only"
    OFF = "off"

    @property
    def rank(self) -> int:
        """0 is the most urgent."""
        return Priority.values.index(self.value)


class Reason(models.TextChoices):
    WITH_THEM = "with_them", "Staff are with them"
    AWAY = "away", "Away"
    IN_PERSON = "in_person", "Checked in person"


class Setting(msgspec.Struct, frozen=True):
    """One rule of one care plan. Equal hours mean all day."""

    priority: Priority
    delay_s: int = 0
    start: time = time(0)
    end: time = time(0)

    def covers(self, moment: datetime) -> bool:
        clock = timezone.localtime(moment).time()
        if self.start < self.end:
            return self.start <= clock < self.end
        return clock >= self.start or clock < self.end

    def next_covered(self, moment: datetime) -> datetime:
        if self.covers(moment):
            return moment
        local = timezone.localtime(moment)
        # Each start is taken both ways round, for the hour that repeats when the clocks go back.
        starts = [
            datetime.combine(local.date() + timedelta(days), self.start, local.tzinfo)
            .replace(fold=fold)
            .astimezone(UTC)
            for days in (0, 1)
            for fold in (0, 1)
        ]
        later = sorted(start for start in starts if start > moment)
        first = next((start for start in later if self.covers(start)), later[-1])
        # The clocks can also jump into the hours, from 02:00 to 03:00 or back.
        change = _change_of_clocks(moment, first)
        return change if change and self.covers(change) else first


def _change_of_clocks(start: datetime, end: datetime) -> datetime | None:
    """Return when the home's clocks change between two moments about a day apart, if they do."""
    zone, offset = timezone.get_current_timezone(), timezone.localtime(start).utcoffset()
    if timezone.localtime(end).utcoffset() == offset:
        return None
    seconds = range(int(start.timestamp()), int(end.timestamp()) + 1)
    at = bisect(seconds, False, key=lambda s: datetime.fromtimestamp(s, zone).utcoffset() != offset)
    return datetime.fromtimestamp(seconds[at], UTC)


@dataclass(frozen=True)
class Rule:
    name: str
    title: str
    spell: str
    """The kind of spell that it times."""
    over: str
    """What to say once the cause has ended."""
    on_onset: bool = False
    """It is about the moment that the spell began, so that moment must be within its hours."""
    latched: bool = True
    """It sounds and escalates even after its cause has ended."""
    paused_by: tuple[Reason, ...] = (Reason.WITH_THEM, Reason.AWAY)
    unit_s: int = 60
    """The unit in which people think of its delay."""
    least_delay_s: int = 0
    gravity: int = 0
    """Among the steps of one incident, the gravest leads. With 0 it is never part of one."""
    reminds: bool = False
    """It is raised again if it is resolved while its cause lasts."""

    def calls(self, *, over: bool) -> bool:
        """Say whether its alert sounds and escalates, given whether the cause is ``over``."""
        return self is not ROUTINE_CHANGE and (self.latched or not over)

    @property
    def most_delay_s(self) -> int:
        return 600 if self.unit_s == 1 else 24 * 3600


SITTING_UP = Rule(
    "sitting_up",
    "Sitting up",
    Kind.SAT_UP,
    "No longer sitting up",
    True,
    latched=False,
    unit_s=1,
    gravity=1,
)
BED_EXIT = Rule(
    "bed_exit", "Bed exit", Kind.OUT_OF_BED, "Seems back in bed", True, unit_s=1, gravity=2
)
CHAIR_EXIT = Rule(
    "chair_exit", "Chair exit", Kind.OUT_OF_CHAIR, "Seems settled", True, unit_s=1, gravity=2
)
NOT_BACK = Rule(
    "not_back_in_bed",
    "Not back in bed",
    Kind.OUT_OF_BED,
    "Seems back in bed",
    True,
    least_delay_s=60,
    gravity=3,
)
FALL = Rule("fall", "Fall", Kind.DOWN, "Seems up again", True, paused_by=(), unit_s=1, gravity=4)
STILL_DOWN = Rule(
    "still_down",
    "Still down after a fall",
    Kind.DOWN,
    "Seems up again",
    True,
    paused_by=(),
    least_delay_s=60,
    gravity=5,
)
NO_MOVEMENT = Rule(
    "no_movement",
    "No movement",
    Kind.STILL,
    "Moving again",
    latched=False,
    least_delay_s=300,
    reminds=True,
)
NOT_REPOSITIONED = Rule(
    "not_repositioned",
    "Not repositioned",
    Kind.UNTURNED,
    "Has changed position",
    latched=False,
    unit_s=3600,
    least_delay_s=1800,
    reminds=True,
)
UNUSUAL = Rule("unusual_activity", "Unusual activity", Kind.UNUSUAL, "Usual again", latched=False)
NOT_MONITORED = Rule(
    "not_monitored",
    "Not monitored",
    UNMONITORED,
    "Monitored again",
    latched=False,
    paused_by=(Reason.AWAY, Reason.IN_PERSON),
    reminds=True,
    least_delay_s=60,
)
PLAN_RULES = (
    SITTING_UP,
    BED_EXIT,
    CHAIR_EXIT,
    NOT_BACK,
    FALL,
    STILL_DOWN,
    NO_MOVEMENT,
    NOT_REPOSITIONED,
    UNUSUAL,
    NOT_MONITORED,
)
# These are the ward's business, and no care plan changes them.
GATEWAY_OFFLINE = Rule("gateway_offline", "Gateway offline", "", "Back online", latched=False)
POWER_FAULT = Rule("power_fault", "Power fault", "", "Power is normal again", latched=False)
DEVICE_FAULT = Rule("device_fault", "Device fault", "", "Working again", latched=False)
ROUTINE_CHANGE = Rule("routine_change", "Change of routine", "", "")
SEEN_WHILE_AWAY = Rule("seen_while_away", "Seen while marked as away", "", "")
RULES = {
    rule.name: rule
    for rule in (
        *PLAN_RULES,
        GATEWAY_OFFLINE,
        POWER_FAULT,
        DEVICE_FAULT,
        ROUTINE_CHANGE,
        SEEN_WHILE_AWAY,
    )
}


def due_at(
    rule: Rule,
    setting: Setting,
    began: datetime,
    pauses: Sequence[tuple[str, datetime, datetime]],
    *,
    not_before: datetime | None = None,
) -> datetime | None:
    """Return when a spell that began at ``began`` raises the rule, if it lasts that long.

    ``pauses`` holds (reason, start, end). ``not_before`` is when the setting came into force.
    """
    if setting.priority == Priority.OFF or (rule.on_onset and not setting.covers(began)):
        return None
    due = began + timedelta(seconds=setting.delay_s)
    if not_before and due < not_before and not rule.on_onset:
        due = not_before
    while True:
        if not rule.on_onset:
            due = setting.next_covered(due)
        ends = [end for why, start, end in pauses if why in rule.paused_by and start <= due < end]
        if not ends:
            return due
        due = max(ends)
