"""What a radar saw, as pictures of the clips that it has uploaded."""

import json
from datetime import datetime, timedelta
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.http import require_GET

from devices.models import Sensor
from devices.readings import samples_between, usable_batches
from harweb.access.rights import Right, rights_of
from harweb.dashboard.scope import Request, find
from harweb.records import audit
from pipeline.signals import SIGNALS
from recognition.models import Assignment, Resident, Stay

LONGEST = timedelta(seconds=30)
APART = timedelta(seconds=2)
MOST_BATCHES = 2000
MOST_CLIPS = 12

Clip = tuple[datetime, datetime]


@require_GET
def page(request: Request, sensor_id: int) -> HttpResponse:
    sensor = find(request, Sensor.objects.all(), sensor_id, Right.VIEW_DEVICES)
    signal = SIGNALS[sensor.signal]
    clips = [] if signal.columns or not sensor.room_id else _clips(sensor)
    present = _present(sensor, clips)
    if Right.VIEW_RESIDENTS not in rights_of(request.user):
        clips = [clip for clip in clips if not present[clip]]
    asked = request.GET.get("at")
    chosen = next(
        (clip for clip in clips if f"{clip[0].timestamp():.0f}" == asked),
        clips[0] if clips else None,
    )
    figures = {}
    if chosen:
        from pipeline.radar.pictures import clip_figures  # Plotly is slow to import.

        for resident in present[chosen]:
            audit.record_view("Viewed radar pictures", resident, by=request.user)
        samples = samples_between(usable_batches(sensor.pk), *chosen)
        figures = {
            gettext(title): _translated(json.loads(figure.to_json()))
            for title, figure in clip_figures(signal, samples).items()
        }
    context = {
        "sensor": sensor,
        "clips": [(start, f"{start.timestamp():.0f}") for start, _ in clips],
        "chosen": chosen,
        "figures": figures,
        "withheld": len(present) - len(clips),
    }
    return render(request, "devices/clips.html", context)


def _translated(figure: dict[str, Any]) -> dict[str, Any]:
    for axis in ("xaxis", "yaxis"):
        title = figure["layout"][axis]["title"]
        title["text"] = gettext(title["text"])
    return figure


def _present(sensor: Sensor, clips: list[Clip]) -> dict[Clip, set[Resident]]:
    """Return whom each clip may show: those who were staying in the room, or had the sensor."""
    stays = Stay.objects.filter(room=sensor.room_id).select_related("resident")
    spans: list[Stay | Assignment] = [*stays, *sensor.assignments.select_related("resident")]
    return {
        (start, end): {
            span.resident
            for span in spans
            if span.started_at <= end and start <= (span.ended_at or start)
        }
        for start, end in clips
    }


def _clips(sensor: Sensor) -> list[Clip]:
    """Return the latest unbroken stretches of raw frames, newest first."""
    clips: list[Clip] = []
    newest_first = usable_batches(sensor.pk).order_by("-last_at")
    if sensor.fixed_at:
        # Before that it may have been in any room, of any ward.
        newest_first = newest_first.filter(first_at__gte=sensor.fixed_at)
    for start, end in newest_first.values_list("first_at", "last_at")[:MOST_BATCHES]:
        if clips and clips[-1][0] - end <= APART and clips[-1][1] - start <= LONGEST + APART:
            clips[-1] = (start, clips[-1][1])
        else:
            clips.append((max(start, end - LONGEST), end))
    return clips[:MOST_CLIPS]
