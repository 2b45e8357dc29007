"""Learning without labels: ask for a resident's states, and name each once from examples."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from devices.clock import as_datetime
from devices.readings import samples_between, usable_batches
from harweb.access.rights import Right
from harweb.dashboard import charts
from harweb.dashboard.scope import Request, find, find_resident
from harweb.training import actions
from pipeline.activities import in_words
from recognition.models import ModelVersion
from recognition.training import discovery

NAMES = [("", "Choose"), *((a, in_words(a)) for a in discovery.NAMES)]
SHOWN = timedelta(seconds=8)


@require_POST
def find_states(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.MANAGE_WARD)
    actions.find_states(resident, by=request.user, now=timezone.now())
    return redirect("models", resident.ward_id)


@require_http_methods(["GET", "POST"])
def name(request: Request, version_id: int) -> HttpResponse:
    version = find(request, ModelVersion.objects.all(), version_id, Right.MANAGE_WARD)
    if not (examples := version.trained_on.get("examples")):
        return redirect("model", version.pk)
    form = forms.Form(request.POST or None)
    for state in sorted(examples):
        form.fields[state] = forms.ChoiceField(label=f"{in_words(state)} is", choices=NAMES)
    if form.is_valid():
        named = actions.name_states(version, form.cleaned_data, by=request.user, now=timezone.now())
        messages.success(request, "The states are named. Promote this version to run it.")
        return redirect("model", named.pk)
    states = [(form[state], [_example(*row) for row in examples[state]]) for state in form.fields]
    return render(request, "training/states.html", {"model": version, "states": states})


def _example(sensor_id: int, start_us: int, end_us: int) -> dict[str, Any]:
    start, end = as_datetime(start_us), as_datetime(end_us)
    middle = start + (end - start) / 2
    samples = samples_between(
        usable_batches(sensor_id), max(middle - SHOWN / 2, start), min(middle + SHOWN / 2, end)
    )
    figure = len(samples) and charts.acceleration(samples, start_us)
    return {"start": start, "end": end, "figure": figure}
