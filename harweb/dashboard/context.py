"""What the frame around every page needs."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest

from harweb.access.rights import Right, rights_of, wards_for
from harweb.accounts.models import Role
from harweb.board.live_pages import EVERY_S

LAST_WARD = "ward"


def frame(request: HttpRequest) -> dict[str, Any]:
    if not (rights := rights_of(request.user)):
        return {"demo": settings.DEMO}
    right = Right.VIEW_BOARD if Right.VIEW_BOARD in rights else Right.VIEW_DEVICES
    wards = list(wards_for(request.user, right))
    last = request.session.get(LAST_WARD)
    ward = getattr(request, "ward", None) or next((w for w in wards if w.pk == last), None)
    if ward and ward.pk != last and getattr(request.user, "role", "") != Role.STATION:
        request.session[LAST_WARD] = ward.pk
    ward = ward or next(iter(wards), None)
    # A wall display goes on sounding, even for someone who is not shown a board.
    station = getattr(request, "station", None)
    return {
        "demo": settings.DEMO,
        "wards": wards,
        "ward": ward,
        "heard_ward": ward if ward and Right.VIEW_BOARD in rights else station and station.ward,
        "is_live": bool(request.resolver_match and request.resolver_match.view_name in EVERY_S),
        "may": dict.fromkeys(rights, True),
    }
