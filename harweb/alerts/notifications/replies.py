"""What a phone says back, with no page open and perhaps no session: "shown" and "claim".

A push carries a token for that. Only its phone can decrypt it, and it is good for that one alert,
for as long as the phone is its owner's and they are on shift there.
"""

from datetime import datetime

from django.core import signing
from django.db import transaction
from django.utils import translation

from harweb.alerts import actions
from harweb.alerts.models import Alert, Push, Shift, Subscription
from harweb.core.push import refresh_on_commit

SALT = "push"


def token_for(push: Push) -> str:
    return signing.Signer(salt=SALT).sign(f"{push.pk}.{push.kind}")


def _read(token: str) -> tuple[Push, Subscription, str]:
    """Return the push, its phone and the kind that it was sent as. Or raise DoesNotExist."""
    try:
        pk, kind = signing.Signer(salt=SALT).unsign(token).split(".")
    except signing.BadSignature:
        raise Push.DoesNotExist from None
    push = Push.objects.get(pk=pk, subscription__in=Subscription.objects.usable())
    assert push.subscription
    return push, push.subscription, kind


def note_shown(token: str, *, now: datetime) -> None:
    push, phone, kind = _read(token)
    row = Subscription.objects.filter(pk=phone.pk)
    is_news = not (phone.reached_at and row.working(now).exists())
    row.update(reached_at=now, trying_since=None, failures=0, error="")
    if is_news:
        refresh_on_commit(phone.ward_ids())
    if kind != Push.Kind.ANSWERED:
        Push.objects.filter(pk=push.pk, shown_at=None).update(shown_at=now)


@transaction.atomic
def claim(token: str, *, now: datetime) -> Alert:
    push, phone, _ = _read(token)
    on_shift = Shift.objects.going_on(now).filter(user=phone.user_id).values("ward")
    if not Alert.objects.filter(pk=push.alert_id or 0, ward__in=on_shift).exists():
        raise Push.DoesNotExist
    with translation.override(phone.owners_language):
        return actions.claim_alert(push.alert_id or 0, by=phone.user, now=now)
