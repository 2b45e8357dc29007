"""Whose phone a browser is. It is one person's at a time, until they sign out on it."""

from datetime import datetime

from django.db import transaction
from django.http import HttpRequest
from django.utils.translation import gettext as _

from devices import keys
from harweb.accounts.models import User
from harweb.alerts.models import Push, Subscription
from harweb.alerts.transports import web_push
from harweb.core.push import refresh_on_commit
from harweb.records import audit
from pipeline.errors import InputError

# Holds the digest of the browser's endpoint, and outlives a session.
COOKIE = "harweb_push"
MOST_EACH = 10


def of_browser(request: HttpRequest) -> Subscription | None:
    digest = request.COOKIES.get(COOKIE, "")
    return Subscription.objects.filter(digest=digest).first() if digest.isalnum() else None


@transaction.atomic
def subscribe(
    address: web_push.Address,
    name: str = "",
    language: str = "",
    *,
    replaces: str = "",
    by: User,
    now: datetime,
) -> Subscription:
    """Send ``by``'s pushes to a browser. It ``replaces`` the digest that the browser had before."""
    web_push.check(address)
    User.objects.select_for_update(no_key=True).get(pk=by.pk)
    digest = keys.digest(address.endpoint)
    same = by.subscriptions.usable().filter(**address._asdict(), digest=digest)
    if same.update(language=language):
        return same.get()
    for earlier in Subscription.objects.filter(digest__in=[digest, replaces]):
        unsubscribe(earlier, by=by, now=now)
    by.subscriptions.exclude(pk__in=by.subscriptions.usable()).delete()
    if by.subscriptions.count() >= MOST_EACH:
        refusal = _("You can have %(most)d phones at most. Remove one that you no longer use.")
        raise InputError(refusal % {"most": MOST_EACH})
    phone = by.subscriptions.create(
        **address._asdict(),
        digest=digest,
        closings=by.closings,
        name=name,
        language=language,
        created_at=now,
    )
    audit.record(audit.Kind.ACCESS, "Turned on alerts on a phone", phone, by=by, now=now)
    # Until a push has arrived, nobody knows that one can.
    Push.to(phone, Push.Kind.TEST, now=now).save()
    refresh_on_commit(phone.ward_ids())
    return phone


@transaction.atomic
def unsubscribe(phone: Subscription, *, by: User | None, now: datetime) -> None:
    text = f"Turned off alerts on a phone of {phone.user.username}"
    audit.record(audit.Kind.ACCESS, text, phone, by=by, now=now)
    _drop_queue(phone)
    phone.delete()


@transaction.atomic
def queue_test(phone: Subscription, *, by: User, now: datetime) -> Push:
    if phone.expired_at:
        raise InputError(_("Alerts have stopped on this phone. Open harweb on it to renew them."))
    audit.change("Sent a test to their phone", phone, by=by, now=now)
    waiting = phone.deliveries.filter(kind=Push.Kind.TEST, try_at__isnull=False).first()
    push = waiting or Push.to(phone, Push.Kind.TEST, now=now)
    if not waiting:
        push.save()
    return push


def expire(phone: Subscription, *, now: datetime) -> None:
    """Drop an address that its push service no longer knows, and tell the owner's other phones."""
    row = Subscription.objects.filter(pk=phone.pk)
    if not row.update(endpoint="", p256dh="", auth="", expired_at=now):
        return
    text = f"The alerts on a phone of {phone.user.username} expired"
    audit.record(audit.Kind.ACCESS, text, phone, by=None, now=now)
    _drop_queue(phone)
    others = phone.user.subscriptions.usable()
    Push.objects.bulk_create(Push.to(other, Push.Kind.PHONE_EXPIRED, now=now) for other in others)


def _drop_queue(phone: Subscription) -> None:
    phone.deliveries.exclude(try_at=None).update(try_at=None, sending=False)
    refresh_on_commit(phone.ward_ids())
