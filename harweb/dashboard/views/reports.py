"""A ward's reports, an incident on one page, and a resident's inspection pack."""

from dataclasses import astuple, fields
from typing import Any

from django import forms
from django.db.models import Count, Exists, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET

from devices.clock import as_us
from devices.models import Ward
from harweb.access.rights import Right, wards_for
from harweb.alerts.models import Alert, AlertEvent, CarePlan
from harweb.alerts.rules import PLAN_RULES, RULES
from harweb.alerts.rules.base import Reason
from harweb.alerts.rules.falls import FALL
from harweb.alerts.states import Move, Outcome
from harweb.core import downloads
from harweb.core.spans import flatten
from harweb.dashboard import charts, report_charts
from harweb.dashboard.forms import DayField, refusals_on
from harweb.dashboard.scope import Request, find_alert, find_resident, find_ward
from harweb.dashboard.views.falls import on_incident_page
from harweb.records import audit
from harweb.reports import figures
from harweb.reports.alert_accuracy import Errors
from harweb.reports.incident import TIMELINE_AROUND, incident
from harweb.reports.period import Period
from harweb.reports.responses import Shift
from harweb.reports.time_monitored import Monitored
from harweb.residents.agreements import to_review
from recognition.models import Resident

TABLES = {
    "responses": Shift,
    "falls": figures.Falls,
    "monitored": Monitored,
    "models": Errors,
}
ALERT_COLUMNS = {
    "alert": "pk",
    "resident": "resident__name",
    "room": "room__name",
    **{name: name for name in ("kind", "priority", "state", "outcome", "occurred_at", "raised_at")},
    "claimed_at": "claimed_at",
    "claimed_by": "claimed_by__username",
    "resolved_at": "resolved_at",
    "resolved_by": "resolved_by__username",
    "escalations": "escalations",
    "note": "note",
}
ALERTS = Alert.objects.select_related("resident", "room", "spell__sensor__gateway")


class PeriodForm(forms.Form):
    first = DayField(label="From")
    last = DayField(label="To")


def _period(request: Request, days: int) -> tuple[Period, PeriodForm]:
    form = PeriodForm(request.GET)
    if form.is_valid():
        with refusals_on(form):
            period = Period.of(**form.cleaned_data, days=days)
            return period, PeriodForm(initial=period._asdict())
    return Period.of(days=days), form


def _csv(table: str, whose: Ward | Resident, period: Period) -> HttpResponse:
    name = f"{period.first}-{period.last}"
    if table in TABLES:
        rows = getattr(figures.report(whose, period, now=timezone.now()), table)
        head = [field.name for field in fields(TABLES[table])]
        return downloads.download(f"{table}-{name}", head, map(astuple, rows))
    alerts = figures.alerts_of(whose, period).order_by("occurred_at")
    rows = alerts.values_list(*ALERT_COLUMNS.values()).iterator()
    return downloads.download(f"alerts-{name}", list(ALERT_COLUMNS), rows)


def _figures(whose: Ward | Resident, period: Period) -> dict[str, Any]:
    report = figures.report(whose, period, now=timezone.now())
    staying = sum(row.staying_hours for row in report.monitored)
    monitored = sum(row.monitored_hours for row in report.monitored)
    return {
        "report": report,
        "charts": report_charts.of_report(report),
        "all_falls": report.falls[-1],
        "answered": any(shift.median_s is not None for shift in report.responses),
        "share": monitored / staying if staying else None,
    }


@require_GET
def ward_report(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.KEEP_RECORDS)
    period, form = _period(request, days=30)
    if "csv" in request.GET and not form.errors:
        return _csv(request.GET["csv"], ward, period)
    residents = Resident.objects.in_wards([ward])
    context = {
        "form": form,
        "flags": to_review(residents, timezone.localdate()).items(),
        "still_here": set(residents.values_list("pk", flat=True)),
        "simulated": residents.filter(simulated=True).exists(),
    }
    return render(request, "reports/report.html", context | _figures(ward, period))


@require_GET
def pack(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.KEEP_RECORDS)
    period, form = _period(request, days=90)
    if "csv" in request.GET and not form.errors:
        return _csv(request.GET["csv"], resident, period)
    now, (start, end) = timezone.now(), period.bounds
    audit.record(audit.Kind.EXPORT, "Opened an inspection pack", resident, by=request.user, now=now)
    alerts, plan = figures.alerts_of(resident, period), CarePlan.of(resident.pk)
    falls = ALERTS.filter(resident=resident, kind=FALL.name, occurred_at__range=(start, end))
    # An inspector also sees each fall that was taken off the record afterward.
    amended = AlertEvent.objects.filter(alert=OuterRef("pk"), move__in=[Move.AMEND, Move.VOID])
    standing = Q(pk__in=alerts.exclude(outcome=Outcome.FALSE))
    shown = falls.filter(standing | Exists(amended)).prefetch_related("events__by")
    kinds = alerts.values_list("kind").annotate(
        count=Count("*"), escalated=Count("pk", filter=Q(escalations__gt=0))
    )
    pauses = resident.pauses.filter(started_at__lt=end, ends_at__gt=start)
    context = {
        "resident": resident,
        "form": form,
        "now": now,
        "agreements": resident.agreements.select_related("recorded_by"),
        "stays": resident.stays.select_related("room__ward").prefetch_related("amendments__by"),
        "assignments": resident.assignments.select_related("sensor"),
        "plan": plan,
        "rules": [(rule, plan.settings[rule.name]) for rule in PLAN_RULES],
        "kinds": [(RULES[kind].title, *counts) for kind, *counts in kinds.order_by("-count")],
        "incidents": [
            (a, incident(a, sensed=False, now=now)) for a in shown.order_by("occurred_at")
        ],
        "away": pauses.filter(reason=Reason.AWAY).select_related("by"),
        "with_them": pauses.filter(reason=Reason.WITH_THEM).count(),
    }
    return render(request, "reports/pack.html", context | _figures(resident, period))


@require_GET
def alert_detail(request: Request, alert_id: int) -> HttpResponse:
    alert = find_alert(
        request, ALERTS.prefetch_related("events__by"), alert_id, Right.VIEW_RESIDENTS
    )
    if "csv" in request.GET:
        steps: list[Any] = [(e.at, e, e.by, e.detail) for e in alert.events.all()]
        steps += [(alert.resolved_at, "Note", alert.resolved_by, alert.note)] * bool(alert.note)
        return downloads.download(f"alert-{alert.pk}", ["at", "step", "by", "detail"], steps)
    found = incident(alert, now=timezone.now())
    start, end = found.moment - TIMELINE_AROUND, found.moment + TIMELINE_AROUND
    spans, samples = flatten([found.spans], start, end), found.samples
    context = {
        "alert": alert,
        "incident": found,
        # Whom another ward calls is that ward's business.
        "deliveries": alert.deliveries.in_wards(wards_for(request.user, Right.VIEW_RESIDENTS)),
        "pushes": alert.pushes.in_wards(
            wards_for(request.user, Right.VIEW_RESIDENTS)
        ).select_related("user"),
        "timeline": spans and charts.timeline(spans, [alert], [], start, end),
        "acceleration": len(samples) and charts.acceleration(samples, as_us(found.moment)),
    }
    context |= on_incident_page(request, alert, timezone.now())
    return render(request, "alerts/detail.html", context)
