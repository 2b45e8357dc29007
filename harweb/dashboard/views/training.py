"""Where new models come from: the schedule, runs on request, bundles and recordings."""

import shlex
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from devices.models import Ward, signal_choices
from harweb.access.rights import Right
from harweb.dashboard.forms import RoomField, clock_input, form_page, refusals_on
from harweb.dashboard.scope import Request, find, find_ward
from harweb.forms.asking import ask_first
from harweb.forms.stale import editing
from harweb.training import actions
from pipeline.formats import FORMATS
from pipeline.methods import METHODS
from recognition.models import ImportedRecording, Schedule
from recognition.training import uploads


class OptionsField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            max_length=500, required=False, help_text="Optional: NAME=VALUE, with spaces between."
        )

    def clean(self, value: Any) -> dict[str, str]:
        try:
            return dict(pair.split("=", 1) for pair in shlex.split(super().clean(value)))
        except ValueError:
            raise forms.ValidationError("Write each option as NAME=VALUE.") from None


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [forms.FileField.clean(self, file) for file in data or [None]]


class RoomForm(forms.Form):
    room = RoomField(None, required=False, help_text="RFID and radar models each know one room.")

    def __init__(self, request: Request, ward: Ward) -> None:
        super().__init__(request.POST or None, request.FILES or None)
        cast(RoomField, self.fields["room"]).offer([ward])


class RunForm(RoomForm):
    signal = forms.ChoiceField(label="Sensor", choices=signal_choices)
    method = forms.ChoiceField(choices=[(name, name) for name in METHODS], initial="rfid")
    options = OptionsField()


class BundleForm(RoomForm):
    bundle = forms.FileField(help_text="A file that harweb train wrote, of 64 MB at most.")
    room = RoomField(
        None,
        required=False,
        help_text="For an RFID or radar model. If the bundle holds several rooms, you choose next.",
    )
    field_order = ["bundle"]


class RecordingsForm(RoomForm):
    recordings = FilesField(widget=FilesInput, help_text="Files or a zip, of 64 MB at most in all.")
    format = forms.ChoiceField(choices=[(name, name) for name in FORMATS], initial="older-people")
    options = OptionsField()
    field_order = ["recordings", "format"]


class ScheduleForm(forms.ModelForm[Schedule]):
    class Meta:
        model = Schedule
        fields = ["every_days", "at", "promotes"]
        widgets = {"at": clock_input()}


@require_POST
def train_now(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    actions.train_all(ward, by=request.user, now=timezone.now())
    return redirect("models", ward.pk)


@require_http_methods(["GET", "POST"])
def train_method(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    form = RunForm(request, ward)
    if form.is_valid():
        with refusals_on(form):
            actions.train(ward, **form.cleaned_data, by=request.user, now=timezone.now())
            return redirect("models", ward.pk)
    return form_page(request, form, "Train another method", "", "Train")


@require_http_methods(["GET", "POST"])
def schedule(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    current = Schedule.of(ward)
    form = editing(ScheduleForm(request.POST or None, instance=current))
    if form.is_valid():
        actions.save_schedule(current, by=request.user, now=timezone.now())
        return redirect("models", ward.pk)
    return form_page(request, form, "Retraining schedule", "", "Save")


@require_http_methods(["GET", "POST"])
def upload(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    form = BundleForm(request, ward)
    if form.is_valid():
        file, room = form.cleaned_data["bundle"], form.cleaned_data["room"]
        with refusals_on(form):
            first, *others = actions.add_bundle(
                file, ward, room, by=request.user, now=timezone.now()
            )
            if not others:
                return redirect("model", first.pk)
            return redirect("model_rooms", ward.pk)
    lead = "It is checked and stored. Nothing changes on the ward until you promote it."
    return form_page(request, form, "Upload a model", lead, "Upload")


@require_http_methods(["GET", "POST"])
def choose_rooms(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    if not (versions := {f"model_{version.pk}": version for version in uploads.placeable(ward)}):
        return redirect("models", ward.pk)
    form = forms.Form(request.POST if request.method == "POST" else None)
    for name, version in versions.items():
        form.fields[name] = field = RoomField(
            None,
            label=f"“{version.room_name}” is",
            help_text=f"{version}. {version.origin}.",
            required=False,
            initial=version.room_id,
        )
        field.offer([ward])
    if form.is_valid():
        rooms = {versions[name]: form.cleaned_data[name] for name in form.changed_data}
        with refusals_on(form):
            actions.choose_rooms(ward, rooms, by=request.user, now=timezone.now())
            messages.success(request, "The rooms are saved. Open a version to promote it.")
            return redirect("models", ward.pk)
    lead = "The bundle holds a model for each of several rooms. Leave out any that is not here."
    return form_page(request, form, "Which room is which?", lead, "Save")


@require_http_methods(["GET", "POST"])
def recordings(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    form = RecordingsForm(request, ward)
    if form.is_valid():
        given = form.cleaned_data
        with refusals_on(form):
            count = actions.add_recordings(
                given["recordings"],
                given["format"],
                given["options"],
                ward,
                given["room"],
                by=request.user,
                now=timezone.now(),
            )
            messages.success(
                request, f"New recordings imported: {count}. The next run learns from them."
            )
            return redirect("recordings", ward.pk)
    imported = ImportedRecording.objects.in_wards([ward]).select_related("room").defer("arrays")
    return render(request, "training/recordings.html", {"form": form, "imported": imported})


@require_POST
def remove_recording(request: Request, recording_id: int) -> HttpResponse:
    recordings = ImportedRecording.objects.defer("arrays")
    recording = find(request, recordings, recording_id, Right.MANAGE_WARD)
    back = reverse("recordings", args=[request.ward.pk])
    loss = "Later training no longer learns from it. To have it back, you need its file."
    if question := ask_first(request, f"Remove {recording}?", loss, "Remove", back=back):
        return question
    actions.remove_recording(recording, by=request.user, now=timezone.now())
    return redirect(back)
