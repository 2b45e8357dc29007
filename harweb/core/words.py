"""Ward words for durations, times and orders."""

import re
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from pipeline import activities


def duration(seconds: float) -> str:
    seconds = max(int(seconds), 0)
    hours, minutes = divmod(seconds // 60, 60)
    if seconds < 60:
        return _("%(seconds)d s") % {"seconds": seconds}
    if hours >= 48:
        return _("%(days)d days") % {"days": hours // 24}
    if hours and minutes:
        return _("%(hours)d h %(minutes)d min") % {"hours": hours, "minutes": minutes}
    if hours:
        return _("%(hours)d h") % {"hours": hours}
    return _("%(minutes)d min") % {"minutes": minutes}


def told_s(length: timedelta) -> int:
    """Return as much of a length as `duration` tells, so that equal words have equal numbers."""
    seconds = int(length.total_seconds())
    return seconds - seconds % 60 if seconds >= 60 else max(seconds, 0)


def next_told(moment: datetime, now: datetime) -> datetime:
    """Return a time until which `since` and `clock` go on saying the same of ``moment``."""
    told = told_s(now - moment)
    return now if now < moment else moment + timedelta(seconds=told + (60 if told >= 60 else 1))


def minutes(count: float) -> str:
    """A duration to the nearest minute."""
    return duration(60 * round(count)) if round(count) else _("%(minutes)d min") % {"minutes": 0}


def between(low: str, high: str) -> str:
    return low if low == high else _("%(low)s to %(high)s") % {"low": low, "high": high}


def percent(share: float | None) -> str:
    # Rounded down, so that 100% means all of it.
    return "\N{EN DASH}" if share is None else f"{int(share * 100 + 1e-6)}%"


def since(moment: datetime, now: datetime) -> str:
    return duration((now - moment).total_seconds())


def clock(moment: datetime, now: datetime) -> str:
    """Return the time of day, and the date too unless it is within half a day of now."""
    local = timezone.localtime(moment)
    near = abs((now - moment).total_seconds()) < 12 * 3600
    return f"{local:%H:%M}" if near else date_format(local, _("D j M H:i"))


def when(moment: datetime) -> str:
    return date_format(timezone.localtime(moment), _("j M Y, H:i"))


def activity(name: str) -> str:
    return activities.in_words(name, _)


def naturally(name: str) -> list[tuple[int, str]]:
    """Sort key under which room 2 comes before room 10."""
    return [
        (int(digits or 0), text) for digits, text in re.findall(r"([0-9]*)([^0-9]*)", name.lower())
    ]
