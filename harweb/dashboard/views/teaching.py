"""Teach a room: someone acts each activity, and someone taps it on a phone."""

from datetime import datetime, timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_http_methods

from devices.models import Room, Sensor
from devices.readings import samples_between, usable_batches
from harweb.access.rights import Right
from harweb.core import words
from harweb.dashboard.forms import refusals_as_messages
from harweb.dashboard.scope import Request, find
from harweb.training import labelling
from recognition.models import Agreement, Correction
from recognition.training import labels

ROUNDS_WANTED = 4


@require_GET
def choose(request: Request, room_id: int) -> HttpResponse:
    room = find(request, Room.objects.all(), room_id, Right.GIVE_CARE)
    sensors = list(labels.lesson_sensors(room))
    if len(sensors) == 1:
        return redirect("teach", room.pk, sensors[0].pk)
    return render(request, "training/teach_choose.html", {"room": room, "sensors": sensors})


@require_http_methods(["GET", "POST"])
def teach(request: Request, room_id: int, sensor_id: int) -> HttpResponse:
    room, now = find(request, Room.objects.all(), room_id, Right.GIVE_CARE), timezone.now()
    sensor = get_object_or_404(labels.lesson_sensors(room), pk=sensor_id)
    if request.method == "GET":
        undo = labels.last_tap(sensor, room, by=request.user, now=now)
        context = _lesson(room, sensor, labels.teachable(sensor), now) | {"undo": undo}
        return render(request, "training/teach.html", context)
    activity = request.POST.get("activity") or None
    with refusals_as_messages(request):
        labelling.teach(room, sensor, activity, "undo" in request.POST, by=request.user, now=now)
        if "train" in request.POST:
            labelling.train(room, sensor, by=request.user, now=now)
            messages.success(
                request, _("Training has started. A manager promotes the result under Models.")
            )
    return redirect("teach", room.pk, sensor.pk)


def _lesson(room: Room, sensor: Sensor, activities: list[str], now: datetime) -> dict[str, Any]:
    taught = list(room.corrections.filter(sensor=sensor, source=Correction.Source.TEACHING))
    current = next((label for label in taught if label.ended_at > now), None)
    batches = usable_batches(sensor.pk)
    heard_at = sensor.batches.order_by("-last_at").values_list("last_at", flat=True).first()
    return {
        "room": room,
        "sensor": sensor,
        "current": current,
        "current_for": current and words.since(current.started_at, now),
        "readings": current and len(samples_between(batches, current.started_at, now)),
        "heard": heard_at and words.since(heard_at, now),
        "is_heard": heard_at and now - heard_at < timedelta(seconds=10),
        "times": [(a, sum(label.activity == a for label in taught)) for a in activities],
        "not_agreed": sensor.assignments.filter(ended_at=None)
        .exclude(resident__in=Agreement.allowing_training().values("resident"))
        .first(),
        "rounds": ROUNDS_WANTED,
    }
