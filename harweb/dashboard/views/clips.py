"""What a radar saw, as pictures of the clips that it has uploaded."""

import json
from datetime import datetime, timedelta

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from devices.models import Sensor
from devices.readings import samples_between, usable_batches
from harweb.access.rights import Right
from harweb.dashboard.scope import Request, find
from pipeline.signals import SIGNALS

LONGEST = timedelta(seconds=30)
APART = timedelta(seconds=2)
MOST_BATCHES = 2000
MOST_CLIPS = 12


@require_GET
def page(request: Request, sensor_id: int) -> HttpResponse:
    sensor = find(request, Sensor.objects.all(), sensor_id, Right.VIEW_DEVICES)
    signal = SIGNALS[sensor.signal]
    clips = [] if signal.columns else _clips(sensor)
    asked = request.GET.get("at")
    chosen = next(
        (clip for clip in clips if f"{clip[0].timestamp():.0f}" == asked),
        clips[0] if clips else None,
    )
    figures = {}
    if chosen:
        from pipeline.radar.pictures import clip_figures  # Plotly is slow to import.

        samples = samples_between(usable_batches(sensor.pk), *chosen)
        figures = {
            title: json.loads(f.to_json()) for title, f in clip_figures(signal, samples).items()
        }
    context = {
        "sensor": sensor,
        "clips": [(start, f"{start.timestamp():.0f}") for start, _ in clips],
        "chosen": chosen,
        "figures": figures,
    }
    return render(request, "devices/clips.html", context)


def _clips(sensor: Sensor) -> list[tuple[datetime, datetime]]:
    """Return the latest unbroken stretches of raw frames, newest first."""
    clips: list[tuple[datetime, datetime]] = []
    newest_first = usable_batches(sensor.pk).order_by("-last_at")
    for start, end in newest_first.values_list("first_at", "last_at")[:MOST_BATCHES]:
        if clips and clips[-1][0] - end <= APART and clips[-1][1] - start <= LONGEST + APART:
            clips[-1] = (start, clips[-1][1])
        else:
            clips.append((max(start, end - LONGEST), end))
    return clips[:MOST_CLIPS]
