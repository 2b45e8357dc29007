"""Admit, move and discharge residents, and hand out sensors."""

from itertools import pairwise
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef, Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_stubs_ext import StrOrPromise

from devices.models import Room, Sensor
from devices.models.hardware import PLACEMENTS
from harweb.access.rights import Right, wards_for
from harweb.alerts.states import UNRESOLVED
from harweb.dashboard.forms import MomentField, RoomField, form_page, refusals_on
from harweb.dashboard.scope import Request, find, find_resident, find_ward
from harweb.forms.asking import ask_first
from harweb.forms.stale import replacing
from harweb.residents import admissions, shared_rooms
from harweb.residents.agreements import to_review
from pipeline.rooms.states import PERSONAL
from recognition.models import Assignment, Resident, Stay


class MoveForm(forms.Form):
    room = RoomField(None)

    def __init__(self, data: Any, wards: Any) -> None:
        super().__init__(data)
        cast(RoomField, self.fields["room"]).offer(wards)


class SinceField(MomentField):
    def __init__(self, label: StrOrPromise) -> None:
        super().__init__(
            label=label, required=False, help_text=gettext_lazy("Leave it empty for now.")
        )

    def clean(self, value: Any) -> Any:
        moment = super().clean(value) or timezone.now()
        if moment > timezone.now():
            raise forms.ValidationError(_("That is in the future."))
        return moment


class AdmitForm(MoveForm):
    name = forms.CharField(max_length=100)
    at = SinceField(gettext_lazy("Here since"))
    field_order = ["name", "room", "at"]


class SensorSelect(forms.Select):
    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Mark the wearables, so that static/css/devices.css asks only where those are worn."""
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"]["data-wearable"] = bool(value and value.instance.worn_at)
        return option


class PlacementField(forms.ChoiceField):
    def __init__(self, *, required: bool) -> None:
        super().__init__(
            choices=[("", gettext_lazy("Choose a place")), *PLACEMENTS.items()],
            required=required,
            label=gettext_lazy("Where it is worn"),
            help_text=gettext_lazy(
                "From a wrist or a pocket, harweb sees falls and movement, "
                "but not whether they are in bed or have left it."
            ),
        )


class PlacementForm(forms.Form):
    placement = PlacementField(required=True)


class AssignForm(forms.Form):
    sensor = forms.ModelChoiceField[Sensor](
        None,
        label=gettext_lazy("Sensor"),
        empty_label=gettext_lazy("Choose a sensor"),
        widget=SensorSelect,
    )
    placement = PlacementField(required=False)
    at = SinceField(gettext_lazy("Theirs since"))

    def __init__(self, data: Any, stay: Stay) -> None:
        super().__init__(data)
        taken = Assignment.objects.filter(sensor=OuterRef("pk"), ended_at=None)
        is_shared = stay.room.stays.filter(ended_at=None).count() > 1
        fixed = Q(room=stay.room, kind__in=PERSONAL) if is_shared else Q(room=stay.room)
        usable = fixed | (Q(room=None) & ~Q(place=Sensor.Place.EXIT))
        here = Sensor.objects.in_wards([stay.room.ward_id]).filter(usable)
        self.shared_radar = is_shared and shared_rooms.sees_everyone(stay.room).first()
        self.free = here.filter(retired_at=None).exclude(Exists(taken))
        cast(forms.ModelChoiceField[Sensor], self.fields["sensor"]).queryset = self.free

    def clean_placement(self) -> str:
        sensor, placement = self.cleaned_data.get("sensor"), self.cleaned_data["placement"]
        if not (sensor and sensor.worn_at):
            return ""
        if not placement and "placement" in self.data:
            raise forms.ValidationError(_("Say where they wear it. Falls are told by that."))
        return str(placement)


@require_GET
def residents(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.VIEW_RESIDENTS)
    worn = Assignment.objects.filter(ended_at=None).select_related("sensor")
    everyone = (
        Resident.objects.in_wards([ward])
        .prefetch_related("stays__room")
        .prefetch_related(Prefetch("assignments", worn))
    )
    rows = [(resident, _latest_stay(resident)) for resident in everyone]
    flags = to_review(Resident.objects.in_wards([ward]), timezone.localdate())
    context = {
        "staying": [(*row, flags.get(row[0])) for row in rows if not row[1].ended_at],
        "discharged": [row for row in rows if row[1].ended_at],
    }
    return render(request, "residents/list.html", context)


def _ask_to_share(request: Request, room: Room, who: Resident | None) -> HttpResponse | None:
    if not (loss := shared_rooms.warning(room, who)):
        return None
    return ask_first(request, f"Share {room}?", loss, "Share the room", back=request.path)


def _latest_stay(resident: Resident) -> Stay:
    return max(resident.stays.all(), key=lambda stay: (not stay.voided, stay.started_at, stay.pk))


def _what_watches(resident: Resident) -> str:
    theirs = resident.assignments.filter(ended_at=None)
    if theirs.filter(sensor__room__isnull=False).exists():
        return "The room's sensors are theirs."
    return "Their worn sensor has gone with them." if theirs else "Next, give them a sensor."


def _unanswered(resident: Resident, consequence: str) -> str:
    titles = dict.fromkeys(map(str, resident.alerts.filter(state__in=UNRESOLVED)))
    return f" Not resolved yet: {', '.join(titles)}. {consequence}" if titles else ""


@require_http_methods(["GET", "POST"])
def admit(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    form = AdmitForm(request.POST or None, [ward])
    if form.is_valid():
        if question := _ask_to_share(request, form.cleaned_data["room"], None):
            return question
        here_since = form.cleaned_data.pop("at")
        resident = admissions.admit(
            **form.cleaned_data, at=timezone.now(), here_since=here_since, by=request.user
        )
        messages.success(request, f"{resident} is admitted. {_what_watches(resident)}")
        return redirect("stay", resident.pk)
    lead = "Monitoring begins now, on the standard care plan."
    if not ward.rooms.exists():
        lead = "This ward has no rooms yet. An administrator adds them under Setup."
    return form_page(request, form, "Admit a resident", lead, "Admit")


@require_http_methods(["GET", "POST"])
def stay(request: Request, resident_id: int) -> HttpResponse:
    right = Right.GIVE_CARE if request.method == "POST" else Right.VIEW_RESIDENTS
    resident = find_resident(request, resident_id, right)
    current = resident.stay
    form = AssignForm(request.POST or None, current) if current else None
    if form and form.is_valid():
        with refusals_on(form):
            admissions.assign_sensor(resident, **form.cleaned_data, by=request.user)
            return redirect("stay", resident.pk)
    stays = list(resident.stays.select_related("room__ward").prefetch_related("amendments__by"))
    moves = [pair for pair in pairwise(stays) if pair[0].ended_at == pair[1].started_at]
    context = {
        "resident": resident,
        "form": form,
        "stays": reversed(stays),
        "moves": {stay.pk for pair in moves for stay in pair},
        "assignments": resident.assignments.select_related("sensor").reverse(),
    }
    return render(request, "residents/stay.html", context)


@require_http_methods(["GET", "POST"])
def placement(request: Request, assignment_id: int) -> HttpResponse:
    given = find(request, Assignment.objects.all(), assignment_id, Right.GIVE_CARE)
    sensor, back = given.sensor, redirect("stay", given.resident_id)
    if given.ended_at or not sensor.worn_at:
        messages.error(request, _("That has been changed or taken back. This is how it is now."))
        return back
    form = PlacementForm(request.POST or None, initial={"placement": given.placement})
    if form.is_valid():
        admissions.change_placement(
            sensor, **form.cleaned_data, now=timezone.now(), by=request.user
        )
        return back
    lead = _("This holds from now on. What it saw before does not change.")
    return form_page(
        request,
        form,
        _("Where %(name)s wears %(sensor)s") % {"name": given.resident, "sensor": sensor},
        lead,
        _("Save"),
    )


@require_POST
def take_back(request: Request, assignment_id: int) -> HttpResponse:
    assignment = find(request, Assignment.objects.all(), assignment_id, Right.GIVE_CARE)
    admissions.take_back(assignment, by=request.user, now=timezone.now())
    return redirect("stay", assignment.resident_id)


@require_http_methods(["GET", "POST"])
def move(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.MANAGE_WARD)
    form = MoveForm(request.POST or None, wards_for(request.user, Right.MANAGE_WARD))
    room = resident.stay and resident.stay.room
    replacing(form, room and room.pk, f"They are in {room}." if room else "They are discharged.")
    if form.is_valid():
        if question := _ask_to_share(request, form.cleaned_data["room"], resident):
            return question
        with refusals_on(form):
            admissions.move(
                resident, form.cleaned_data["room"], by=request.user, now=timezone.now()
            )
            messages.success(
                request,
                f"{resident} is now in {form.cleaned_data['room']}. {_what_watches(resident)}",
            )
            return redirect("stay", resident.pk)
    verb = "Move" if resident.stay else "Admit again"
    lead = (
        "A worn sensor goes with them within a ward. In another ward they need a new one."
        + _unanswered(resident, "That goes with them, so another ward would have to answer it.")
    )
    return form_page(request, form, f"{verb}: {resident}", lead, verb)


@require_http_methods(["GET", "POST"])
def discharge(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.MANAGE_WARD)
    form = forms.Form(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with refusals_on(form):
            admissions.discharge(resident, by=request.user, now=timezone.now())
            messages.success(request, f"{resident} is discharged.")
            return redirect("residents", resident.ward_id)
    lead = (
        "Monitoring stops now, and their sensors are freed. Their history is kept."
        + _unanswered(resident, "That stays on the board.")
    )
    return form_page(request, form, f"Discharge {resident}?", lead, "Discharge")
