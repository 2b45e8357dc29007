"""Slow down guessing, by account and never by address alone: a nurses' station is shared."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from harweb.accounts.models import Attempt, User
from harweb.records import audit

WINDOW = timedelta(minutes=10)
FROM_ONE_ADDRESS = 5
# Refused attempts do not count, so no single address can use this up.
FROM_EVERYWHERE = 30


def _digest(name: str) -> str:
    # People type passwords into the wrong box, so what was typed is never stored.
    return salted_hmac("attempt", name.casefold(), algorithm="sha256").hexdigest()


def may_try(name: str, address: str) -> bool:
    """Count an attempt, and say whether it is within the limits."""
    now = timezone.now()
    Attempt.objects.filter(at__lte=now - WINDOW).delete()
    # Stored before it is counted, so that attempts sent together count each other.
    attempt = Attempt.objects.create(digest=_digest(name), address=address, at=now)
    addresses = list(
        Attempt.objects.filter(digest=attempt.digest).values_list("address", flat=True)
    )
    if addresses.count(address) <= FROM_ONE_ADDRESS and len(addresses) <= FROM_EVERYWHERE:
        return True
    attempt.delete()
    return False


def forgive(name: str) -> None:
    Attempt.objects.filter(digest=_digest(name)).delete()


def address_of(request: HttpRequest | None) -> str:
    return str(request.META.get("REMOTE_ADDR", ""))[:45] if request else ""


class ThrottledBackend(ModelBackend):
    """Every password passes through here, Setup's too."""

    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> User | None:
        if username is None:
            return None
        if not may_try(username, address_of(request)):
            if request:
                request.META["harweb.throttled"] = True
            raise PermissionDenied
        known = User.named(username)
        if user := super().authenticate(request, known.username if known else username, password):
            forgive(username)
        else:
            audit.record(audit.Kind.SIGN_IN, "Sign-in failed", by=known, now=timezone.now())
        return user
