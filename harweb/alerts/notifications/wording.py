"""The words of a notification. Anyone can read a locked phone, so they never name a resident."""

from datetime import datetime

import msgspec
from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from harweb.alerts import messages
from harweb.alerts.models import Alert, Push, Subscription
from harweb.alerts.notifications import replies
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Priority
from harweb.alerts.states import State
from harweb.alerts.transports import Message
from harweb.core import words


class Claim(msgspec.Struct):
    label: str
    url: str
    done: str
    failed: str


class Notification(msgspec.Struct):
    """What static/js/notifier.js is sent."""

    title: str
    body: str
    tag: str
    """A notification replaces the one that has the same tag."""
    url: str
    token: str
    receipt_url: str
    priority: str
    """How it rings. Empty for one that does not."""
    claim: Claim | None = None


def of(push: Push, *, now: datetime) -> Notification:
    reply = replies.token_for(push), reverse("push_shown")
    if not (alert := push.alert):
        url = reverse("shift", args=[push.ward_id]) if push.ward_id else reverse("home")
        tag = "shift" if push.ward_id else push.kind
        rings = "" if push.kind == Push.Kind.SHIFT_STARTED else Priority.MEDIUM.value
        return Notification(*_notice(push), tag, url, *reply, rings)
    title = messages.headline(alert, names_resident=False)
    where = f"alert-{alert.incident_id or alert.pk}", reverse("alert", args=[alert.pk])
    if push.kind == Push.Kind.ANSWERED:
        return Notification(_answer(alert, push), title, *where, *reply, "")
    claim = Claim(
        _("Claim"),
        reverse("push_claim"),
        _("You have claimed it"),
        _("Not claimed. Try again, or tap here to open harweb."),
    )
    return Notification(title, _call(alert, now), *where, *reply, alert.priority, claim)


def _call(alert: Alert, now: datetime) -> str:
    lines = [messages.priority_and_time(alert)]
    if alert.called_by_id:
        lines.append(alert.detail)
    if alert.claimed_at:
        lines.append(_("It was claimed, but not resolved."))
    elif (now - alert.raised_at).total_seconds() >= 60:
        lines.append(_("Unclaimed for %(time)s.") % {"time": words.since(alert.raised_at, now)})
    lines += messages.if_moved(alert)
    own = alert.incident_id or alert.pk
    others = messages.unclaimed_in(alert.ward_id).values_list("incident", "pk")
    if more := len({incident or pk for incident, pk in others} - {own}):
        waiting = ngettext("%(count)d more is unclaimed.", "%(count)d more are unclaimed.", more)
        lines.append(waiting % {"count": more})
    return " ".join(lines)


def _answer(alert: Alert, push: Push) -> str:
    if alert.ward_id != push.ward_id:
        return _("Handed to another ward")
    if alert.resolved_by:
        return _("Resolved by %(name)s") % {"name": alert.resolved_by}
    if alert.state == State.CLAIMED:
        if alert.claimed_by_id == push.user_id:
            return _("You have claimed it")
        return _("Claimed by %(name)s") % {"name": alert.claimed_by}
    if alert.cause_ended_at and not alert.calls_for_someone and (over := RULES[alert.kind].over):
        return str(over)
    return _("This has changed. See the board.")


def _notice(push: Push) -> tuple[str, str]:
    ward = {"ward": push.ward}
    match push.kind:
        case Push.Kind.SHIFT_STARTED:
            return _("You are on shift"), _("The alerts of %(ward)s come to this phone.") % ward
        case Push.Kind.SHIFT_RAN_OUT:
            body = _("You get no more alerts from %(ward)s. Still at work? Start a new shift.")
            return _("Your shift has ended by itself"), body % ward
        case Push.Kind.PHONE_EXPIRED:
            return _("Alerts have stopped on one of your phones"), _renew()
    return _("Test from harweb"), _("Alerts reach this phone while you are on shift.")


def _renew() -> str:
    return _("Open harweb on that phone, and turn alerts on again under My shift.")


def expired(phone: Subscription) -> Message:
    body = "\n".join(filter(None, [_renew(), phone.name, settings.PUBLIC_URL]))
    return Message(_("Alerts have stopped on one of your phones"), body, Priority.MEDIUM)
