"""When staff are known to be in a resident's room, since they set off its sensors too."""

from collections.abc import Collection
from datetime import datetime, timedelta

from devices.clock import as_us
from harweb.alerts.escalation import CLAIM_LASTS
from harweb.alerts.models import Alert, Pause
from harweb.alerts.rules import PLAN_RULES
from harweb.alerts.rules.base import Reason
from harweb.alerts.rules.doubts import LOOK_IN
from harweb.care.models import Check, Task

# Staff often resolve an alert at the bedside, and leave afterwards.
LEAVING_TAKES = timedelta(minutes=2)
# A round may be recorded at the door, going in or coming out.
CHECK_TAKES, CARE_TAKES = timedelta(minutes=2), timedelta(minutes=5)
LOOK_BACK = timedelta(hours=1)


def visits(resident_ids: Collection[int], *, now: datetime) -> dict[int, list[tuple[int, int]]]:
    """Return each resident's recent visits, from and to in microseconds."""
    since, spans = now - LOOK_BACK, {pk: list[tuple[int, int]]() for pk in resident_ids}
    with_them = Pause.objects.filter(resident__in=spans, reason=Reason.WITH_THEM, ends_at__gt=since)
    for pk, start, end in with_them.values_list("resident", "started_at", "ends_at"):
        spans[pk].append((as_us(start), as_us(end)))
    claimed = Alert.objects.filter(
        resident__in=spans,
        kind__in=[rule.name for rule in (*PLAN_RULES, LOOK_IN)],
        occurred_at__gt=now - timedelta(days=1),
        claimed_at__gt=since,
    )
    for pk, came, done in claimed.values_list("resident", "claimed_at", "resolved_at"):
        if came:
            left = min(came + CLAIM_LASTS, (done or now + CLAIM_LASTS) + LEAVING_TAKES)
            spans[pk].append((as_us(came), as_us(left)))
    made = Check.objects.filter(resident__in=spans, at__gt=since, voided_at=None)
    for pk, task, at in made.values_list("resident", "task", "at"):
        before = CHECK_TAKES if task == Task.CHECK else CARE_TAKES
        spans[pk].append((as_us(at - before), as_us(at + LEAVING_TAKES)))
    return spans
