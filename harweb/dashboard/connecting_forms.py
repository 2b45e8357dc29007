"""The form with which a technician places a device."""

from typing import Any, cast

from django import forms

from devices.models import Sensor, Ward
from harweb.dashboard.device_names import place_in, room_in
from harweb.dashboard.forms import RoomField, clock_input
from harweb.inventory.connecting import PLACING
from pipeline.signals import STATE

HOURS = ("alerts_from", "alerts_until")


class PlaceForm(forms.ModelForm[Sensor]):
    room = RoomField(
        None, required=False, help_text="None for a worn button, or the ward's own exit door."
    )
    instead_of = forms.ModelChoiceField[Sensor](
        None, label="It replaces", required=False, empty_label="Nothing"
    )

    class Meta:
        model = Sensor
        fields = PLACING
        widgets = {name: clock_input() for name in HOURS}
        help_texts = {"kind": "", "place": "Where it is, or where a worn button mostly is."}

    def __init__(self, data: Any, ward: Ward, kind: str = "", device: str = "") -> None:
        initial = {
            "kind": kind,
            "place": place_in(device),
            "room": room_in(device, ward.rooms.all()),
        }
        super().__init__(data, instance=Sensor(signal=STATE.name), initial=initial)
        for name in ("kind", "place"):
            field = cast(forms.ChoiceField, self.fields[name])
            field.required = True
            field.choices = [("", "Choose one"), *list(field.widget.choices)[1:]]
        room = cast(RoomField, self.fields["room"])
        room.offer([ward])
        room.widget.choices = [("", "None"), *list(room.widget.choices)[1:]]
        placed = Sensor.objects.in_wards([ward]).filter(signal=STATE.name, retired_at=None)
        if placed.exists():
            old = cast(Any, self.fields["instead_of"])
            old.queryset = placed.select_related("room").order_by("room__name", "kind")
            old.label_from_instance = lambda sensor: f"{sensor.room or 'No room'}: {sensor}"
        else:
            del self.fields["instead_of"]
