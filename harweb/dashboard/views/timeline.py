"""A resident's timeline, and what staff add to it."""

from datetime import date, datetime, timedelta
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy
from django.views.decorators.http import require_GET, require_http_methods

from harweb.access.rights import Right, rights_of
from harweb.alerts import actions
from harweb.care.notes import NOTES
from harweb.core import words
from harweb.core.spans import Span, day_bounds, flatten
from harweb.dashboard import charts
from harweb.dashboard.forms import MomentField, form_page, refusals_on
from harweb.dashboard.scope import Request, find_resident
from harweb.reports.timeline import gaps_by_cause, monitored_share, timelines
from harweb.training import labelling
from recognition.models import Resident
from recognition.periods import during
from recognition.training.labels import correctable

RECENT = timedelta(minutes=10)


class CorrectionForm(forms.Form):
    start = MomentField(label=gettext_lazy("From"), seconds=True)
    end = MomentField(label=pgettext_lazy("end of a period", "To"), seconds=True)
    activity = forms.ChoiceField(label=gettext_lazy("They were"))

    def __init__(self, data: Any, resident: Resident) -> None:
        super().__init__(data)
        offered = [(activity, words.activity(activity)) for activity in correctable(resident)]
        cast(forms.ChoiceField, self.fields["activity"]).choices = offered


class MissedFallForm(forms.Form):
    at = MomentField(label=gettext_lazy("When, as near as you know"))
    note = forms.CharField(
        label=gettext_lazy("Note"),
        max_length=2000,
        required=False,
        widget=forms.Textarea({"rows": 3}),
    )


def _day(request: Request) -> date:
    try:
        day = date.fromisoformat(request.GET.get("day") or str(timezone.localdate()))
    except ValueError:
        raise Http404 from None
    if not date(2000, 1, 1) <= day <= timezone.localdate():
        raise Http404
    return day


@require_http_methods(["GET", "POST"])
def page(request: Request, resident_id: int) -> HttpResponse:
    right = Right.GIVE_CARE if request.method == "POST" else Right.VIEW_RESIDENTS
    resident, day = find_resident(request, resident_id, right), _day(request)
    form = CorrectionForm(request.POST or None, resident)
    if form.is_valid():
        with refusals_on(form):
            labelling.correct(resident, **form.cleaned_data, by=request.user, now=timezone.now())
            messages.success(request, _("Corrected. The handover and the daily figures follow it."))
            return redirect(f"{reverse('resident', args=[resident.pk])}?day={day}")
    today = timezone.localdate()
    context = {
        "resident": resident,
        "day": day,
        "today": today,
        "day_before": day - timedelta(1),
        "day_after": day + timedelta(1) if day < today else None,
        "form": form,
    }
    return render(request, "residents/timeline.html", context)


@require_GET
def data(request: Request, resident_id: int) -> HttpResponse:
    resident, day = find_resident(request, resident_id, Right.VIEW_RESIDENTS), _day(request)
    now, (start, end) = timezone.now(), day_bounds(day)
    [spans] = timelines([resident.pk], start - RECENT, end, now=now).values()
    whole_day = flatten([spans], start, end)
    figures = {"day": _figure(resident, spans, start, end)}
    if now < end:
        figures["recent"] = _figure(resident, spans, now - RECENT, now)
    checks = resident.checks.filter(at__gte=start, at__lt=end)
    summary = {
        "monitored": monitored_share(whole_day),
        "gaps": gaps_by_cause(whole_day),
        "alerts": resident.alerts.filter(occurred_at__range=(start, end)).order_by("-occurred_at"),
        "notes": NOTES.filter(resident=resident, at__gte=start, at__lt=end).reverse(),
        "checks": checks.select_related("by", "voided_by").reverse(),
        "resident": resident,
        "may_correct": Right.GIVE_CARE in rights_of(request.user),
    }
    html = render_to_string("residents/day_summary.html", summary)
    return JsonResponse(
        {"figures": figures, "summary": html, "date": day, "date_before": day - timedelta(1)}
    )


def _figure(
    resident: Resident, spans: list[Span], start: datetime, end: datetime
) -> dict[str, Any]:
    alerts = list(resident.alerts.filter(occurred_at__range=(start, end), voided=False))
    found = resident.corrections.filter(during(start, end)).select_related("by")
    newest_first = [
        [Span(c.started_at, c.ended_at, c.activity, f"{c.get_source_display()}: {c.by}")]
        for c in found.reverse()
    ]
    said = flatten(newest_first, start, min(end, timezone.now()))
    notes = NOTES.filter(resident=resident, at__range=(start, end))
    checks = resident.checks.filter(at__range=(start, end), voided_at=None)
    marks = {
        _("Notes"): [(note.at, note.text) for note in notes if note.stands],
        _("Rounds"): [(check.at, str(check)) for check in checks],
    }
    return charts.timeline(flatten([spans], start, end), alerts, said, start, end, marks)


@require_http_methods(["GET", "POST"])
def missed_fall(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.GIVE_CARE)
    form = MissedFallForm(request.POST or None, initial={"at": timezone.localtime()})
    if form.is_valid():
        with refusals_on(form):
            alert = actions.record_missed_fall(
                resident, **form.cleaned_data, by=request.user, now=timezone.now()
            )
            return redirect("alert", alert.pk)
    lead = _("For a fall that raised no alert. It joins their record, and later training.")
    return form_page(
        request, form, _("Record a fall: %(name)s") % {"name": resident}, lead, _("Record the fall")
    )
