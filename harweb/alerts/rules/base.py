"""What a rule is made of, and when one falls due."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from pipeline.errors import InputError

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

MINUTES, HOURS = 60, 3600
NIGHT = time(22), time(7)

UNITS = {1: _("seconds"), MINUTES: _("minutes"), HOURS: _("hours")}


class Priority(models.TextChoices):
    HIGH = "high", pgettext_lazy("priority", "High")
    MEDIUM = "medium", pgettext_lazy("priority", "Medium")
    LOW = "low", pgettext_lazy("priority", "Low")
    LOG = "log", pgettext_lazy("priority", "Log only")
    OFF = "off", pgettext_lazy("priority", "Off")

    @property
    def rank(self) -> int:
        """0 is the most urgent."""
        return Priority.values.index(self.value)


HIGH, MEDIUM, LOW, LOG, OFF = Priority


class Reason(models.TextChoices):
    WITH_THEM = "with_them", _("Staff are with them")
    AWAY = "away", _("Away")
    IN_PERSON = "in_person", _("Checked in person")


class Group(models.TextChoices):
    """The headings of the care plan's page, in its order."""

    FALLS = "falls", _("Falls")
    GETTING_UP = "getting_up", _("Getting up")
    ROOM = "room", _("Calls, bathroom and doors")
    WATCHING = "watching", _("Movement and sensors")
    ROUNDS = "rounds", _("Rounds")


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

    def waiting(self, delay_s: int, began: datetime) -> "Setting":
        """Return it with another delay, and with no hours if they would leave ``began`` out."""
        if self.covers(began):
            return msgspec.structs.replace(self, delay_s=delay_s)
        return Setting(self.priority, delay_s)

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


class Risks(NamedTuple):
    """A rule's setting in each preset."""

    low: Setting
    standard: Setting
    high: Setting

    @classmethod
    def all(cls, setting: Setting) -> "Risks":
        return cls(setting, setting, setting)


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    title: "StrOrPromise"
    spell: str = ""
    """The kind of spell that it times."""
    over: "StrOrPromise" = ""
    """What to say once the cause has ended."""
    presets: Risks | None = None
    """Only a rule of the care plan has them, and the four things that follow."""
    group: Group = Group.WATCHING
    purpose: "StrOrPromise" = ""
    """One line that tells a nurse what it is for."""
    sentence: "StrOrPromise" = ""
    """What it does, around %(alarm)s, %(delay)s and %(hours)s. See `sentences`."""
    sentence_at_once: "StrOrPromise" = ""
    """The same with no delay, if it may have none."""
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
    instant: bool = False
    """Its cause is over in a moment, so it can't wait. Repeats share one card."""
    same_for_s: int = 0
    """For this long, its unresolved alert stands for the same sensor's repeats."""
    needs_no_name: bool = False
    """It is raised even by a sensor that speaks for nobody, as in a shared room."""
    needs_room_sensors: bool = False
    """That it can't be seen is not worth saying of someone who has none."""
    is_round: bool = False
    """Staff do it in person, and its delay is how often. It needs no sensor and times no spell."""
    quiet: bool = False
    """It is a notice, which never sounds or escalates."""
    emergency: bool = False
    """It comes before others of its priority, and is never lowered for being late."""
    scored: bool = False
    """Reports count how often it was real and false, for the model that saw it."""
    teaches: bool = False
    """Its outcome labels the moment for training, and a false one ends its spell."""

    def calls(self, *, over: bool) -> bool:
        """Say whether its alert sounds and escalates, given whether the cause is ``over``."""
        return not self.quiet and (self.latched or not over)

    @property
    def most_delay_s(self) -> int:
        return 0 if self.instant else 600 if self.unit_s == 1 else 24 * 3600

    def check_delay(self, delay: float, *, unit_s: int = 1) -> None:
        least, most = self.least_delay_s / unit_s, self.most_delay_s / unit_s
        if not least <= delay <= most:
            limits = {"least": f"{least:g}", "most": f"{most:g}", "unit": UNITS[unit_s]}
            refusal = gettext("%(rule)s can wait from %(least)s to %(most)s %(unit)s.")
            raise InputError(refusal % {"rule": self.title, **limits})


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
