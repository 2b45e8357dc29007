"""The words of a message to a contact."""

from collections import Counter
from collections.abc import Sequence

from django.conf import settings
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from devices.models import DEVICE_TYPES
from harweb.alerts.details import detail_words
from harweb.alerts.models import Alert, Contact
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Priority
from harweb.alerts.states import State
from harweb.alerts.transports import Message
from harweb.alerts.urgency import most_urgent_first
from harweb.core import words
from pipeline.phrases import Phrase, say

# What a message may name, for select_related.
NAMED = ["ward", "room__ward", "resident", *(f"fault__{name}" for name in DEVICE_TYPES)]
MOST_LISTED = 8


def why(alert: Alert, *, heard: bool) -> Phrase:
    unanswered = say("unresolved" if alert.claimed_at else "unclaimed")
    return unanswered if heard else [unanswered, say("no_sound")]


def about(alert: Alert, contact: Contact, *, heard: bool) -> Message:
    with _language_of(contact):
        sentences = [priority_and_time(alert), detail_words(why(alert, heard=heard))]
        if alert.called_by_id:
            sentences.insert(0, alert.detail)
        if alert.over:
            sentences.append(f"{alert.over}.")
        lines = [" ".join(sentences)]
        if alert.fault and alert.fault.rooms and not alert.room:
            rooms = _one_line(", ".join(alert.fault.served))
            lines.append(_("It serves %(rooms)s.") % {"rooms": rooms})
        if settings.PUBLIC_URL:
            lines.append(f"{settings.PUBLIC_URL}{reverse('alert', args=[alert.pk])}")
        title = headline(alert, names_resident=contact.names_residents)
    return Message(title, "\n".join(lines), Priority(alert.priority))


def test(contact: Contact) -> Message:
    with _language_of(contact):
        title = _("Test from harweb: %(ward)s") % {"ward": contact.ward}
        body = _("This is only a test. Alerts that nobody claims will reach you this way.")
    return Message(_one_line(title), body, Priority.MEDIUM)


def summary(alerts: Sequence[Alert], contact: Contact, *, heard: bool) -> Message:
    """Lead with the first of ``alerts``. List the rest, and the others that are still unclaimed."""
    first, *rest = alerts
    title, body, priority = about(first, contact, heard=heard)
    others = _still_unclaimed(contact, [alert.pk for alert in rest]).exclude(pk=first.pk)
    with _language_of(contact):
        if rest:
            more = ngettext(
                "%(first)s, and %(count)d more", "%(first)s, and %(count)d more", len(rest)
            )
            title = more % {"first": title[:180], "count": len(rest)}
        return Message(
            title, "\n".join([body, *if_moved(first), *_listed(others, contact)]), priority
        )


def if_moved(alert: Alert) -> list[str]:
    """An alert names the room where it happened, which may be empty by now."""
    if alert.resident and (stay := alert.resident.stay) and stay.room_id != alert.room_id:
        return [_("The resident now lives in %(room)s.") % {"room": stay.room}]
    return []


def _listed(alerts: QuerySet[Alert], contact: Contact) -> list[str]:
    shown = alerts.select_related(*NAMED).order_by(*most_urgent_first())[:MOST_LISTED]
    lines = [
        _("%(alert)s, at %(time)s")
        % {"alert": headline(alert, names_resident=contact.names_residents), "time": _when(alert)}
        for alert in shown
    ]
    if not lines:
        return []
    kinds = Counter(alerts.values_list("kind", flat=True))
    counts = ", ".join(f"{RULES[kind].title} ({n})" for kind, n in kinds.most_common())
    if (unlisted := kinds.total() - len(lines)) > 0:
        more = ngettext(
            "and %(count)d more on the board", "and %(count)d more on the board", unlisted
        )
        lines.append(more % {"count": unlisted})
    return ["", _("Also unclaimed: %(counts)s.") % {"counts": counts}, *lines]


def unclaimed_in(ward_id: int) -> QuerySet[Alert]:
    """Return a ward's alerts that call for someone."""
    calling, even_if_over = (
        [rule.name for rule in RULES.values() if rule.calls(over=over)] for over in (False, True)
    )
    calls = Q(kind__in=even_if_over) | Q(kind__in=calling, cause_ended_at=None)
    return Alert.objects.filter(calls, ward=ward_id, state=State.OPEN)


def _still_unclaimed(contact: Contact, alert_ids: list[int]) -> QuerySet[Alert]:
    """Return these alerts, and those that the chain has already brought as far as this contact."""
    told = Q(
        priority__in=[level for level in Priority if contact.takes(level)],
        told_after_s__gte=contact.after_s,
        escalate_at__isnull=False,
    )
    return unclaimed_in(contact.ward_id).filter(Q(pk__in=alert_ids) | told)


def headline(alert: Alert, *, names_resident: bool) -> str:
    device = alert.fault and alert.fault.device
    ward = alert.room.ward if alert.room else alert.ward
    place = [alert.resident if names_resident else None, device, alert.room, ward]
    return _one_line(f"{alert}: {', '.join(str(part) for part in place if part)}")


def priority_and_time(alert: Alert) -> str:
    sentences: dict[str, str] = {
        Priority.HIGH: _("High priority, at %(time)s."),
        Priority.MEDIUM: _("Medium priority, at %(time)s."),
    }
    return sentences.get(alert.priority, _("Low priority, at %(time)s.")) % {"time": _when(alert)}


def _when(alert: Alert) -> str:
    at = timezone.localtime(alert.occurred_at)
    when = f"{at:%H:%M}"
    if (by := alert.occurred_by) and (end := words.clock(by, at)) != when:
        when += f"\N{EN DASH}{end}"
    if at.date() != timezone.localdate():
        when = _("%(time)s on %(day)s") % {"time": when, "day": date_format(at, _("j M"))}
    return _("%(time)s, reported late") % {"time": when} if alert.late else when


def _language_of(contact: Contact) -> translation.override:
    return translation.override(contact.language or settings.LANGUAGE_CODE)


def _one_line(text: str) -> str:
    # A line break in a name would start a new header.
    return " ".join(text.split())[:200]
