"""Who is on shift in a ward, and whether anyone can be reached away from its screens."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from harweb.alerts.messages import unclaimed_in
from harweb.alerts.models import Contact, Shift, Subscription
from harweb.board.memo import AFRESH, Afresh
from harweb.core import words


def on_shift(ward_id: int, *, now: datetime, memo: Afresh = AFRESH) -> list[dict[str, Any]]:
    shifts, rooms = memo(_shifts, ward_id, now=now)
    return [
        {
            "id": shift.user_id,
            "shift": shift.pk,
            "end": reverse("api:shift-end", args=[shift.pk]),
            "name": str(shift.user),
            "since": words.clock(shift.started_at, now),
            "rooms": list(rooms[shift.pk]),
            "room_names": ", ".join(sorted(rooms[shift.pk].values(), key=words.naturally)),
            "reachable": shift.is_reachable,
            "has_phone": shift.has_phone,
            "trouble": _trouble(shift.is_reachable, shift.has_phone),
        }
        for shift in shifts
    ]


def _shifts(ward_id: int, *, now: datetime) -> tuple[list[Any], dict[int, dict[int, str]]]:
    """Return those going on, and the names of each one's rooms."""
    phones = Subscription.objects.filter(user=OuterRef("user"))
    going_on = Shift.objects.going_on(now).filter(ward=ward_id).select_related("user")
    shifts = list(
        going_on.annotate(is_reachable=Exists(phones.working(now)), has_phone=Exists(phones))
    )
    rooms = defaultdict[int, dict[int, str]](dict)
    taken = Shift.rooms.through.objects.filter(shift__in=[shift.pk for shift in shifts])
    for pk, room_id, name in taken.values_list("shift", "room", "room__name"):
        rooms[pk][room_id] = name
    return shifts, rooms


def _trouble(is_reachable: bool, has_phone: bool) -> str:
    return "" if is_reachable else _("can't be reached") if has_phone else _("no phone")


def shift_state(ward_id: int, *, now: datetime, memo: Afresh = AFRESH) -> dict[str, Any]:
    people, contacts = on_shift(ward_id, now=now, memo=memo), memo(_contacts, ward_id, now=now)
    return {"people": people, "warning": _warning(ward_id, people, contacts, now)}


def _contacts(ward_id: int, *, now: datetime) -> list[Any]:
    return list(Contact.objects.filter(ward=ward_id).annotate(is_failing=Contact.failing(now)))


def _warning(ward_id: int, people: list[dict[str, Any]], contacts: list[Any], now: datetime) -> str:
    if any(person["reachable"] for person in people):
        return ""
    working = [one for one in contacts if one.is_on_duty(now) and not one.is_failing]
    # A ward that works from its screens alone is told so once, in the board's advice.
    if not (contacts or any(person["has_phone"] for person in people)):
        return ""
    # What no contact would be sent at any hour is meant for the screens alone.
    unreached = {
        incident or pk
        for pk, incident, priority in unclaimed_in(ward_id).values_list(
            "pk", "incident", "priority"
        )
        if not any(one.takes(priority) for one in working)
        and (people or any(one.takes(priority) for one in contacts))
    }
    if unreached:
        return ngettext(
            "Nobody could be reached about %(count)d unclaimed alert. Only the screens show it.",
            "Nobody could be reached about %(count)d unclaimed alerts. Only the screens show them.",
            len(unreached),
        ) % {"count": len(unreached)}
    return "" if working else _("Nobody can be reached now. Alerts show only on the screens.")
