"""The steps of an alert that no person takes. The caller holds the ward's lock."""

from datetime import datetime

from harweb.alerts import escalation
from harweb.alerts.models import Alert
from harweb.alerts.states import Move, next_state
from harweb.push import Changed, refresh_on_commit


def open_alert(alert: Alert, *, now: datetime) -> None:
    escalation.start(alert, now=now)
    alert.save()
    _note(alert, Move.RAISE, now)


def supersede(alert: Alert, *, now: datetime) -> None:
    """Close an alert whose place another has taken."""
    alert.state = next_state(alert.state, Move.SUPERSEDE)
    alert.resolved_at, alert.escalate_at = now, None
    alert.save(update_fields=["state", "resolved_at", "escalate_at"])
    _note(alert, Move.SUPERSEDE, now)


def end_cause(alert: Alert, *, at: datetime) -> None:
    alert.cause_ended_at = at
    alert.save(update_fields=["cause_ended_at"])
    _note(alert, Move.END_CAUSE, at)


def _note(alert: Alert, move: Move, at: datetime) -> None:
    alert.events.create(move=move, at=at)
    refresh_on_commit([alert.ward_id], Changed.ALERTS)
