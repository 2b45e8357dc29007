"""A resident's trends, and who in a ward has changed most."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext, gettext_lazy
from django.views.decorators.http import require_GET

from harweb.access.rights import Right
from harweb.core import downloads
from harweb.dashboard.forms import DayField
from harweb.dashboard.scope import Request, find_resident, find_ward
from harweb.dashboard.trend_charts import Charts
from harweb.reports import trends
from harweb.reports.measures import OF_DAYS, OF_NIGHTS
from harweb.reports.period import Period

SPANS = {
    28: gettext_lazy("4 weeks"),
    91: gettext_lazy("3 months"),
    365: gettext_lazy("1 year"),
}
GROUPS = ((gettext_lazy("Nights and rest"), OF_NIGHTS), (gettext_lazy("Mobility"), OF_DAYS))
MOST_LISTED, MOST_PRINTED = 100, 6


class RangeForm(forms.Form):
    first = DayField(label=gettext_lazy("From"))
    last = DayField(label=gettext_lazy("To"))
    days = forms.IntegerField(
        min_value=1, max_value=trends.LONGEST_DAYS, required=False, widget=forms.HiddenInput
    )

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        last = given.get("last") or timezone.localdate()
        first = given.get("first") or Period.of(last=last, days=given.get("days") or 28).first
        if not 0 <= (last - first).days < trends.LONGEST_DAYS:
            refusal = gettext("Choose a last day after the first, and a year at most.")
            raise forms.ValidationError(refusal)
        return {"period": Period(first, last)}


@require_GET
def page(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.VIEW_RESIDENTS)
    form, period = RangeForm(request.GET), Period.of(days=28)
    if form.is_valid():
        period = form.cleaned_data["period"]
        form = RangeForm(initial=period._asdict())
    own = trends.trends([resident.pk], period)[resident.pk]
    if "csv" in request.GET and not form.errors:
        return downloads.download(
            f"trends-{period.first}-{period.last}", *trends.table(own, period)
        )
    marks = trends.marks(resident, period)
    charts = Charts(period, marks)
    days = (period.last - period.first).days + 1 if period.last == timezone.localdate() else 0
    # What a doctor must not miss comes first on the one page.
    printed = sorted(marks, key=lambda mark: mark.kind != "fall")[:MOST_PRINTED]
    context = {
        "resident": resident,
        "form": form,
        "period": period,
        "spans": [(count, name, count == days) for count, name in SPANS.items()],
        "groups": [
            (title, shown)
            for title, measures in GROUPS
            if (shown := [(trend, charts.of(trend)) for trend in own if trend.measure in measures])
        ],
        "has_mobility": any(trend.measure is OF_DAYS[0] for trend in own),
        "changes": sorted((t for t in own if t.change), key=lambda trend: -abs(trend.change)),
        "marks": marks[:MOST_LISTED],
        "printed": sorted(printed, key=lambda mark: mark.at, reverse=True),
        "counts": {kind: sum(m.kind == kind for m in marks) for kind in ("fall", "note", "plan")},
        "unlisted": max(len(marks) - MOST_LISTED, 0),
    }
    return render(request, "trends/resident.html", context)


@require_GET
def ward(request: Request, ward_id: int) -> HttpResponse:
    rows = trends.who_has_changed(find_ward(request, ward_id, Right.VIEW_RESIDENTS))
    return render(request, "trends/ward.html", {"rows": rows})
