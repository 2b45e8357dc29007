"""Care plans and pauses."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_POST

from devices.models import Sensor
from harweb.access.rights import Right
from harweb.alerts import actions, blind_spots, plan_preview
from harweb.alerts.models import CarePlan
from harweb.alerts.presets import PRESETS, Settings
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Group, Reason
from harweb.core import words
from harweb.dashboard.forms import MomentField, form_page, refusals_as_messages, refusals_on
from harweb.dashboard.plan_form import PlanForm, as_typed
from harweb.dashboard.scope import Request, find_resident
from harweb.forms.stale import editing, replacing
from recognition.active_models import Lineups
from recognition.models import Resident

WITH_THEM = timedelta(minutes=15)


class AwayForm(forms.Form):
    until = MomentField(label=gettext_lazy("Expected back"))
    note = forms.CharField(label=gettext_lazy("Where"), max_length=100, required=False)


class InPersonForm(forms.Form):
    note = forms.CharField(label=gettext_lazy("Why no sensor can see them"), max_length=100)
    until = MomentField(label=gettext_lazy("Until"))


@require_http_methods(["GET", "POST"])
def plan(request: Request, resident_id: int) -> HttpResponse:
    resident, now = find_resident(request, resident_id, Right.GIVE_CARE), timezone.now()
    saved = CarePlan.of(resident.pk)
    form = editing(PlanForm(request.POST or _draft(request, saved.settings), saved.settings))
    if request.method == "POST" and form.is_valid():
        actions.save_plan(resident, form.settings, by=request.user, now=now)
        messages.success(request, _("The care plan is saved, and in force now."))
        return redirect("care_plan", resident.pk)
    # A form that a colleague's change has stopped still has an effect to show.
    shown = PlanForm(form.data, saved.settings) if form.is_bound else form
    is_wrong, rows = bool(shown.errors), form.rows(shown.settings)
    draft = saved.settings | shown.settings
    context = {
        "resident": resident,
        "saved": saved,
        "form": form,
        "groups": [(g, [row for row in rows if row.rule.group == g]) for g in Group],
        "presets": [(name, p, p.applied_to(draft) == draft) for name, p in PRESETS.items()],
        "changed": draft != saved.settings,
        "wrong": is_wrong,
    }
    return render(
        request, "residents/plan.html", context | _effect(resident, draft, saved.settings)
    )


def _draft(request: Request, saved: Settings) -> Any:
    """Return the values that are being tried out: a preset's, or those that the page previews."""
    if preset := PRESETS.get(request.GET.get("preset", "")):
        draft = preset.applied_to(saved)
        return as_typed(draft) if draft != saved else None
    return request.GET or None


def _effect(resident: Resident, draft: Settings, saved: Settings) -> dict[str, Any]:
    now, blind, is_guess = timezone.now(), [], False
    sensors = Sensor.objects.filter(assignments__resident=resident, assignments__ended_at=None)
    if stay := resident.stay:
        lineups = Lineups([stay.room_id])
        blind = blind_spots.blind_spots(sensors, stay.room_id, lineups)
        is_guess = blind_spots.is_bed_a_guess(sensors, stay.room_id, lineups)
    would = plan_preview.rehearse(resident, draft, now=now)
    return {
        "blind": blind,
        "guess": is_guess and blind_spots.BED_IS_A_GUESS,
        "blind_and_on": ", ".join(
            str(rule.title) for rule in blind_spots.to_warn_of(blind, sensors, draft)
        ),
        "would": [(RULES[name].title, count) for name, count in would.most_common()],
        "would_total": would.total(),
        "saved_total": plan_preview.rehearse(resident, saved, now=now).total(),
    }


@require_POST
def with_them(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.GIVE_CARE)
    with refusals_as_messages(request):
        actions.pause_alerts(
            resident, Reason.WITH_THEM, WITH_THEM, by=request.user, now=timezone.now()
        )
    return redirect("resident", resident.pk)


@require_http_methods(["GET", "POST"])
def away(request: Request, resident_id: int) -> HttpResponse:
    lead = _(
        "Until then, only a call or a fall raises an alert. Everyone on the ward sees the pause."
    )
    return _pause_page(request, resident_id, Reason.AWAY, AwayForm, _("%(name)s is away"), lead)


@require_http_methods(["GET", "POST"])
def in_person(request: Request, resident_id: int) -> HttpResponse:
    title = _("Check on %(name)s in person")
    lead = _(
        "While no sensor can see them, “Not monitored” is raised again and again. "
        "Say why that is, and until when. It stays on their tile, but does not sound."
    )
    return _pause_page(request, resident_id, Reason.IN_PERSON, InPersonForm, title, lead)


def _pause_page(
    request: Request, pk: int, reason: Reason, form_type: type[forms.Form], title: str, lead: str
) -> HttpResponse:
    resident, now = find_resident(request, pk, Right.GIVE_CARE), timezone.now()
    form = form_type(
        request.POST or None, initial={"until": timezone.localtime(now + timedelta(hours=2))}
    )
    pause = resident.pauses.filter(reason=reason, ends_at__gt=now).last()
    until = _("It has ended.")
    if pause:
        until = _("It is set until %(time)s.") % {"time": words.clock(pause.ends_at, now)}
    replacing(form, pause and pause.pk, until)
    if form.is_valid():
        with refusals_on(form):
            length, note = form.cleaned_data["until"] - now, form.cleaned_data["note"]
            actions.pause_alerts(resident, reason, length, note, by=request.user, now=now)
            return redirect("resident", resident.pk)
    return form_page(request, form, title % {"name": resident}, lead, _("Pause alerts"))


@require_POST
def resume(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.GIVE_CARE)
    actions.resume_alerts(resident, by=request.user, now=timezone.now())
    return redirect("resident", resident.pk)
