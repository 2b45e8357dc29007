"""Find a room sensor, place it and test it, with no code."""

from datetime import datetime
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_GET

from devices.models import Discovery, Listener, Sensor, Source
from harweb.dashboard.connecting_forms import PlaceForm
from harweb.dashboard.forms import form_page, refusals_as_messages, refusals_on
from harweb.dashboard.scope import Request, find, find_ward
from harweb.dashboard.views.device_admin import MANAGE, form_view
from harweb.faults.states import States
from harweb.forms.stale import editing
from harweb.inventory import connecting
from harweb.inventory.mapping_forms import MappingForm, ValuesForm, WatchForm
from pipeline.makes.finding import Offer

MOST_SHOWN = 100
FINDING = (Listener.Protocol.MQTT, Listener.Protocol.ESPHOME)
# What on and off are called, and how to bring them about.
TESTS = {
    "bed": ("Occupied", "Empty", "Lie on the bed, get up, and then lie down again."),
    "chair": ("Occupied", "Empty", "Sit on the chair, get up, and then sit down again."),
    "motion": ("Moving", "Still", "Stay out of its sight until it is still. Then walk past it."),
    "presence": ("Someone there", "Nobody there", "Stay out until it sees nobody. Then go in."),
    "door": ("Open", "Closed", "Open the door, close it, and then open it again."),
    "contact": ("Open", "Closed", "Open it, close it, and then open it again."),
    "button": ("Pressed", "Released", "Press it, wait a few seconds, and press it again."),
    "fall": ("Fall", "No fall", "Walk in, then lie on the floor. Some wait five minutes."),
}


def _posted(request: Request, button: str = "") -> Any:
    sent = request.method == "POST" and request.POST.get("form", "") == button
    return request.POST if sent else None


@require_GET
def find_devices(request: Request, ward_id: int) -> HttpResponse:
    ward, now = find_ward(request, ward_id, MANAGE), timezone.now()
    listeners, states = ward.listeners.filter(protocol__in=FINDING), States([ward], now=now)
    placed = Source.objects.in_wards([ward]).filter(sensor__retired_at=None)
    wanted = request.GET.get("q", "").strip()
    found = connecting.unplaced(listeners, wanted)
    kinds = dict(Sensor.Kind.choices)
    context = {
        "listeners": [(listener, states.of(listener)) for listener in listeners],
        "found": [(*row, kinds.get(row[1].kind)) for row in found[:MOST_SHOWN]],
        "more": max(len(found) - MOST_SHOWN, 0),
        "wanted": wanted,
        "untested": placed.filter(tested_at=None).select_related("sensor__room")[:MOST_SHOWN],
    }
    return render(request, "devices/find.html", context)


def _place(
    request: Request, listener: Listener, offer: Offer, form: PlaceForm, origin: str
) -> HttpResponse | None:
    """Return the way to its test, unless it is refused."""
    with refusals_on(form):
        old, now = form.cleaned_data.get("instead_of"), timezone.now()
        request.subject = sensor = connecting.place(
            listener, offer, form.instance, origin=origin, instead_of=old, by=request.user, now=now
        )
        return redirect("test_sensor", sensor.pk)
    return None


@form_view
def place_device(request: Request, listener_id: int) -> HttpResponse:
    listener, key = (
        find(request, Listener.objects.all(), listener_id, MANAGE),
        request.GET.get("key"),
    )
    origin, offer = connecting.offered(listener, key or "") or ("", None)
    if not offer:
        messages.error(request, "That device is no longer listed.")
        return redirect("find_devices", listener.ward_id)
    form = PlaceForm(_posted(request), request.ward, offer.kind, offer.device)
    if form.is_valid() and (placed := _place(request, listener, offer, form, origin)):
        return placed
    lead = f"{offer.model or 'This device'} reports “{offer.what}”. {offer.note}"
    return form_page(request, form, f"Place {offer.device}", lead, "Place and test")


@form_view
def map_device(request: Request, listener_id: int) -> HttpResponse:
    brokers = Listener.objects.filter(protocol=Listener.Protocol.MQTT)
    listener, now = find(request, brokers, listener_id, MANAGE), timezone.now()
    asked = Discovery.objects.filter(listener=listener, watch_until__gt=now).defer("found").first()
    watch = WatchForm(_posted(request, "watch"))
    if watch.is_valid():
        connecting.watch(listener, watch.cleaned_data["watch"], by=request.user, now=now)
        return redirect("map_device", listener.pk)
    mapping, where = MappingForm(_posted(request)), PlaceForm(_posted(request), request.ward)
    if mapping.is_valid() and where.is_valid():
        offer = mapping.offer(where.instance.kind)
        if placed := _place(request, listener, offer, where, ""):
            return placed
    context = {
        "listener": listener,
        "watch": watch,
        "asked": asked,
        "heard": [m | {"at": datetime.fromisoformat(m["at"])} for m in asked.messages]
        if asked
        else [],
        "mapping": mapping,
        "where": where,
    }
    return render(request, "devices/map.html", context)


def _find_source(request: Request, source_id: int) -> Source:
    source = find(request, Source.objects.select_related("sensor__gateway"), source_id, MANAGE)
    request.subject = source.sensor
    return source


@form_view
def test_sensor(request: Request, source_id: int) -> HttpResponse:
    source, now = _find_source(request, source_id), timezone.now()
    sensor, mapping = source.sensor, source.mapping
    if request.method == "POST":
        with refusals_as_messages(request):
            if (verdict := request.POST.get("verdict")) == "right":
                connecting.pass_test(sensor, by=request.user, now=now)
                messages.success(request, f"{sensor} has passed its test.")
                return redirect("find_devices", request.ward.pk)
            if verdict == "reversed":
                connecting.reverse(sensor, request.POST.get("on", ""), by=request.user, now=now)
            else:
                connecting.start_test(sensor, by=request.user, now=now)
        return redirect("test_sensor", sensor.pk)
    on, off, how = TESTS[sensor.kind]
    heard = [
        {
            "at": datetime.fromisoformat(one["at"]),
            "value": one["value"],
            "word": {True: on, False: off, None: "Not understood"}[mapping.is_on(one["value"])],
        }
        for one in reversed(source.test_heard)
    ]
    context = {
        "source": source,
        "sensor": sensor,
        "mapping": mapping,
        "how": how,
        "heard": heard,
        "going_on": source.is_being_tested(now),
        "reacted": connecting.has_reacted(source),
        "bridge": States([request.ward], now=now).of(sensor.gateway),
    }
    return render(request, "devices/test.html", context)


@form_view
def sensor_values(request: Request, source_id: int) -> HttpResponse:
    source = _find_source(request, source_id)
    stored = {name: getattr(source.mapping, name) for name in ValuesForm.base_fields}
    form = editing(ValuesForm(_posted(request), initial=stored))
    if form.is_valid():
        with refusals_on(form):
            by, now = request.user, timezone.now()
            connecting.change_values(source.sensor, **form.cleaned_data, by=by, now=now)
            return redirect("test_sensor", source_id)
    lead = f"How its messages on {source.mapping.topic} are read."
    return form_page(request, form, f"Values of {source.sensor}", lead, "Save and test")
