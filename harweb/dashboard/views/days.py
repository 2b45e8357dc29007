from datetime import timedelta

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET

from harweb.access.rights import Right
from harweb.core.spans import local_moment
from harweb.dashboard import charts
from harweb.dashboard.scope import Request, find_resident
from harweb.reports import days
from harweb.reports.timeline import Cause, timelines
from pipeline import routine

DAYS_DRAWN = 28


@require_GET
def page(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.VIEW_RESIDENTS)
    now, today = timezone.now(), timezone.localdate()
    dates = [today - timedelta(back) for back in reversed(range(DAYS_DRAWN))]
    [spans] = timelines([resident.pk], local_moment(dates[0]), now, now=now).values()
    first = timezone.localdate(spans[0].start) if spans else today
    rows = list(resident.days.filter(date__gte=today - timedelta(days.LOOK_BACK_DAYS)))
    watched = [row.date for row in rows if row.well_watched]
    measures = []
    for measure in days.MEASURES if watched else ():
        measured = [row for row in rows if getattr(row, measure.field) is not None]
        if not (values := days.watched_values(measured, measure)):
            continue
        dated = [row.date for row in measured if row.well_watched]
        usual = routine.usual_range(values)
        measures.append(
            {
                "measure": measure,
                "latest": measure.show(values[-1]),
                "usual": usual and f"{measure.show(usual.low)} to {measure.show(usual.high)}",
                "figure": charts.measure(dated, values, usual and (usual.low, usual.high)),
            }
        )
    context = {
        "resident": resident,
        "figure": charts.days(spans, [day for day in dates if day >= first]),
        "measures": measures,
        "latest": watched and watched[-1],
        "rows": [
            (row, [(Cause(why).label, h) for why, h in row.gap_hours.items() if h >= 1 / 60])
            for row in reversed(rows)
        ],
    }
    return render(request, "residents/days.html", context)
