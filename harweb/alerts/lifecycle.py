"""The steps of an alert that no person takes. The caller holds the ward's lock."""

from datetime import datetime
from threading import Event

from django.db.models import QuerySet

from harweb.alerts import escalation, incidents
from harweb.alerts.models import Alert
from harweb.alerts.states import Move, State, next_state
from harweb.core.push import Changed, refresh_on_commit

just_raised = Event()
"""This process has opened an alert. It only hurries the phones, which each sweep sees to."""


def open_alert(alert: Alert, *, now: datetime) -> None:
    just_raised.set()
    incidents.join(alert)
    escalation.start(alert, now=now)
    alert.save()
    _note(alert, Move.RAISE, now)
    if not alert.incident_id:
        return
    lead, *led = incidents.unresolved_with(alert)
    Alert.objects.filter(pk__in=[other.pk for other in led]).update(escalate_at=None)
    if lead != alert and lead.state == State.CLAIMED:
        # Whoever is seeing to something graver has this too.
        alert.state, alert.claimed_by_id, alert.claimed_at = lead.state, lead.claimed_by_id, now
        alert.save(update_fields=["state", "claimed_by", "claimed_at"])


def supersede(alert: Alert, *, now: datetime) -> None:
    """Close an alert whose place another has taken."""
    alert.state = next_state(alert.state, Move.SUPERSEDE)
    alert.resolved_at, alert.escalate_at = now, None
    alert.save(update_fields=["state", "resolved_at", "escalate_at"])
    _note(alert, Move.SUPERSEDE, now)
    for lead in incidents.unresolved_with(alert)[:1]:
        if not lead.escalate_at:
            escalation.start(lead, now=now)
            lead.save(update_fields=["escalate_at"])


def end_cause(alert: Alert, *, at: datetime) -> None:
    _set_cause(alert, at, now=at)
    _note(alert, Move.END_CAUSE, at)


def resume_causes(alerts: QuerySet[Alert], *, now: datetime) -> None:
    """Their cause is back, or had not ended after all."""
    for alert in alerts.exclude(cause_ended_at=None):
        _set_cause(alert, None, now=now)
        refresh_on_commit([alert.ward_id], Changed.ALERTS)


def _set_cause(alert: Alert, ended_at: datetime | None, *, now: datetime) -> None:
    """An alert that stops or starts calling for someone gives up the lead, or takes it."""
    called, alert.cause_ended_at = alert.calls_for_someone, ended_at
    alert.save(update_fields=["cause_ended_at"])
    if called == alert.calls_for_someone or not (steps := incidents.unresolved_with(alert)):
        return
    lead, *led = steps
    had_the_lead = [other.pk for other in led if other.escalate_at]
    Alert.objects.filter(pk__in=had_the_lead).update(escalate_at=None)
    if not lead.escalate_at and (had_the_lead or lead == alert):
        escalation.start(lead, now=now)
        lead.save(update_fields=["escalate_at"])


def _note(alert: Alert, move: Move, at: datetime) -> None:
    alert.events.create(move=move, at=at)
    refresh_on_commit([alert.ward_id], Changed.ALERTS)
