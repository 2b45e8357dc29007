"""How a device's messages are read, as a technician says it on a page or through the API."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from pipeline.makes.finding import Bridge, Offer
from pipeline.makes.mapping import MOST_TEXT, MOST_TOPIC, Mapping, as_text, is_topic


def _check_topic(text: str) -> None:
    if not is_topic(text):
        raise ValidationError("Give one whole topic, without + or #.")
    if text.startswith("harweb/gateways/"):
        raise ValidationError("That topic is for a gateway's own batches.")


def _check_filter(text: str) -> None:
    *levels, last = text.split("/")
    named = ["x" if level == "+" else level for level in levels]
    if not is_topic("/".join([*named, "x" if last in ("+", "#") else last])):
        raise ValidationError("A + must be a whole level, and a # the whole last level.")


def _check_field(text: str) -> None:
    if {*"{}[]|"} & {*text} or "" in text.split("."):
        raise ValidationError("Give its name alone, with a dot between levels: payload.status")


def _field(label: str, help_text: str) -> forms.CharField:
    own: dict[str, Any] = {"max_length": MOST_TEXT, "required": False, "validators": [_check_field]}
    return forms.CharField(label=label, help_text=help_text, **own)


class ValuesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, tuple) else value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)

    def clean(self, value: Any) -> tuple[str, ...]:
        words = (as_text(word.strip().strip("\"'")) for word in super().clean(value).split(","))
        return tuple(filter(None, words))


class ValuesForm(forms.Form):
    field = _field(
        "Field", "Such as occupancy or payload.status. Empty if the whole message is the value."
    )
    on = ValuesField(
        label="Values that mean on",
        max_length=1000,
        help_text="Occupied, moving, open, pressed or fallen. Put commas between them.",
    )
    off = ValuesField(label="Values that mean off", max_length=1000, required=False)
    events = forms.BooleanField(
        label="Each message with an on value is a new press, movement or fall",
        required=False,
        help_text="Leave this off if the device repeats its state, so that only changes count.",
    )
    id_field = _field("Field that copies share", "If one event is sent several times, such as pid.")
    only_field = _field("Only if this field", "If other devices or messages share the topic.")
    only_value = forms.CharField(label="has this value", max_length=MOST_TEXT, required=False)
    battery_field = _field("Battery field", "If it gives its battery in percent.")

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if self.errors:
            return given
        if not given["on"]:
            self.add_error("on", "Give at least one value.")
        elif {*map(str.casefold, given["on"])} & {*map(str.casefold, given["off"])}:
            self.add_error("off", "A value can't mean both on and off.")
        elif not given["off"] and not given["events"]:
            self.add_error(
                "off", "Give these, or tick the box below. Else it would alert once only."
            )
        if bool(given["only_field"]) != bool(given["only_value"]):
            self.add_error("only_value", "Give both the field and its value, or neither.")
        if not given["field"] and any(
            given[n] for n in ("id_field", "only_field", "battery_field")
        ):
            self.add_error("field", "A message that has other fields needs this one too.")
        return given


class MappingForm(ValuesForm):
    topic = forms.CharField(max_length=MOST_TOPIC, validators=[_check_topic])
    status_topic = forms.CharField(
        max_length=MOST_TOPIC,
        required=False,
        validators=[_check_topic],
        help_text="Where it or its hub says online and offline. Without one, a dead device is "
        "noticed only after 26 hours of silence.",
    )
    field_order = ["topic", "field", "on", "off", "events", "status_topic"]

    def clean(self) -> dict[str, Any]:
        given = super().clean()
        if given.get("topic") and given["topic"] == given.get("status_topic"):
            self.add_error("status_topic", "This must be another topic than its values'.")
        return given

    def offer(self, kind: str) -> Offer:
        given = dict(self.cleaned_data)
        status, mapping = given.pop("status_topic"), Mapping(**given)
        bridge = Bridge("other", as_text(status) or "Devices with no status topic", status)
        key = ":".join(filter(None, [mapping.topic, mapping.only_value, mapping.field, kind]))
        return Offer(key, "", mapping.field, mapping, bridge)


class WatchForm(forms.Form):
    watch = forms.CharField(
        label="Topics",
        max_length=MOST_TOPIC,
        validators=[_check_filter],
        help_text="Such as application/#, or # for all.",
    )
