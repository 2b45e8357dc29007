"""The measures that a resident's trends follow: where each is kept, and how it is put in words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.formats import number_format
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from harweb.core import words
from harweb.reports.models import Day, Mobility, Night
from pipeline.routine import WORTH_NOTICE

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def clock(hours: float) -> str:
    """A time of day is kept as hours on the wall from midnight, so 22:00 is -2."""
    return "{:02}:{:02}".format(*divmod(round(hours * 60) % (24 * 60), 60))


def count(value: float) -> str:
    return number_format(round(value), force_grouping=value >= 1000)


def hours(value: float) -> str:
    return words.minutes(value * 60)


def seconds(value: float) -> str:
    if value < 10:
        return gettext("%(seconds)s s") % {"seconds": number_format(round(value, 1), 1)}
    return words.duration(round(value)) if value < 600 else words.minutes(value / 60)


def short_time(value: float) -> str:
    """A walk of 100 s is not well put as "1 min"."""
    minutes, rest = divmod(round(value), 60)
    if 0 < minutes < 10 and rest:
        return gettext("%(minutes)d min %(seconds)d s") % {"minutes": minutes, "seconds": rest}
    return seconds(value)


@dataclass(frozen=True)
class Measure:
    name: str
    """Its column in a CSV file."""
    table: type[Day | Night | Mobility]
    field: str
    title: "StrOrPromise"
    meaning: "StrOrPromise"
    """What it is, and how far to trust it."""
    show: Callable[[float], str]
    least: float
    """The smallest change that is worth a mention."""
    least_share: float = 0
    """The same, as a share of their usual figure. The larger of the two holds."""


def _of(table: type[Day | Night | Mobility], prefix: str) -> Callable[..., Measure]:
    return lambda field, *rest: Measure(prefix + field, table, field, *rest)


night, day, mobility = _of(Night, "night_"), _of(Day, "day_"), _of(Mobility, "")

OF_NIGHTS = (
    night(
        "to_bed_at",
        _("To bed"),
        _("When their rest began. Without a mat or a wearable, the bed is a guess."),
        clock,
        1,
    ),
    night("up_at", _("Up"), _("When they left the bed for the morning."), clock, 1),
    night(
        "in_bed_hours",
        _("In bed at night"),
        _("From going to bed to getting up. Time in bed is not sleep."),
        hours,
        1,
    ),
    night(
        "longest_rest_hours",
        _("Longest rest"),
        _("Lying in bed without sitting up or getting out. A gap of over 2 minutes ends it."),
        hours,
        1.5,
    ),
    night(
        "risings",
        _("Risings"),
        _("Times out of bed, before getting up for the morning. Motion sensors miss some."),
        count,
        1.5,
    ),
    night(
        "bathroom_visits",
        _("Bathroom visits"),
        _("From 23:00 to 06:00. The sensor cannot tell who went in, or why."),
        count,
        1.5,
    ),
    night(
        "restless_minutes",
        _("Restless time"),
        _("Sitting up or out of bed during the night. Turning over is not counted."),
        words.minutes,
        20,
        0.3,
    ),
    day(
        "in_bed_hours",
        _("In bed, day and night"),
        _("From midnight to midnight, with naps."),
        hours,
        WORTH_NOTICE["in_bed_hours"],
    ),
)
OF_DAYS = (
    mobility(
        "steps",
        _("Steps"),
        _("In walks of 6 steps or more. Not tested with a walking frame or a wheelchair."),
        count,
        200,
        0.2,
    ),
    mobility("walks", _("Walks"), _("A pause of about 3 seconds ends a walk."), count, 5, 0.25),
    mobility(
        "longest_walk_s",
        _("Longest walk"),
        _("The longest time walking without a pause."),
        short_time,
        20,
        0.3,
    ),
    mobility(
        "cadence_spm",
        _("Steps a minute"),
        _("Their cadence while walking. In healthy adults it was within 5."),
        count,
        6,
    ),
    mobility(
        "sit_to_stands",
        _("Sit-to-stands"),
        _("A very slow rise may be missed, and getting up from a bend may be counted."),
        count,
        5,
        0.25,
    ),
    mobility(
        "sit_to_stand_s",
        _("Time to stand up"),
        _("The middle one of the day. It is shorter than a stopwatch would say."),
        seconds,
        0.3,
        0.2,
    ),
    mobility(
        "longest_inactive_hours",
        _("Longest without getting up"),
        _("From 08:00 to 20:00. Time that the sensor missed is not counted."),
        hours,
        1,
    ),
    day(
        "active_minutes",
        _("On their feet"),
        _("Standing or walking, as the timeline shows it."),
        words.minutes,
        WORTH_NOTICE["active_minutes"],
    ),
)
MEASURES = OF_NIGHTS + OF_DAYS
