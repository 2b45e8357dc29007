"""The steps of an alert that no person takes. The caller holds the ward's lock."""

from datetime import datetime

from harweb.alerts import escalation, incidents
from harweb.alerts.models import Alert
from harweb.alerts.states import Move, State, next_state
from harweb.core.push import Changed, refresh_on_commit


def open_alert(alert: Alert, *, now: datetime) -> None:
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
    alert.cause_ended_at = at
    alert.save(update_fields=["cause_ended_at"])
    _note(alert, Move.END_CAUSE, at)


def _note(alert: Alert, move: Move, at: datetime) -> None:
    alert.events.create(move=move, at=at)
    refresh_on_commit([alert.ward_id], Changed.ALERTS)
