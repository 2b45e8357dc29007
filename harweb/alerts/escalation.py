"""Pass alerts along a ward's chain until someone claims and resolves them."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q

from harweb.alerts import delivery
from harweb.alerts.models import Alert, Contact, Screen
from harweb.alerts.rules import Priority
from harweb.alerts.states import UNRESOLVED, Move, State, next_state
from harweb.push import Changed, refresh_on_commit

CLAIM_LASTS = timedelta(minutes=10)
# Sent is not seen, so once the chain is used up its last link hears of an urgent alert again.
REPEAT_EVERY = {Priority.HIGH: timedelta(minutes=5), Priority.MEDIUM: timedelta(minutes=30)}


def start(alert: Alert, *, now: datetime) -> None:
    """Set a new alert's first deadline."""
    chain = _chain(alert)
    alert.escalate_at = now + timedelta(seconds=chain[0].after_s) if chain else None


@transaction.atomic
def add_contact(contact: Contact, *, now: datetime) -> None:
    """Add a link to the chain. Alerts that had nowhere to go now have."""
    contact.save()
    stranded = Alert.objects.filter(ward=contact.ward, state=State.OPEN, escalate_at=None)
    for alert in stranded.filter(escalations=0).select_for_update():
        start(alert, now=now)
        alert.save(update_fields=["escalate_at"])


@transaction.atomic
def remove_contact(contact: Contact) -> None:
    contact.deliveries.filter(sent_at=None).update(try_at=None)
    contact.delete()


def escalate_due(*, now: datetime) -> None:
    heard = Screen.live(now).filter(sound_on=True).values("ward")
    unheard = Q(state=State.OPEN, escalations=0, escalate_at__isnull=False) & ~Q(ward__in=heard)
    due = Alert.objects.filter(Q(escalate_at__lte=now) | unheard, state__in=UNRESOLVED)
    for alert_id in due.values_list("pk", flat=True):
        with transaction.atomic():
            if alert := due.select_for_update(skip_locked=True).filter(pk=alert_id).first():
                _escalate(alert, now)
                alert.save()
                refresh_on_commit([alert.ward_id], Changed.ALERTS)


def _chain(alert: Alert) -> list[Contact]:
    if not alert.calls_for_someone:
        return []
    rank = Priority(alert.priority).rank
    contacts = Contact.objects.filter(ward=alert.ward_id)
    return [contact for contact in contacts if rank <= Priority(contact.lowest_priority).rank]


def _escalate(alert: Alert, now: datetime) -> None:
    early = alert.escalate_at is not None and alert.escalate_at > now
    why = "No screen in the ward has sound on." if early else "Nobody has claimed it."
    alert.escalate_at = None
    if alert.state == State.CLAIMED and alert.calls_for_someone:
        why = "It was claimed, but not resolved."
        alert.state = next_state(alert.state, Move.LAPSE)
        alert.events.create(move=Move.LAPSE, by=alert.claimed_by, at=now)
    if not (chain := _chain(alert)):
        return
    waiting = sorted({c.after_s for c in chain if c.after_s > alert.told_after_s})
    alert.told_after_s = waiting[0] if waiting else chain[-1].after_s
    told = [contact for contact in chain if contact.after_s == alert.told_after_s]
    for contact in told:
        delivery.queue_alert(alert, contact, why, now=now)
    alert.escalations += 1
    names = ", ".join(contact.name for contact in told)
    alert.events.create(move=Move.ESCALATE, at=now, detail=f"To {names}. {why}"[:300])
    if len(waiting) > 1:
        alert.escalate_at = now + timedelta(seconds=waiting[1] - waiting[0])
    elif repeat := REPEAT_EVERY.get(Priority(alert.priority)):
        alert.escalate_at = now + repeat
