"""Put the record right: an alert's outcome or time, and a stay's dates."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy
from django.views.decorators.http import require_http_methods

from harweb.access.rights import Right
from harweb.alerts.models import Alert
from harweb.alerts.states import Outcome
from harweb.amendments import alerts, stays
from harweb.amendments.wording import LONGEST_REASON
from harweb.core.words import when
from harweb.dashboard.forms import MomentField, form_page, refusals_on
from harweb.dashboard.scope import Request, find, find_alert
from harweb.forms.stale import editing
from recognition.models import Stay

ALERTS = Alert.objects.select_related("resident", "room")
STAYS = Stay.objects.select_related("resident__ward", "room")


class ReasonForm(forms.Form):
    reason = forms.CharField(
        label=gettext_lazy("Why"),
        max_length=LONGEST_REASON,
        help_text=gettext_lazy("This goes on the record, with your name and what it said before."),
    )

    def changes(self) -> dict[str, Any]:
        """A time that was left alone keeps its seconds, which the form does not show."""
        return {name: self.cleaned_data[name] for name in self.changed_data}


class AlertForm(ReasonForm):
    outcome = forms.ChoiceField(
        label=gettext_lazy("Outcome"), choices=Outcome, widget=forms.RadioSelect, required=False
    )
    at = MomentField(label=gettext_lazy("When they fell"))
    field_order = ["outcome", "at"]


class StayForm(ReasonForm):
    started_at = MomentField(label=gettext_lazy("From"))
    ended_at = MomentField(label=pgettext_lazy("end of a period", "To"))
    field_order = ["started_at", "ended_at"]


def _to_the_minute(**moments: Any) -> dict[str, Any]:
    return {name: at.replace(second=0, microsecond=0) for name, at in moments.items() if at}


def _about(alert: Alert) -> str:
    parts = (alert.resident, alert.room, when(alert.occurred_at))
    return f"{alert}: {', '.join(str(part) for part in parts if part)}."


@require_http_methods(["GET", "POST"])
def amend_alert(request: Request, alert_id: int) -> HttpResponse:
    alert = find_alert(request, ALERTS.all(), alert_id, Right.GIVE_CARE)
    initial = _to_the_minute(at=alert.occurred_at) | {
        "outcome": "" if alert.voided else alert.outcome
    }
    form = AlertForm(request.POST or None, initial=initial)
    if alert.is_recorded:
        confirmed = [choice for choice in Outcome.choices if choice[0] != Outcome.FALSE]
        form.fields["outcome"].widget.choices = confirmed
    else:
        del form.fields["at"]
    if editing(form).is_valid():
        with refusals_on(form):
            alerts.amend(alert.pk, **form.changes(), by=request.user, now=timezone.now())
            messages.success(request, _("The record is corrected."))
            return redirect("alert", alert.pk)
    return form_page(request, form, _("Correct this record"), _about(alert), _("Correct it"))


@require_http_methods(["GET", "POST"])
def void_fall(request: Request, alert_id: int) -> HttpResponse:
    alert = find_alert(request, ALERTS.all(), alert_id, Right.GIVE_CARE)
    form = ReasonForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            alerts.void_fall(alert.pk, **form.cleaned_data, by=request.user, now=timezone.now())
            messages.success(request, _("The fall is void."))
            return redirect("alert", alert.pk)
    lead = _(
        "%(alert)s Void a fall that was entered twice, for the wrong person, or "
        "acted. It leaves every figure, and stays on the record marked as void."
    ) % {"alert": _about(alert)}
    return form_page(request, form, _("Void this fall?"), lead, _("Void the fall"))


@require_http_methods(["GET", "POST"])
def amend_stay(request: Request, stay_id: int) -> HttpResponse:
    stay = find(request, STAYS.all(), stay_id, Right.MANAGE_WARD)
    initial = _to_the_minute(started_at=stay.started_at, ended_at=stay.ended_at)
    form = StayForm(request.POST or None, initial=initial)
    if not stay.ended_at:
        del form.fields["ended_at"]
    if editing(form).is_valid():
        with refusals_on(form):
            stays.correct_dates(stay, **form.changes(), by=request.user, now=timezone.now())
            messages.success(request, "The dates are corrected.")
            return redirect("stay", stay.resident_id)
    lead = f"{stay.resident}, {stay.room}. If this is the time of a move, the other stay follows."
    return form_page(request, form, "Correct the dates", lead, "Correct them")


@require_http_methods(["GET", "POST"])
def void_admission(request: Request, stay_id: int) -> HttpResponse:
    stay = find(request, STAYS.all(), stay_id, Right.MANAGE_WARD)
    form = ReasonForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            stays.void_admission(stay, **form.cleaned_data, by=request.user, now=timezone.now())
            messages.success(request, f"The admission of {stay.resident} is void.")
            return redirect("residents", request.ward.pk)
    lead = (
        f"{stay.resident}, {stay.room}, from {when(stay.started_at)}. It leaves every figure, with "
        "its alerts, and stays on the record marked as void. This cannot be undone."
        + " Monitoring stops now, and their sensors are freed."
        * (not stay.ended_at)
    )
    return form_page(request, form, "Void this admission?", lead, "Void the admission")
