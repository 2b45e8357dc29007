"""The first run: from an empty installation to a drill alert on a phone."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django import forms
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods

from devices.models import Listener, Room, Sensor, Source, Ward
from harweb.access import wards
from harweb.access.rights import Right, rights_of
from harweb.accounts.models import User
from harweb.core import words
from harweb.dashboard.forms import form_page
from harweb.dashboard.scope import Request, find_ward
from harweb.monitoring import heartbeat
from pipeline.live.runner import ACTIVITY
from pipeline.signals import IMU, STATE
from recognition.models import Assignment, Correction, Deployment, ModelVersion, Stay, Track

MOST_ROOMS = 500
NEED_NO_TEACHING = {STATE.name, IMU.name}
FINDING = (Listener.Protocol.MQTT, Listener.Protocol.ESPHOME)
UNTESTED = Q(tested_at=None, sensor__retired_at=None)


class WardForm(forms.ModelForm[Ward]):
    rooms = forms.CharField(
        max_length=10_000,
        help_text="Names or numbers with commas between, such as: 1-12, 14a, Lounge",
    )

    class Meta:
        model = Ward
        fields = ["name"]

    def clean_rooms(self) -> list[str]:
        names: list[str] = []
        for part in filter(None, map(str.strip, re.split("[,;]", self.cleaned_data["rooms"]))):
            span = re.fullmatch(r"([0-9]{1,4})\s*[-\N{EN DASH}]\s*([0-9]{1,4})", part)
            is_range = span and int(span[1]) < int(span[2])
            names += (
                map(str, range(int(span[1]), int(span[2]) + 1)) if span and is_range else [part]
            )
            if len(names) > MOST_ROOMS or len(part) > 50:
                raise forms.ValidationError(f"Give at most {MOST_ROOMS} rooms, of 50 letters each.")
        if not names:
            raise forms.ValidationError("Name at least one room.")
        return list(dict.fromkeys(names))


class Step(NamedTuple):
    title: str
    text: str
    done: bool
    button: str = ""
    url: str = ""
    others: tuple[tuple[str, str], ...] = ()
    """What else can be added at this step, and where."""


@require_http_methods(["GET", "POST"])
def new_ward(request: Request) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied
    form = WardForm(request.POST or None)
    if form.is_valid():
        ward = wards.add_ward(**form.cleaned_data, by=request.user, now=timezone.now())
        return redirect("start", ward.pk)
    lead = "The next page leads you from here to the first alert."
    return form_page(request, form, "Add a ward", lead, "Add the ward")


@require_GET
def page(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    steps = list(_steps(ward, request.user, timezone.now()))
    current = next((step for step in steps if not step.done), None)
    return render(request, "dashboard/start.html", {"steps": steps, "current": current})


def _link(name: str, thing: Ward | Room | None) -> str:
    return reverse(name, args=[thing.pk]) if thing else ""


def _steps(ward: Ward, user: User, now: datetime) -> Iterator[Step]:
    stay = Stay.objects.in_wards([ward]).filter(ended_at=None).first()
    room, rooms = stay.room if stay else None, ward.rooms.count()
    yield Step("Ward and rooms", f"{ward} has {rooms} of them.", bool(rooms))
    signals = set(Sensor.objects.in_wards([ward]).values_list("signal", flat=True))
    yield from _connecting(ward, bool(signals))
    has_sensor = Assignment.objects.in_wards([ward]).filter(ended_at=None).exists()
    assign = (
        ("Assign", reverse("stay", args=[stay.resident_id]))
        if stay
        else ("Admit", _link("admit", ward))
    )
    yield Step(
        "Resident",
        "Admit someone. A room's sensors become theirs, and a worn one is given to them.",
        has_sensor,
        *assign,
    )
    yield _first_reading(ward, now)
    if signals - NEED_NO_TEACHING:
        yield from _teaching(ward, room)
    chained = ward.contacts.exists()
    yield Step(
        "Escalation",
        "Who hears of an alert that nobody claims." + " This ward has no contact." * (not chained),
        chained,
        "Add",
        _link("add_contact", ward),
    )
    answered = ward.alerts.filter(drill=True, claimed_at__isnull=False).exists()
    act = "get up with the sensor"
    if not signals or STATE.name in signals:
        act = "choose the call button or the bed sensor, set it off"
    text = f"Open the board on a phone, start a drill, {act}, and claim the alert."
    yield Step("Drill", text, answered, "Start", _link("start_drill", room))
    yield _heartbeat(user)


def _connecting(ward: Ward, has_sensors: bool) -> Iterator[Step]:
    """Sensors that can be bought ready-made come first. The others are a link away."""
    add_listener, find = _link("add_listener", ward), _link("find_devices", ward)
    can_find = ward.listeners.filter(protocol__in=FINDING).exists()
    has_gateway = ward.gateways.exists()
    yield Step(
        "Connect",
        "Add the MQTT broker that your bed mats, motion sensors and call buttons send to.",
        can_find or has_gateway,
        "Add a broker",
        f"{add_listener}?protocol=mqtt",
        (
            ("an ESPHome device", f"{add_listener}?protocol=esphome"),
            ("a phone to try it with", _link("add_phone", ward)),
            ("a reader or hub", _link("add_gateway", ward)),
        ),
    )
    add_sensor = _link("add_sensor", ward)
    if has_gateway and not can_find:
        text = "A tag, a wearable, a radar or a room sensor, by its serial."
        yield Step("Sensors", text, has_sensors, "Add", add_sensor)
        return
    text = "Pick each device that is found, say where it is, and set it off to test it."
    if untested := Source.objects.in_wards([ward]).filter(UNTESTED).count():
        text += f" Still to test: {untested}."
    others = (("a sensor by its serial", add_sensor),) * has_gateway
    yield Step("Sensors", text, has_sensors and not untested, "Find devices", find, others)


def _teaching(ward: Ward, room: Room | None) -> Iterator[Step]:
    taught = (
        Correction.objects.in_wards([ward]).exists()
        or ModelVersion.objects.in_wards([ward]).exists()
    )
    yield Step(
        "Teach the room",
        "Ten minutes with a phone, so that exits can be told apart.",
        taught,
        "Teach",
        _link("teach_room", room),
    )
    promoted = Deployment.objects.in_wards([ward]).filter(slot=ACTIVITY, ended_at=None).exists()
    yield Step(
        "Promote the model",
        "Look at its scores, and put it to work.",
        promoted,
        "Models",
        _link("models", ward),
    )


def _heartbeat(user: User) -> Step:
    shortfall = heartbeat.shortfall()
    text = shortfall or "Another service tells you if the server goes down."
    if Right.ADMINISTER in rights_of(user):
        return Step("Heartbeat", text, not shortfall, "Set", reverse("heartbeat"))
    return Step("Heartbeat", text + " Ask an administrator." * bool(shortfall), not shortfall)


def _first_reading(ward: Ward, now: datetime) -> Step:
    heard = Track.objects.filter(sensor__gateway__ward=ward, seen_at__isnull=False)
    text = "Set off a sensor. Waiting…"
    if ward.gateways.filter(listener=None, phone=None).exists():
        text = "Point the gateway at /api/v1/ingest/ on this server. Waiting…"
    if track := heard.order_by("-seen_at").first():
        text = f"{track.sensor} was heard {words.since(track.seen_at or now, now)} ago."
    elif gateway := ward.gateways.exclude(refusal="").first():
        text = f"{gateway} is sending, but was refused: {gateway.refusal}"
    return Step("First reading", text, track is not None)
