"""The record of alerts, and the handover that is drawn from it."""

from datetime import datetime, timedelta

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET

from harweb.access.rights import Right
from harweb.alerts.models import Alert
from harweb.alerts.states import UNRESOLVED
from harweb.board.cards import FAULTY
from harweb.core import words
from harweb.dashboard.scope import Request, find_ward
from harweb.reports import handover as handovers

ALERTS = Alert.objects.select_related("resident", "room", "claimed_by", "resolved_by", *FAULTY)


@require_GET
def history(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.VIEW_RESIDENTS)
    alerts = ALERTS.answered_for_by([ward]).order_by("-occurred_at", "-pk")
    page = Paginator(alerts, 50).get_page(request.GET.get("page"))
    return render(request, "alerts/list.html", {"page": page})


@require_GET
def handover(request: Request, ward_id: int) -> HttpResponse:
    ward, now = find_ward(request, ward_id, Right.VIEW_RESIDENTS), timezone.now()
    try:
        asked = datetime.fromtimestamp(int(request.GET.get("before", now.timestamp())), now.tzinfo)
    except (ValueError, OverflowError, OSError):
        raise Http404 from None
    start, end = handovers.shift_before(min(max(asked, now - timedelta(3650)), now))
    lines = handovers.lines(ward, start, end, now=now)
    of_the_ward = ALERTS.in_wards([ward])
    context = {
        "start": start,
        "end": end,
        "is_latest": end == handovers.shift_before(now)[1],
        "lines": sorted(lines, key=lambda line: words.naturally(line.stay.room.name)),
        "unresolved": of_the_ward.filter(state__in=UNRESOLVED),
        "unnamed": of_the_ward.for_reports().filter(resident=None, occurred_at__range=(start, end)),
    }
    return render(request, "reports/handover.html", context)
