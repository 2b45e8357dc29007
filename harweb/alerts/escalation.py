"""Pass alerts along a ward's chain until someone claims and resolves them."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet

from harweb.alerts import messages
from harweb.alerts.models import Alert, AlertEvent, Contact, Delivery, Screen, Shift
from harweb.alerts.rules.base import Priority
from harweb.alerts.states import UNRESOLVED, Move, State, next_state
from harweb.alerts.urgency import most_urgent_first
from harweb.core.failures import Failures
from harweb.core.precompiled import Precompiled
from harweb.core.push import Changed, refresh_on_commit
from pipeline.phrases import say

CLAIM_LASTS = timedelta(minutes=10)
# Sent is not seen, so once the chain is used up its last link hears of an urgent alert again.
REPEAT_EVERY = {Priority.HIGH: timedelta(minutes=5), Priority.MEDIUM: timedelta(minutes=30)}
# With no screen that can sound, the phones on shift have this long before the first contact hears.
PHONES_FIRST_FOR = timedelta(minutes=1)
# A fraction of a second's work. The less urgent rest waits for the next sweep.
AT_ONCE = 200


def start(alert: Alert, *, now: datetime) -> None:
    """Set the deadline of an alert that is new, or that leads its incident from now on."""
    if alert.state == State.CLAIMED:
        alert.escalate_at = min(alert.claimed_at or now, now) + CLAIM_LASTS
        return
    chain = _chain(alert, list(Contact.objects.filter(ward=alert.ward_id)), now)
    alert.escalate_at = now + timedelta(seconds=chain[0].after_s) if chain else None


@Precompiled
def _due(now: datetime) -> QuerySet[Alert]:
    heard = Screen.live(now).filter(sound_on=True).values("ward")
    untold = Q(state=State.OPEN, told_after_s__lt=0, escalate_at__isnull=False)
    lately = now - PHONES_FIRST_FOR
    # Someone who presses again and again must not put the chain off each time.
    is_new = Q(raised_at__gt=lately) & (Q(incident=None) | Q(incident__raised_at__gt=lately))
    on_phones = is_new & Q(ward__in=Shift.objects.reachable(now).values("ward"))
    unheard = untold & ~Q(ward__in=heard) & ~on_phones
    return Alert.objects.filter(Q(escalate_at__lte=now) | unheard, state__in=UNRESOLVED)


def escalate_due(*, now: datetime) -> None:
    if not _due.exists(now):
        return
    with Failures() as failures, transaction.atomic():
        free = _due(now).select_for_update(skip_locked=True, of=["self"])
        alerts = free.select_related(*messages.NAMED).order_by(*most_urgent_first())[:AT_ONCE]
        ward_ids = {alert.ward_id for alert in alerts}
        this_round = _Round(ward_ids, now)
        for alert in alerts:
            with failures.kept():
                this_round.escalate(alert)
        AlertEvent.objects.bulk_create(this_round.events)
        Delivery.objects.bulk_create(this_round.deliveries)
        refresh_on_commit(ward_ids, Changed.ALERTS)


def _chain(alert: Alert, contacts: list[Contact], now: datetime) -> list[Contact]:
    if not alert.calls_for_someone:
        return []
    own = [contact for contact in contacts if contact.ward_id == alert.ward_id]
    return [contact for contact in own if contact.takes(alert.priority) and contact.is_on_duty(now)]


class _Round:
    """One sweep's escalations. It gathers their events and messages, to be stored together."""

    def __init__(self, ward_ids: set[int], now: datetime) -> None:
        self.now = now
        self.contacts = list(Contact.objects.filter(ward__in=ward_ids))
        self.heard = {screen.ward_id for screen in Screen.live(now).filter(sound_on=True)}
        self.reminded: set[tuple[int, str]] = set()
        self.events: list[AlertEvent] = []
        self.deliveries: list[Delivery] = []

    def escalate(self, alert: Alert) -> None:
        chain = _chain(alert, self.contacts, self.now)
        waiting = sorted({c.after_s for c in chain if c.after_s > alert.told_after_s})
        lapses = alert.state == State.CLAIMED and alert.calls_for_someone
        reminds = bool(chain) and not waiting and not lapses
        if reminds and (alert.ward_id, alert.priority) in self.reminded:
            return
        events, deliveries = [self._lapse(alert)] if lapses else [], list[Delivery]()
        # That the first contact hears early does not hurry the others.
        on_time = max(self.now, alert.escalate_at or self.now)
        if len(waiting) > 1:
            alert.escalate_at = on_time + timedelta(seconds=waiting[1] - waiting[0])
        else:
            alert.escalate_at = self._repeat_at(alert) if chain else None
        if chain:
            alert.told_after_s = waiting[0] if waiting else chain[-1].after_s
            told, deliveries = self._tell(
                alert, [c for c in chain if c.after_s == alert.told_after_s]
            )
            events.append(told)
        # Only now is anything kept, so an alert whose message can't be written leaves no trace.
        if reminds:
            self._remind_together(alert, chain[-1])
        alert.save(update_fields=["state", "escalate_at", "told_after_s", "escalations"])
        self.events += events
        self.deliveries += deliveries

    def _lapse(self, alert: Alert) -> AlertEvent:
        alert.state = next_state(alert.state, Move.LAPSE)
        return AlertEvent(alert=alert, move=Move.LAPSE, by_id=alert.claimed_by_id, at=self.now)

    def _repeat_at(self, alert: Alert) -> datetime | None:
        every = REPEAT_EVERY.get(Priority(alert.priority))
        return self.now + every if every else None

    def _remind_together(self, alert: Alert, last: Contact) -> None:
        """Let this alert's reminder, which lists them, stand for all the ward's of its priority."""
        self.reminded.add((alert.ward_id, alert.priority))
        alike = Alert.objects.filter(
            ward=alert.ward_id,
            priority=alert.priority,
            state=State.OPEN,
            told_after_s__gte=last.after_s,
            escalate_at__isnull=False,
        )
        free = alike.select_for_update(skip_locked=True).values("pk")
        Alert.objects.filter(pk__in=free).update(escalate_at=self._repeat_at(alert))

    def _tell(self, alert: Alert, contacts: list[Contact]) -> tuple[AlertEvent, list[Delivery]]:
        alert.escalations += 1
        heard = alert.ward_id in self.heard
        names = ", ".join(contact.name for contact in contacts)
        phrase = [say("told", names=names), messages.why(alert, heard=heard)]
        return AlertEvent(alert=alert, move=Move.ESCALATE, at=self.now, phrase=phrase), [
            Delivery.of(contact, messages.about(alert, contact, heard=heard), alert, now=self.now)
            for contact in contacts
        ]
