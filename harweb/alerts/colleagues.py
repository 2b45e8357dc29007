"""Call a colleague to a claimed alert. The call is an alert of its own, so it goes as any does."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils.translation import gettext as _

from harweb.accounts.models import User
from harweb.alerts import escalation
from harweb.alerts.lifecycle import open_alert
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert, Shift
from harweb.alerts.rules.base import Priority
from harweb.alerts.rules.ward import COLLEAGUE_NEEDED
from harweb.alerts.states import State, WrongMoveError
from harweb.records import audit
from pipeline.phrases import say


@transaction.atomic
def call_colleague(alert_id: int, *, by: User, now: datetime) -> Alert:
    """Return the call. While it is unanswered, calling again adds nothing."""
    lock_wards(Alert.objects.filter(pk=alert_id).values_list("ward", flat=True))
    alert = Alert.objects.select_for_update().get(pk=alert_id)
    # A claim that lapsed while its owner was busy must not stand between them and help.
    if alert.is_closed or not alert.claimed_by_id:
        raise WrongMoveError(_("A colleague can be called only to an alert that is claimed."))
    same = {"ward": alert.ward, "room": alert.room, "resident": alert.resident, "called_by": by}
    if waiting := Alert.objects.filter(**same, state=State.OPEN).first():
        return waiting
    call = Alert(
        **same,
        kind=COLLEAGUE_NEEDED.name,
        priority=Priority.HIGH,
        state=State.OPEN,
        phrase=say("needs_help", name=str(by)),
        drill=alert.drill,
        occurred_at=now,
        raised_at=now,
    )
    open_alert(call, now=now)
    if call.escalate_at:
        # The one screen with sound may be the caller's own, and they may be alone in the ward.
        others = Shift.objects.reachable(now).filter(ward=call.ward_id).exclude(user=by)
        wait = escalation.PHONES_FIRST_FOR if others.exists() else timedelta(0)
        call.escalate_at = min(call.escalate_at, now + wait)
        call.save(update_fields=["escalate_at"])
    audit.change("Called a colleague", call, by=by, now=now)
    return call
