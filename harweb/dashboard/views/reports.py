"""A ward's reports, an incident on one page, and a resident's inspection pack."""

from dataclasses import astuple, fields
from operator import attrgetter
from typing import Any

from django import forms
from django.db.models import Count, Exists, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext
from django.views.decorators.http import require_GET

from devices.clock import as_us
from devices.models import Ward
from harweb.access.rights import Right, wards_for
from harweb.alerts.models import Alert, AlertEvent, CarePlan
from harweb.alerts.rules import PLAN_RULES, RULES
from harweb.alerts.rules.base import Reason
from harweb.alerts.states import Move, Outcome
from harweb.core import downloads
from harweb.core.spans import flatten
from harweb.dashboard import charts, report_charts
from harweb.dashboard.forms import DayField, refusals_on
from harweb.dashboard.scope import Request, find_alert, find_resident, find_ward
from harweb.dashboard.views.falls import on_incident_page
from harweb.records import audit
from harweb.reports import figures, trends
from harweb.reports.alert_accuracy import Errors
from harweb.reports.alert_load import FalseAlarms, Load
from harweb.reports.fall_patterns import Faller, Hour, OnTheFloor, Tally
from harweb.reports.fall_story import stories
from harweb.reports.incident import TIMELINE_AROUND, incident
from harweb.reports.period import Period
from harweb.reports.responses import Shift
from harweb.reports.rounds_done import RoundsDone
from harweb.reports.time_monitored import Monitored
from harweb.residents.agreements import to_review
from recognition.models import Resident, Stay

# For each CSV file, its row and where the report has them.
TABLES: dict[str, tuple[Any, str]] = {
    "responses": (Shift, "responses"),
    "falls": (figures.Falls, "falls"),
    "falls_by_hour": (Hour, "fall_patterns.by_hour"),
    "falls_by_place": (Tally, "fall_patterns.by_place"),
    "falls_by_injury": (Tally, "fall_patterns.by_injury"),
    "falls_by_resident": (Faller, "fall_patterns.by_resident"),
    "on_the_floor": (OnTheFloor, "fall_patterns.on_the_floor"),
    "rounds": (RoundsDone, "rounds"),
    "night_alerts": (Load, "night_alerts"),
    "false_alarms": (FalseAlarms, "false_alarms"),
    "monitored": (Monitored, "monitored"),
    "models": (Errors, "models"),
}
PARTS = {
    "falls": "Falls",
    "rounds": "Rounds and responses",
    "alerts": "Alerts",
    "sensors": "Sensors",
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
    "occurred_by": "occurred_by",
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
        shape, path = TABLES[table]
        found = attrgetter(path)(figures.report(whose, period, now=timezone.now()))
        rows = found if isinstance(found, list) else [found]
        head = [field.name for field in fields(shape)]
        return downloads.download(f"{table}-{name}", head, map(astuple, rows))
    alerts = figures.alerts_of(whose, period).order_by("occurred_at")
    every = alerts.values_list(*ALERT_COLUMNS.values()).iterator()
    return downloads.download(f"alerts-{name}", list(ALERT_COLUMNS), every)


def _figures(whose: Ward | Resident, period: Period) -> dict[str, Any]:
    report = figures.report(whose, period, now=timezone.now())
    return {"report": report, "charts": report_charts.Charts(report)}


@require_GET
def ward_report(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.KEEP_RECORDS)
    period, form = _period(request, days=30)
    if "csv" in request.GET and not form.errors:
        return _csv(request.GET["csv"], ward, period)
    residents = Resident.objects.in_wards([ward])
    part = request.GET.get("part", "")
    context = {
        "form": form,
        "parts": PARTS,
        "part": part if part in PARTS else "falls",
        "staying": set(
            Stay.objects.filter(room__ward=ward, ended_at=None).values_list("resident", flat=True)
        ),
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
    falls = ALERTS.falls().filter(resident=resident, occurred_at__range=(start, end))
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
            (fall, incident(fall.alert, sensed=False, now=now))
            for fall in stories(list(shown.order_by("occurred_at")), now=now)
        ],
        "trends": trends.summary(resident, period),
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
        steps += [(alert.resolved_at, gettext("Note"), alert.resolved_by, alert.note)] * bool(
            alert.note
        )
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
