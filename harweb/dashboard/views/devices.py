"""The technician's view: faults, the supply tree and each device. It names no resident."""

from collections import defaultdict
from datetime import datetime
from typing import Any, cast

from django import forms
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_http_methods

from devices.models import (
    DEVICE_TYPES,
    Circuit,
    Commissioning,
    Device,
    Fault,
    Gateway,
    Listener,
    LogEntry,
    Maintenance,
    Sensor,
    Ward,
    about,
    key_of,
)
from harweb.access.rights import Right
from harweb.accounts.models import User
from harweb.alerts.states import WrongMoveError
from harweb.core import words
from harweb.dashboard import device_charts
from harweb.dashboard.scope import Request, find, find_ward
from harweb.faults import actions, evidence
from harweb.faults.outages import Outages, Uncovered
from harweb.faults.states import FAULTS, States, ranked
from harweb.forms.stale import editing
from harweb.inventory import drills
from harweb.monitoring import health
from recognition.models import Stay

MOST_ROWS = 50


def url_of(device: Device, verb: str = "") -> str:
    name, pk = key_of(device)
    return reverse(f"{verb}_{name}".lstrip("_"), args=[pk])


def find_device(request: Request, ids: dict[str, int], right: Right) -> Device:
    """``ids`` is the route's one parameter, such as ``gateway_id``."""
    [(name, pk)] = ids.items()
    device: Device = find(request, DEVICE_TYPES[name.removesuffix("_id")].objects.all(), pk, right)
    return device


def _node(device: Device, states: States) -> dict[str, Any]:
    status = states.of(device)
    ago = status.seen_at and words.since(status.seen_at, states.now)
    return {"device": device, "url": url_of(device), "status": status, "ago": ago}


def _sensors(ward: Ward) -> list[Any]:
    worn_in = Stay.objects.filter(
        ended_at=None,
        resident__assignments__sensor=OuterRef("pk"),
        resident__assignments__ended_at=None,
    )
    found = Sensor.objects.in_wards([ward]).select_related("gateway", "track", "room")
    return list(found.defer("track__state").annotate(worn_in=Subquery(worn_in.values("room")[:1])))


def _tree(ward: Ward, states: States) -> dict[str, Any]:
    rooms = ward.rooms.in_bulk()
    sensors: dict[int, list[dict[str, Any]]] = defaultdict(list)
    retired: list[dict[str, Any]] = []
    gateways = defaultdict(list)
    for sensor in _sensors(ward):
        node = _node(sensor, states) | {"room": sensor.room or rooms.get(sensor.worn_in)}
        (retired if sensor.retired_at else sensors[sensor.gateway_id]).append(node)
    for gateway in ward.gateways.all():
        own = sorted(sensors[gateway.pk], key=lambda n: words.naturally(str(n["room"] or "~")))
        gateways[gateway.circuit_id].append(_node(gateway, states) | {"below": own})
    return {
        "circuits": [_node(c, states) | {"below": gateways[c.pk]} for c in ward.circuits.all()],
        "unmetered": gateways[None],
        "listeners": [_node(listener, states) for listener in ward.listeners.all()],
        "retired": retired,
    }


def _fault_rows(
    faults: list[Fault], uncovered: dict[int, list[Uncovered]], now: datetime
) -> list[dict[str, Any]]:
    residents = [one.resident_id for own in uncovered.values() for one in own]
    stays = Stay.objects.filter(resident__in=residents, ended_at=None).select_related("room")
    room_of = {stay.resident_id: str(stay.room) for stay in stays}
    return [
        {
            "fault": fault,
            "url": url_of(fault.device),
            "uncovered": len(own := uncovered[fault.pk]),
            "rooms": sorted({room_of.get(u.resident_id, "") for u in own}, key=words.naturally),
            "when": words.clock(fault.started_at, now),
            "lasted": words.since(fault.started_at, fault.ended_at or now),
        }
        for fault in faults
    ]


@require_GET
def page(request: Request, ward_id: int) -> HttpResponse:
    ward, now = find_ward(request, ward_id, Right.VIEW_DEVICES), timezone.now()
    states = States([ward], now=now)
    uncovered = states.outages.uncovered(now=now)
    over = FAULTS.filter(ward=ward, closed_at=None).exclude(ended_at=None)[:MOST_ROWS]
    drills = Commissioning.objects.in_wards([ward]).select_related("room", "sensor")
    latest = {drill.room_id: drill for drill in reversed(drills[: 20 * MOST_ROWS])}
    rooms = sorted(ward.rooms.all(), key=lambda room: words.naturally(room.name))
    context = _tree(ward, states) | {
        "faults": _fault_rows(ranked([*states.faults.values(), *over], uncovered), uncovered, now),
        "drills": [(room, latest.get(room.pk)) for room in rooms],
        "stopped": not health.up_since(now=now),
        "now": now,
    }
    return render(request, "devices/ward.html", context)


def _facts(device: Device) -> list[tuple[str, object]]:
    facts: list[tuple[str, object]]
    if isinstance(device, Listener):
        facts = [(_("Protocol"), device.get_protocol_display())]
        facts += [
            (
                _("Address"),
                _("%(host)s, port %(port)s") % {"host": device.host, "port": device.port},
            )
        ]
        facts += [(_("Heard"), "; ".join(device.offers))]
        facts += [(what[0].upper() + what[1:], f"{n:,}") for what, n in device.counts.items()]
    elif isinstance(device, Circuit):
        facts = [(_("Rated"), f"{device.nominal_volts:g} V, {device.rated_amps:g} A")]
        facts += [
            (_("Meter"), " ".join([device.get_meter_display(), device.address, device.channels]))
        ]
        facts += [(_("Listener"), device.listener), (_("Id in the API"), device.pk)]
    elif isinstance(device, Gateway):
        by_mqtt = device.listener and device.listener.protocol == Listener.Protocol.MQTT
        facts = [(_("Circuit"), device.circuit), (_("Listener"), device.listener)]
        facts += [
            (_("Topic"), device.status_topic if device.bridge else by_mqtt and device.ingest_topic)
        ]
        refused = device.refused_at and f"{timezone.localtime(device.refused_at):%d %b %H:%M}"
        facts += [(_("Last refusal"), refused and f"{refused}: {device.refusal}")]
    else:
        battery = device.notices.exclude(battery_percent=None).first()
        facts = [(_("Gateway"), device.gateway), (_("Fixed in"), device.room)]
        facts += [(_("Place"), device.get_place_display())]
        facts += [(_("Where it is worn"), device.get_placement_display())]
        if source := getattr(device, "source", None):
            tested = source.tested_at and f"{timezone.localtime(source.tested_at):%d %b %Y}"
            facts += [(_("Its own name"), source.name)]
            facts += [(_("Topic"), source.topic or _("Its bridge no longer lists it"))]
            facts += [(_("Test passed"), tested or _("Not yet"))]
        facts += [(_("Battery"), battery and f"{battery.battery_percent:.0f}%")]
        facts += [(_("Simulated"), device.simulated and _("Yes"))]
    return [(name, value) for name, value in facts if value]


@require_GET
def device_page(request: Request, **ids: int) -> HttpResponse:
    device, now = find_device(request, ids, Right.VIEW_DEVICES), timezone.now()
    faults = list(FAULTS.filter(**about(device))[:MOST_ROWS])
    type_name = {
        Listener: _("Listener"),
        Circuit: _("Circuit"),
        Gateway: _("Gateway"),
        Sensor: _("Sensor"),
    }[type(device)]
    context = _node(device, States([request.ward], now=now)) | {
        "type": key_of(device)[0],
        "type_name": type_name,
        "edit_url": url_of(device, "edit"),
        "maintain_url": url_of(device, "maintain"),
        "facts": _facts(device),
        "awaits_fall": isinstance(device, Sensor) and drills.awaits_fall(device),
        "own_maintenance": Maintenance.objects.filter(**about(device), ends_at__gt=now).first(),
        "charts": device_charts.figures(evidence.around(device, None, now=now), faults),
        "faults": _fault_rows(faults, defaultdict(list), now),
        "log": LogEntry.objects.filter(**about(device)).select_related("by")[:MOST_ROWS],
    }
    return render(request, "devices/device.html", context)


class FaultForm(forms.Form):
    assigned_to = forms.ModelChoiceField[User](None, required=False, empty_label="Nobody")
    note = forms.CharField(
        required=False,
        max_length=2000,
        widget=forms.Textarea({"rows": 2}),
        help_text="Name rooms, never residents.",
    )

    def __init__(self, data: Any, fault: Fault, by: User) -> None:
        super().__init__(data, initial={"assigned_to": fault.assigned_to_id})
        cast(Any, self.fields["assigned_to"]).queryset = actions.assignable(fault, by)


@require_http_methods(["GET", "POST"])
def fault_page(request: Request, fault_id: int) -> HttpResponse:
    right = Right.MANAGE_DEVICES if request.method == "POST" else Right.VIEW_DEVICES
    fault, now = find(request, FAULTS.all(), fault_id, right), timezone.now()
    form = editing(FaultForm(request.POST or None, fault, request.user))
    if form.is_valid():
        to, note = form.cleaned_data["assigned_to"], form.cleaned_data["note"]
        try:
            if "close" in request.POST:
                actions.close_fault(fault, note, by=request.user, now=now)
            elif note:
                actions.note_fault(fault, note, by=request.user, now=now)
            if to != fault.assigned_to:
                actions.assign_fault(fault, to, by=request.user, now=now)
            return redirect("fault", fault.pk)
        except WrongMoveError as error:
            form.add_error(None, str(error))
    uncovered = Outages.current().uncovered(now=now)
    context = _fault_rows([fault], uncovered, now)[0] | {
        "form": form,
        "charts": device_charts.figures(evidence.around(fault.device, fault, now=now), [fault]),
        "log": fault.log.select_related("by")[:MOST_ROWS],
    }
    return render(request, "devices/fault.html", context)
