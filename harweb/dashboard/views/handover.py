"""The handover of a shift, and signing for it."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from devices.models import Ward
from harweb.access.rights import Right
from harweb.alerts.models import Alert
from harweb.alerts.states import UNRESOLVED
from harweb.board.cards import FAULTY
from harweb.care import follow_up, notes, rounds_list
from harweb.care.models import Note
from harweb.care.overdue import TASK_OF
from harweb.core import words
from harweb.dashboard.forms import refusals_as_messages
from harweb.dashboard.scope import Request, find_ward
from harweb.reports import handover
from harweb.reports.handover import Shift

ALERTS = Alert.objects.select_related("resident", "room", "claimed_by", "resolved_by", *FAULTY)


def _asked_for(request: Request, now: datetime) -> Shift:
    """``before`` names the last shift that had ended by then, or at most the one going on."""
    try:
        asked = datetime.fromtimestamp(int(request.GET.get("before", now.timestamp())), now.tzinfo)
    except (ValueError, OverflowError, OSError):
        raise Http404 from None
    earliest, latest = now - timedelta(3650), handover.shift_at(now).end
    return handover.shift_before(min(max(asked, earliest), latest))


@require_http_methods(["GET", "POST"])
def page(request: Request, ward_id: int) -> HttpResponse:
    right = Right.GIVE_CARE if request.method == "POST" else Right.VIEW_RESIDENTS
    ward, now = find_ward(request, ward_id, right), timezone.now()
    shift = _asked_for(request, now)
    written = handover.notes(ward, shift, now=now)
    if request.method == "POST":
        _sign(request, ward, shift, written, now)
        return redirect(request.get_full_path())
    signatures = list(ward.signatures.filter(shift_start=shift.start).select_related("by"))
    lines = handover.lines(ward, *shift, now=now)
    of_the_ward = ALERTS.in_wards([ward])
    context = {
        "now": now,
        "shift": shift,
        "next_shift": handover.shift_at(shift.end),
        "is_fresh": shift.is_fresh(now),
        "notices": handover.notices(ALERTS, ward, shift, now=now),
        "notes": written,
        "newest_note": _newest(written),
        "signatures": signatures,
        "signed_at": next((one.at for one in signatures if one.by == request.user), None),
        "lines": sorted(lines, key=lambda line: words.naturally(line.stay.room.name)),
        "unnamed": of_the_ward.for_reports().filter(resident=None, occurred_at__range=shift),
    }
    return render(request, "reports/handover.html", context | _still_open(ward, now))


def _newest(written: list[Note]) -> str:
    return str(max((note.pk for note in written), default=""))


def _sign(request: Request, ward: Ward, shift: Shift, written: list[Note], now: datetime) -> None:
    if request.POST.get("newest_note", _newest(written)) != _newest(written):
        messages.error(request, _("A note was added while you were reading. Read it, then sign."))
        return
    with refusals_as_messages(request):
        shift.check_fresh(now)
        notes.sign(ward, shift.start, by=request.user, now=now)
        messages.success(request, _("You have signed for this handover."))


def _still_open(ward: Ward, now: datetime) -> dict[str, Any]:
    stops = rounds_list.stops(ward, now=now)
    unresolved = ALERTS.in_wards([ward]).filter(state__in=UNRESOLVED)
    late = [stop.agenda.stay.resident_id for stop in stops if stop.is_late]
    # One line stands for them all, or a missed round would bury everything else.
    unresolved = unresolved.exclude(kind__in=TASK_OF, resident__in=late)
    return {
        "unresolved": list(unresolved.exclude(kind__in=handover.NOTICES)),
        "late": late,
        "observed": [stop.agenda for stop in stops if stop.agenda.observed_until],
        "away": [stop.agenda for stop in stops if stop.agenda.is_away],
        "falls": follow_up.to_record(ward, now=now),
        "actions": list(follow_up.open_actions(ward)),
    }
