"""Model versions: their scores, where they run, and promotion."""

from functools import partial
from typing import Any, cast

import msgspec
from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from devices.models import Room
from harweb.access.rights import Right
from harweb.core import words
from harweb.dashboard import scorecards
from harweb.dashboard.forms import refusals_as_messages, refusals_on
from harweb.dashboard.scope import Request, find, find_ward
from harweb.forms.asking import ask_first
from harweb.training import actions, lost_alerts
from pipeline.errors import InputError
from pipeline.evaluation.results import Scores
from pipeline.live.runner import ACTIVITY, SHADOW
from pipeline.signals import STREAMS
from recognition import active_models
from recognition.models import Deployment, ImportedRecording, ModelVersion, Schedule, TrainingRun
from recognition.training import comparing, shadows

VERSIONS = ModelVersion.objects.select_related("room").defer("bundle")
DEPLOYMENTS = Deployment.objects.select_related("room", "model", "by", "replaced__model").defer(
    "model__bundle", "model__scores", "replaced__model__bundle", "replaced__model__scores"
)


class DeployForm(forms.Form):
    rooms = forms.ModelMultipleChoiceField[Room](None, widget=forms.CheckboxSelectMultiple)
    accept_lost_cover = forms.BooleanField(label="I accept that these alerts stop", required=False)

    def __init__(self, data: Any, version: ModelVersion) -> None:
        super().__init__(data, initial={"rooms": [version.room_id]})
        rooms = (
            version.ward.rooms.filter(pk=version.room_id)
            if version.room_id
            else version.ward.rooms.all()
        )
        field = cast(forms.ModelMultipleChoiceField[Room], self.fields["rooms"])
        field.queryset = rooms
        in_order = sorted(rooms, key=lambda room: words.naturally(room.name))
        field.widget.choices = [(room.pk, room) for room in in_order]
        self.lost_cover = lost_alerts.lost_by_promoting(version, in_order)
        if not self.lost_cover:
            del self.fields["accept_lost_cover"]


@require_GET
def page(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    running = list(DEPLOYMENTS.in_wards([ward]).filter(ended_at=None))
    worn = ward.rooms.filter(
        stays__ended_at=None, stays__resident__assignments__ended_at=None
    ).values_list("pk", "stays__resident__assignments__sensor__signal")
    in_use = {*worn, *ward.rooms.values_list("pk", "sensors__signal")}
    in_use |= {(deployment.room_id, deployment.signal) for deployment in running}
    rows = [
        {
            "room": room,
            "sensor": signal.title,
            "untrained": signal.untrained.get(ACTIVITY),
            "deployments": (
                own := [
                    (d, lost_alerts.lost_by_rolling_back(d, running))
                    for d in running
                    if (d.room, d.signal) == (room, signal.name)
                ]
            ),
            "trained": any(deployment.slot == ACTIVITY for deployment, _ in own),
        }
        for room in sorted(ward.rooms.all(), key=lambda room: words.naturally(room.name))
        for signal in STREAMS.values()
        if (room.pk, signal.name) in in_use
    ]
    context = {
        "rows": rows,
        "versions": VERSIONS.in_wards([ward])[:50],
        "schedule": Schedule.of(ward),
        "runs": TrainingRun.objects.in_wards([ward])
        .select_related("room")
        .defer("rival_scores")[:8],
        "imported": ImportedRecording.objects.in_wards([ward]).count(),
    }
    return render(request, "training/list.html", context)


@require_http_methods(["GET", "POST"])
def version(request: Request, version_id: int) -> HttpResponse:
    model, now = find(request, VERSIONS.all(), version_id, Right.MANAGE_WARD), timezone.now()
    form = DeployForm(request.POST or None, model)
    if form.is_valid():
        in_shadow = SHADOW in request.POST
        with refusals_on(form):
            if in_shadow:
                actions.shadow(model, form.cleaned_data["rooms"], by=request.user, now=now)
            else:
                actions.promote(model, **form.cleaned_data, by=request.user, now=now)
            messages.success(
                request, f"{model} now runs{' in shadow' * in_shadow} from the next reading."
            )
            return redirect("model", model.pk)
    run = model.runs.select_related("rival").defer("rival__bundle").first()
    columns = [(str(model), model.scores)]
    if run and run.rival_scores:
        columns.append((f"Then in force: {run.rival or 'untrained'}", run.rival_scores))
    deployments = list(DEPLOYMENTS.filter(model=model)[:50])
    recogniser = active_models.loaded(model.pk)
    context = {
        "model": model,
        "form": form,
        "deployments": deployments,
        "shadows": [
            (d, shadows.compare(d, now=now))
            for d in deployments
            if d.slot == SHADOW and not d.ended_at
        ],
        "card": model.scores and scorecards.side_by_side(columns),
        "untested": model.scores
        and comparing.untested(msgspec.convert(model.scores, Scores), model.activities),
        "can_change_room": model.room_name and not deployments,
        "figures": scorecards.figures(model.scores, recogniser),
        "others": VERSIONS.in_wards([model.ward_id])
        .filter(signal=model.signal)
        .exclude(pk=model.pk)[:50],
    }
    return render(request, "training/detail.html", context)


@require_GET
def compare(request: Request, version_id: int) -> HttpResponse:
    if not (other := request.GET.get("with", "")).isdecimal() or len(other) > 18:
        raise Http404
    look_up = partial(find, request, VERSIONS.all(), right=Right.MANAGE_WARD)
    pair = [look_up(pk=version_id), look_up(pk=int(other))]
    try:
        fresh = comparing.score_together(pair, now=timezone.now())
    except InputError as error:
        raise Http404 from error
    scores = [msgspec.to_builtins(own) for own in fresh] or [model.scores for model in pair]
    context = {
        "pair": [
            (model, scorecards.figures(own, None)[:1])
            for model, own in zip(pair, scores, strict=True)
        ],
        "same_recordings": bool(fresh),
        "card": any(scores)
        and scorecards.side_by_side(list(zip(map(str, pair), scores, strict=True))),
    }
    return render(request, "training/compare.html", context)


@require_GET
def download(request: Request, version_id: int) -> HttpResponse:
    model = find(request, ModelVersion.objects.all(), version_id, Right.MANAGE_WARD)
    headers = {"Content-Disposition": f'attachment; filename="{model.method}-{model.pk}.harweb"'}
    return HttpResponse(bytes(model.bundle), "application/zip", headers=headers)


@require_POST
def roll_back(request: Request, deployment_id: int) -> HttpResponse:
    deployment = find(request, Deployment.objects.all(), deployment_id, Right.MANAGE_WARD)
    lost = lost_alerts.lost_by_rolling_back(deployment)
    back = reverse("models", args=[request.ward.pk])
    stops = f"These alerts will stop in {deployment.room}: {lost}."
    if lost and (
        question := ask_first(
            request, f"Roll back {deployment.model}?", stops, "Roll back", back=back
        )
    ):
        return question
    with refusals_as_messages(request):
        actions.roll_back(deployment, bool(lost), by=request.user, now=timezone.now())
        done = f"{deployment.model} no longer runs in {deployment.room}."
        messages.success(request, done + f" These alerts have stopped there: {lost}." * bool(lost))
    return redirect(back)
