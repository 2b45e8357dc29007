"""A fall's record, its actions, and the observations that follow it."""

from datetime import datetime
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from harweb.access.rights import Right, wards_for
from harweb.alerts.models import Alert
from harweb.alerts.states import Outcome
from harweb.care import falls
from harweb.care.agenda import running_series
from harweb.care.models import FallAction, FallRecord, ObservationPlan
from harweb.dashboard.fall_forms import ActionForm, FallForm, ObservationPlanForm, ReasonForm
from harweb.dashboard.forms import form_page, refusals_as_messages, refusals_on
from harweb.dashboard.scope import Request, find, find_alert, find_ward
from harweb.forms.stale import editing
from harweb.reports import fall_story


def _may_record(request: Request, alert: Alert) -> bool:
    """The record moves with the resident, though the ward where they fell can still read it."""
    theirs = wards_for(request.user, Right.GIVE_CARE).filter(pk=(alert.resident or alert).ward_id)
    return theirs.exists()


def on_incident_page(request: Request, alert: Alert, now: datetime) -> dict[str, Any]:
    """Return what the page of an alert shows if it is a fall."""
    if not alert.is_fall:
        return {}
    [story] = fall_story.stories([alert], now=now)
    record, may_record = story.record, _may_record(request, alert)
    may_record &= alert.outcome != Outcome.FALSE
    running = record and running_series(now).filter(record=record, ends_at__gt=now).first()
    offer = record and may_record and not running
    return {
        "fall": story,
        "before": fall_story.minutes_before(alert, now=now),
        "may_record": may_record,
        "running": running,
        "offered": record and offer and falls.observation_times(alert, record.resident, now=now),
    }


@require_http_methods(["GET", "POST"])
def record(request: Request, fall_id: int) -> HttpResponse:
    alert = find_alert(request, Alert.objects.falls(), fall_id, Right.GIVE_CARE)
    if not _may_record(request, alert):
        raise Http404
    [story] = fall_story.stories([alert], now=timezone.now())
    form = editing(FallForm(request.POST or None, story))
    if form.is_valid():
        with refusals_on(form):
            falls.save_record(
                alert,
                form.cleaned_data,
                resident=form.cleaned_data.get("resident"),
                finish="finish" in request.POST,
                reason=form.cleaned_data.get("reason", ""),
                by=request.user,
                now=timezone.now(),
            )
            messages.success(request, _("The fall record is saved."))
            return redirect("alert", alert.pk)
    return render(request, "care/fall_form.html", {"alert": alert, "fall": story, "form": form})


def _find_record(request: Request, pk: int) -> FallRecord:
    return find(request, FallRecord.objects.all(), pk, Right.GIVE_CARE)


@require_http_methods(["GET", "POST"])
def add_action(request: Request, fallrecord_id: int) -> HttpResponse:
    found, form = _find_record(request, fallrecord_id), ActionForm(request.POST or None)
    if form.is_valid():
        falls.add_action(found, **form.cleaned_data, by=request.user, now=timezone.now())
        return redirect("alert", found.alert_id)
    title = _("An action for %(name)s") % {"name": found.resident}
    lead = _("It stays in every handover until someone marks it as done.")
    return form_page(request, form, title, lead, _("Add the action"))


@require_POST
def complete_action(request: Request, fallaction_id: int) -> HttpResponse:
    action = find(request, FallAction.objects.all(), fallaction_id, Right.GIVE_CARE)
    falls.complete_action(action, by=request.user, now=timezone.now())
    return redirect("alert", action.record.alert_id)


@require_POST
def start_observations(request: Request, fallrecord_id: int) -> HttpResponse:
    found = _find_record(request, fallrecord_id)
    with refusals_as_messages(request):
        falls.start_observations(found, by=request.user, now=timezone.now())
        messages.success(request, _("The observations are on the list. The first is due now."))
        return redirect("rounds", request.ward.pk)
    return redirect("alert", found.alert_id)


@require_http_methods(["GET", "POST"])
def stop_observations(request: Request, fallrecord_id: int) -> HttpResponse:
    found, form = _find_record(request, fallrecord_id), ReasonForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            falls.stop_observations(found, **form.cleaned_data, by=request.user, now=timezone.now())
            return redirect("alert", found.alert_id)
    title = _("Stop observing %(name)s?") % {"name": found.resident}
    lead = _("If they have only gone out, mark them as away. Then they are due again on return.")
    return form_page(request, form, title, lead, _("Stop the observations"))


@require_http_methods(["GET", "POST"])
def observation_plan(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    form = editing(ObservationPlanForm(request.POST or None, ObservationPlan.of(ward.pk)))
    if form.is_valid():
        with refusals_on(form):
            falls.set_observation_plan(ward, form.steps(), by=request.user, now=timezone.now())
            messages.success(request, _("Saved. It holds for observations that start from now on."))
            return redirect("observation_plan", ward.pk)
    return render(request, "care/observation_plan.html", {"form": form})
