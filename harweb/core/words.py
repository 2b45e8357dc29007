"""Ward words for durations, times and orders."""

import re
from datetime import datetime

from django.utils import timezone
from django.utils.formats import date_format


def duration(seconds: float) -> str:
    seconds = max(int(seconds), 0)
    if seconds < 60:
        return f"{seconds} s"
    hours, minutes = divmod(seconds // 60, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    return " ".join(filter(None, [f"{hours} h" * bool(hours), f"{minutes} min" * bool(minutes)]))


def percent(share: float | None) -> str:
    # Rounded down, so that 100% means all of it.
    return "\N{EN DASH}" if share is None else f"{int(share * 100 + 1e-6)}%"


def since(moment: datetime, now: datetime) -> str:
    return duration((now - moment).total_seconds())


def clock(moment: datetime, now: datetime) -> str:
    """Return the time of day, and the date too unless it is within half a day of now."""
    local = timezone.localtime(moment)
    near = abs((now - moment).total_seconds()) < 12 * 3600
    return f"{local:%H:%M}" if near else f"{local:%a} {local.day} {local:%b %H:%M}"


def when(moment: datetime) -> str:
    return date_format(timezone.localtime(moment), "j M Y, H:i")


def naturally(name: str) -> list[tuple[int, str]]:
    """Sort key under which room 2 comes before room 10."""
    return [
        (int(digits or 0), text) for digits, text in re.findall(r"([0-9]*)([^0-9]*)", name.lower())
    ]
