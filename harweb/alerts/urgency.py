"""The order in which alerts are escalated and sent: by priority, and then emergencies first."""

from django.db.models import Case, When

from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Priority

EMERGENCIES = [rule.name for rule in RULES.values() if rule.emergency]
LEAST = 2 * len(Priority)


def urgency(kind: str, priority: str) -> int:
    """0 is the most urgent."""
    return 2 * Priority(priority).rank + (kind not in EMERGENCIES)


def most_urgent_first(path: str = "") -> list[Case | str]:
    """Return the same order for ``order_by``, the newest first among equals."""
    by_priority = [When(**{f"{path}priority": level}, then=level.rank) for level in Priority]
    is_emergency = When(**{f"{path}kind__in": EMERGENCIES}, then=0)
    return [Case(*by_priority), Case(is_emergency, default=1), f"-{path}pk"]
