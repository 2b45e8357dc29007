"""Enrol, change, swap, service and commission devices."""

from typing import Any, cast

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.views.decorators.http import require_http_methods, require_POST

from devices.models import (
    DEVICE_TYPES,
    Commissioning,
    Device,
    Gateway,
    Listener,
    Maintenance,
    Room,
    Sensor,
    Ward,
    key_of,
)
from harweb.access.rights import Right
from harweb.core import words
from harweb.dashboard.connecting_forms import HOURS
from harweb.dashboard.forms import clock_input, form_page, refusals_as_messages, refusals_on
from harweb.dashboard.scope import Request, find, find_ward
from harweb.dashboard.views import phones
from harweb.dashboard.views.devices import find_device, url_of
from harweb.faults import actions
from harweb.faults.states import heard
from harweb.forms.stale import editing
from harweb.inventory import drills, enrolment
from pipeline.signals import IMU, STATE

form_view = require_http_methods(["GET", "POST"])
MANAGE = Right.MANAGE_DEVICES
ROOM_SENSORS_OWN = ("kind", "place", *HOURS)
USUAL_PORTS = {Listener.Protocol.MQTT.value: 1883, Listener.Protocol.ESPHOME.value: 6053}
LEADS = {
    "listener": "harweb connects to it within seconds, and again whenever the connection drops.",
    "circuit": "What one breaker or smart plug feeds. Then name it on each of its gateways.",
    "gateway": "A reader or hub that sends its sensors' readings.",
    "sensor": "A nurse gives a worn sensor to a resident. Others watch whoever is in their room.",
}
KEYLESS = {
    Listener.Protocol.MQTT: "This gateway sends over MQTT, where no key is checked, so its "
    "readings go on arriving. To shut it out, change its password at the broker.",
    Listener.Protocol.LLRP: "harweb connects to this reader itself, with no key, so its readings "
    "go on arriving. To stop them, turn off its listener.",
}


class DeviceForm(forms.ModelForm[Any]):
    def __init__(self, data: Any, ward: Ward, instance: Device) -> None:
        super().__init__(data, instance=instance)
        for field in self.fields.values():
            if isinstance(field, forms.ModelChoiceField):
                choices: Any = field.queryset
                field.queryset = choices.in_wards([ward])
                field.empty_label = "Choose one" if field.required else "None"
            elif isinstance(field, forms.ChoiceField):
                field.choices = [("", "Choose one"), *list(field.widget.choices)[1:]]
        if instance.pk and "signal" in self.fields:
            self.fields["signal"].disabled = True
        if isinstance(instance, Sensor):
            self._fit_to(instance)
        if getattr(instance, "bridge", ""):
            del self.fields["listener"]
        if "password" in self.fields:
            # What was typed survives an error elsewhere on the form. What is stored is not shown.
            self.initial["password"], attrs = "", {"autocomplete": "new-password"}
            self.fields["password"].widget = forms.PasswordInput(attrs, render_value=True)

    def _fit_to(self, sensor: Sensor) -> None:
        """What may yet come to apply is left in, and hidden by static/css/devices.css."""
        for name in HOURS:
            self.fields[name].widget = clock_input()
        gone = ROOM_SENSORS_OWN if sensor.pk and sensor.streams else ()
        for name in ("serial", "gateway") if hasattr(sensor, "source") else gone:
            del self.fields[name]
        if sensor.pk and not sensor.worn_at:
            del self.fields["placement"]

    def clean(self) -> dict[str, Any]:
        given = super().clean() or {}
        if given.get("signal", STATE.name) != STATE.name:
            # They were hidden, so nobody could see an error on them.
            given |= {n: None if n in HOURS else "" for n in ROOM_SENSORS_OWN if n in self.fields}
        if given.get("signal", IMU.name) != IMU.name and "placement" in self.fields:
            given["placement"] = ""
        return given

    def clean_password(self) -> str:
        """An empty box keeps the stored password, which is never shown."""
        given = self.cleaned_data
        is_used = given.get("username") or given.get("protocol") == Listener.Protocol.ESPHOME
        kept = self.instance.password if is_used else ""
        return str(self.cleaned_data["password"] or kept)


def _posted(request: Request) -> Any:
    return request.POST if request.method == "POST" else None


def _keyless(gateway: Any) -> str:
    return KEYLESS.get(gateway.listener.protocol, "") if gateway.listener else ""


def _show_key(request: Request, gateway: Device, key: str) -> HttpResponse:
    if phone := getattr(gateway, "phone", None):
        return phones.show_address(request, phone, key)
    address = request.build_absolute_uri(reverse("api:ingest"))
    context = {
        "title": f"The key of {gateway}",
        "lead": "Copy it now: it is not shown again.",
        "secret": key,
        "note": f"{_keyless(gateway)} Over HTTP, send the key as a bearer token to {address}",
        "back": url_of(gateway),
    }
    return render(request, "access/secret.html", context)


def _edit(request: Request, device: Device, title: str, then: str = "") -> HttpResponse:
    name = key_of(device)[0]
    form_type: Any = forms.modelform_factory(type(device), DeviceForm, enrolment.SETTINGS[name])
    form = editing(form_type(_posted(request), request.ward, device))
    if form.is_valid():
        with refusals_on(form):
            given = bool(request.POST.get("password"))
            key = enrolment.save_device(device, given, by=request.user, now=timezone.now())
            request.subject = device
            return _show_key(request, device, key) if key else redirect(then or url_of(device))
    return form_page(request, form, title, LEADS[name], "Save")


@form_view
def add(request: Request, ward_id: int, name: str) -> HttpResponse:
    ward = find_ward(request, ward_id, MANAGE)
    device = Sensor() if name == "sensor" else DEVICE_TYPES[name](ward=ward)
    if isinstance(device, Listener) and (protocol := request.GET.get("protocol")) in USUAL_PORTS:
        device.protocol, device.port = protocol, USUAL_PORTS[protocol]
        title = f"Add an {device.get_protocol_display()}"
        return _edit(request, device, title, then=reverse("find_devices", args=[ward.pk]))
    return _edit(request, device, f"Add a {name}")


@form_view
def edit(request: Request, **ids: int) -> HttpResponse:
    device = find_device(request, ids, MANAGE)
    return _edit(request, device, f"Settings of {device}")


@form_view
def rotate_key(request: Request, gateway_id: int) -> HttpResponse:
    gateway = find(request, Gateway.objects.all(), gateway_id, MANAGE)
    if (form := forms.Form(_posted(request))).is_valid():
        key = enrolment.rotate_key(gateway, by=request.user, now=timezone.now())
        return _show_key(request, gateway, key)
    if hasattr(gateway, "phone"):
        lead = "The old address stops working at once. Put the new one into Sensor Logger."
        return form_page(request, form, f"Give {gateway} a new address?", lead, "New address")
    effect = _keyless(gateway) or "So nothing gets through until the gateway has the new one."
    lead = f"The old key stops working at once. {effect}"
    return form_page(request, form, f"Replace the key of {gateway}?", lead, "Replace the key")


class SpareField(forms.ModelChoiceField[Sensor]):
    def label_from_instance(self, spare: Sensor) -> str:
        if not (seen_at := heard(spare)[0]):
            return f"{spare.serial}, never heard"
        return f"{spare.serial}, heard {words.since(seen_at, timezone.now())} ago"


class SwapForm(forms.Form):
    serial = forms.CharField(label="Serial of the new one", max_length=64)

    def __init__(self, data: Any, device: Device) -> None:
        super().__init__(data)
        if not isinstance(device, Sensor):
            return
        serial = self.fields["serial"]
        serial.help_text = "It is added as a new sensor. Type it exactly as the gateway sends it."
        spares = enrolment.spares_for(device).select_related("track").defer("track__state")
        if spares or (data and data.get("spare")):
            serial.label, serial.required = "Or the serial of a new one", False
            spare = SpareField(spares, label="A spare", required=False, empty_label="Choose one")
            self.fields = {"spare": spare, "serial": serial}

    def clean(self) -> dict[str, Any]:
        spare, serial = self.cleaned_data.get("spare"), self.cleaned_data.get("serial")
        if not self.errors and bool(spare) == bool(serial):
            raise forms.ValidationError("Choose a spare or type a serial, but not both.")
        return {"serial": spare.serial if spare else serial}


@form_view
def swap(request: Request, **ids: int) -> HttpResponse:
    device = find_device(request, ids, MANAGE)
    if (form := SwapForm(_posted(request), device)).is_valid():
        serial, now = form.cleaned_data["serial"], timezone.now()
        if isinstance(device, Gateway):
            key = enrolment.swap_gateway(device, serial, by=request.user, now=now)
            return _show_key(request, device, key)
        with refusals_on(form):
            assert isinstance(device, Sensor)
            return redirect(url_of(enrolment.swap_sensor(device, serial, by=request.user, now=now)))
    lead = "The new one takes its place from now on. The history of both is kept."
    return form_page(request, form, f"Swap {device}", lead, "Swap")


@form_view
def retire(request: Request, sensor_id: int) -> HttpResponse:
    sensor = find(request, Sensor.objects.all(), sensor_id, MANAGE)
    if (form := forms.Form(_posted(request))).is_valid():
        with refusals_on(form):
            enrolment.retire_sensor(sensor, by=request.user, now=timezone.now())
            return redirect(url_of(sensor))
    lead = (
        "It no longer raises alerts or faults, and is not offered to nurses. Its history is kept, "
        "and you can put it back."
    )
    return form_page(request, form, f"Take {sensor} out of use?", lead, "Take out of use")


@form_view
def restore(request: Request, sensor_id: int) -> HttpResponse:
    sensor = find(request, Sensor.objects.all(), sensor_id, MANAGE)
    if (form := forms.Form(_posted(request))).is_valid():
        with refusals_on(form):
            enrolment.restore_sensor(sensor, by=request.user, now=timezone.now())
            return redirect(url_of(sensor))
    lead = f"It watches {sensor.room} again." if sensor.room else "It becomes a spare."
    return form_page(request, form, f"Put {sensor} back in use?", lead, "Put back in use")


class MaintenanceForm(forms.Form):
    minutes = forms.IntegerField(
        min_value=1, max_value=actions.MOST_MAINTENANCE_MINUTES, initial=30
    )
    note = forms.CharField(label="What nurses will read", max_length=100, required=False)


@form_view
def maintain(request: Request, **ids: int) -> HttpResponse:
    device, form = find_device(request, ids, MANAGE), MaintenanceForm(_posted(request))
    if form.is_valid():
        actions.start_maintenance(device, **form.cleaned_data, by=request.user, now=timezone.now())
        return redirect(url_of(device))
    lead = (
        "Its faults, and those of the devices behind it, raise no alert until the time is up. "
        "The board says so. Falls and bed exits still raise theirs, and a resident who is left "
        "without a working sensor still raises “Not monitored” when their care plan says."
    )
    return form_page(request, form, f"Maintenance of {device}", lead, "Start")


@require_POST
def end_maintenance(request: Request, maintenance_id: int) -> HttpResponse:
    maintenance = find(request, Maintenance.objects.all(), maintenance_id, MANAGE)
    actions.end_maintenance(maintenance, by=request.user, now=timezone.now())
    return redirect(url_of(maintenance.device))


class DrillForm(forms.Form):
    sensor = forms.ModelChoiceField[Sensor](None, empty_label=None)

    def __init__(self, data: Any, room: Room) -> None:
        super().__init__(data)
        self.sensors, field = drills.sensors_for(room), cast(Any, self.fields["sensor"])
        # A room's sensors are drilled together, so the first stands for them all.
        fitted = [one.pk for one in self.sensors if one.room_id and not one.streams]
        field.queryset = self.sensors.exclude(pk__in=fitted[1:])
        field.label_from_instance = lambda one: "The room sensors" if one.pk in fitted else str(one)


@form_view
def start_drill(request: Request, room_id: int) -> HttpResponse:
    room = find(request, Room.objects.all(), room_id, MANAGE)
    form = DrillForm(_posted(request), room)
    if form.is_valid():
        with refusals_on(form):
            sensor, now = form.cleaned_data["sensor"], timezone.now()
            return redirect("drill", drills.start(sensor, room, by=request.user, now=now).pk)
    lead = (
        "Tell the nurses first. For up to 20 minutes, alerts from what you choose are marked as "
        "a drill. They still sound."
        if form.sensors
        else "This room has no sensor, and the ward has no spare. Add one first."
    )
    return form_page(request, form, f"Commission {room}", lead, "Start the drill")


@form_view
def drill(request: Request, commissioning_id: int) -> HttpResponse:
    right = MANAGE if request.method == "POST" else Right.VIEW_DEVICES
    own, now = find(request, Commissioning.objects.all(), commissioning_id, right), timezone.now()
    if request.method == "POST":
        with refusals_as_messages(request):
            if (spot := request.POST.get("spot")) in (*own.SPOTS, own.FALL):
                drills.check(own.pk, spot, by=request.user, now=now)
            elif "finish" in request.POST:
                drills.finish(own, by=request.user, now=now)
        return redirect("drill", own.pk)
    names = {"bed": gettext("Bed"), "chair": gettext("Chair"), "door": gettext("Door")}
    spots = [(spot, names[spot], own.results.get(spot)) for spot in own.SPOTS]
    context = {"drill": own, "spots": spots, "going_on": own.ends_at > now}
    context |= {
        "drilled": gettext("Room sensors") if len(own.sensor_ids) > 1 else own.sensor,
        "tests_falls": drills.tests_falls(own),
        "awaits_fall": drills.awaits_fall(own.sensor),
    }
    return render(request, "devices/drill.html", context)
