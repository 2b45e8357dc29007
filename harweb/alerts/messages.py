"""The words of a message to a contact."""

from collections import Counter
from collections.abc import Sequence

from django.conf import settings
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from devices.models import DEVICE_TYPES
from harweb.alerts.details import detail_words
from harweb.alerts.models import Alert, Contact
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Priority
from harweb.alerts.states import State
from harweb.alerts.transports import Message
from harweb.alerts.urgency import most_urgent_first
from pipeline.phrases import Phrase, say

# What a message may name, for select_related.
NAMED = ["ward", "room__ward", "resident", *(f"fault__{name}" for name in DEVICE_TYPES)]
MOST_LISTED = 8


def why(alert: Alert, *, heard: bool) -> Phrase:
    unanswered = say("unresolved" if alert.claimed_at else "unclaimed")
    return unanswered if heard else [unanswered, say("no_sound")]


def about(alert: Alert, contact: Contact, *, heard: bool) -> Message:
    unanswered = detail_words(why(alert, heard=heard))
    body = f"{alert.get_priority_display()} priority, at {_when(alert)}. {unanswered}"
    if alert.cause_ended_at and (over := str(RULES[alert.kind].over)):
        body += f" {over}."
    if alert.fault and alert.fault.rooms and not alert.room:
        body += f"\nIt serves {_one_line(', '.join(alert.fault.rooms))}."
    if settings.PUBLIC_URL:
        body += f"\n{settings.PUBLIC_URL}{reverse('board', args=[alert.ward_id])}"
    return Message(_headline(alert, contact), body, Priority(alert.priority))


def test(contact: Contact) -> Message:
    body = "This is only a test. Alerts that nobody claims will reach you this way."
    return Message(_one_line(f"Test from harweb: {contact.ward}"), body, Priority.MEDIUM)


def summary(alerts: Sequence[Alert], contact: Contact, *, heard: bool) -> Message:
    """Lead with the first of ``alerts``. List the rest, and the others that are still unclaimed."""
    first, *rest = alerts
    title, body, priority = about(first, contact, heard=heard)
    if rest:
        title = f"{title[:180]}, and {len(rest)} more"
    others = _still_unclaimed(contact, [alert.pk for alert in rest]).exclude(pk=first.pk)
    shown = others.select_related(*NAMED).order_by(*most_urgent_first())[:MOST_LISTED]
    if lines := [f"{_headline(alert, contact)}, at {_when(alert)}" for alert in shown]:
        kinds = Counter(others.values_list("kind", flat=True))
        counts = ", ".join(f"{RULES[kind].title} ({n})" for kind, n in kinds.most_common())
        if (unlisted := kinds.total() - len(lines)) > 0:
            lines.append(f"and {unlisted} more on the board")
        body = "\n".join([body, "", f"Also unclaimed: {counts}.", *lines])
    return Message(title, body, priority)


def _still_unclaimed(contact: Contact, alert_ids: list[int]) -> QuerySet[Alert]:
    """Return these alerts, and those that the chain has already brought as far as this contact."""
    lowest = Priority(contact.lowest_priority).rank
    latched = [rule.name for rule in RULES.values() if rule.latched]
    told = Q(
        Q(kind__in=latched) | Q(cause_ended_at=None),
        priority__in=[level for level in Priority if level.rank <= lowest],
        told_after_s__gte=contact.after_s,
        escalate_at__isnull=False,
    )
    return Alert.objects.filter(Q(pk__in=alert_ids) | told, ward=contact.ward_id, state=State.OPEN)


def _headline(alert: Alert, contact: Contact) -> str:
    device = alert.fault and alert.fault.device
    ward = alert.room.ward if alert.room else alert.ward
    place = [alert.resident if contact.names_residents else None, device, alert.room, ward]
    return _one_line(f"{alert}: {', '.join(str(part) for part in place if part)}")


def _when(alert: Alert) -> str:
    at = timezone.localtime(alert.occurred_at)
    day = f" on {at.day} {at:%b}" * (at.date() != timezone.localdate())
    return f"{at:%H:%M}{day}" + ", reported late" * alert.late


def _one_line(text: str) -> str:
    # A line break in a name would start a new header.
    return " ".join(text.split())[:200]
