"""Wall displays: paired once with a code, then known by a cookie that outlives any login."""

import re
import secrets
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext

from devices import keys
from devices.models import Ward
from harweb.access.models import Station
from harweb.accounts.models import Role, User
from harweb.records import audit
from pipeline.errors import InputError

COOKIE = "harweb_station"
CODE_LASTS = timedelta(minutes=15)
# Nothing that is easily misread. Twelve of these are far too many to guess in a code's life.
CODE_LETTERS = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
# The longest that browsers allow. It is renewed with every page.
COOKIE_LASTS = timedelta(days=400)


@transaction.atomic
def add_station(
    ward: Ward, name: str, language: str = "", *, now: datetime, by: User | None = None
) -> str:
    """Return the code with which a display becomes this station."""
    user = User.objects.create_user(
        f"station-{secrets.token_hex(8)}", first_name=name, role=Role.STATION, language=language
    )
    user.memberships.create(ward=ward)
    code = "".join(secrets.choice(CODE_LETTERS) for _ in range(12))
    station = Station.objects.create(
        user=user,
        ward=ward,
        name=name,
        code_digest=keys.digest(code),
        code_expires_at=now + CODE_LASTS,
    )
    audit.record(audit.Kind.ACCESS, f"Added the wall display {name}", station, by=by, now=now)
    return f"{code[:4]}-{code[4:8]}-{code[8:]}"


@transaction.atomic
def pair(code: str, *, now: datetime) -> str:
    """Use up a code, and return the display's key."""
    typed = keys.digest(re.sub(r"[\W_]", "", code).upper())
    key = keys.new_key("hws")
    waiting = Station.objects.filter(code_digest=typed, code_expires_at__gt=now)
    if not (station := waiting.select_for_update().first()):
        raise InputError(
            gettext("That code is wrong, used or too old. Ask a manager for a new one.")
        )
    waiting.update(code_digest="", code_expires_at=None, key_digest=keys.digest(key))
    text = f"Paired the wall display {station}"
    audit.record(audit.Kind.ACCESS, text, station, by=station.user, now=now)
    return key


@transaction.atomic
def remove_station(station: Station, *, now: datetime, by: User | None = None) -> None:
    audit.record(audit.Kind.ACCESS, f"Removed the wall display {station}", station, by=by, now=now)
    User.objects.filter(pk=station.user_id).update(is_active=False)
    station.delete()


def station_of(cookies: Mapping[str, str]) -> Station | None:
    if not (key := cookies.get(COOKIE)):
        return None
    paired = Station.objects.filter(key_digest=keys.digest(key), user__is_active=True)
    return paired.select_related("user", "ward").first()


def remember(response: HttpResponse, key: str) -> None:
    secure = bool(settings.SESSION_COOKIE_SECURE)
    response.set_cookie(COOKIE, key, COOKIE_LASTS, secure=secure, httponly=True, samesite="Lax")


class StationMiddleware:
    """While nobody is signed in on a paired display, it is its station.

    It sets ``request.station``, whoever is signed in, and ``request.is_unpaired``.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponse:
        request.station = station = station_of(request.COOKIES)
        is_alone = COOKIE in request.COOKIES and not request.user.is_authenticated
        request.is_unpaired = is_alone and not station
        if station and is_alone:
            request.user = station.user
        response = self.get_response(request)
        if station and COOKIE not in response.cookies:
            remember(response, request.COOKIES[COOKIE])
        return response

    def process_view(self, request: Any, view: Any, *arguments: Any) -> HttpResponse | None:
        # A wall display that sat quietly at the login page would look like a quiet ward.
        if request.is_unpaired and getattr(view, "login_required", True):
            return render(request, "board/unpaired.html", status=403)
        return None
