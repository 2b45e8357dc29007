from datetime import timedelta

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET

from harweb.access.rights import Right
from harweb.dashboard import charts
from harweb.dashboard.scope import Request, find_resident
from harweb.reports import nights
from harweb.reports.timeline import Cause, timelines
from pipeline.nights import WELL_WATCHED

DAYS_SHOWN = 28


@require_GET
def page(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.VIEW_RESIDENTS)
    now, today = timezone.now(), timezone.localdate()
    dates = [today - timedelta(back) for back in reversed(range(-1, DAYS_SHOWN))]
    [spans] = timelines([resident.pk], nights.bounds(dates[0])[0], now, now=now).values()
    first = spans[0].start if spans else now
    drawn = {day: own for day in dates if (own := nights.bounds(day))[1] > first and own[0] <= now}
    context = {
        "resident": resident,
        "figure": charts.nights(spans, drawn),
        "nights": [
            (night, night.monitored_share >= WELL_WATCHED)
            for night in resident.nights.filter(date__gte=dates[0]).reverse()
        ],
        "days": [
            (row, [(Cause(why).label, h) for why, h in row.gap_hours.items() if h >= 1 / 60])
            for row in resident.days.filter(date__gte=dates[0]).reverse()
        ],
    }
    return render(request, "residents/days.html", context)
