"""The order in which alerts are escalated and sent: by priority, and within one the falls first."""

from django.db.models import Case, When

from harweb.alerts.rules import FALL, STILL_DOWN, Priority

FALLS = (FALL.name, STILL_DOWN.name)
LEAST = 2 * len(Priority)


def urgency(kind: str, priority: str) -> int:
    """0 is the most urgent."""
    return 2 * Priority(priority).rank + (kind not in FALLS)


def most_urgent_first(path: str = "") -> list[Case | str]:
    """Return the same order for ``order_by``, the newest first among equals."""
    by_priority = [When(**{f"{path}priority": level}, then=level.rank) for level in Priority]
    is_fall = When(**{f"{path}kind__in": FALLS}, then=0)
    return [Case(*by_priority), Case(is_fall, default=1), f"-{path}pk"]
