"""What each make's announcements offer."""

import json
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.makes import home_assistant, zigbee2mqtt
from pipeline.makes.base import MISSHAPEN
from pipeline.makes.mapping import Mapping, is_topic
from tests.zigbee import COORDINATOR, LIST, binary, device, enum

CONFIG = "homeassistant/binary_sensor/node/thing/config"


def listed(*devices, counts=None):
    counts = Counter() if counts is None else counts
    return zigbee2mqtt.FINDER.read(LIST, json.dumps(devices).encode(), counts)


def announced(config, topic=CONFIG, counts=None):
    counts = Counter() if counts is None else counts
    return home_assistant.FINDER.read(topic, json.dumps(config).encode(), counts)


def meanings(offers):
    return [(o.kind, " ".join(o.mapping.on), " ".join(o.mapping.off)) for o in offers]


@pytest.mark.parametrize(
    ("exposed", "expected"),
    [
        (binary("contact", False, True), [("door", "false", "true")]),
        (binary("presence", "ON", "OFF"), [("presence", "ON", "OFF")]),
        (enum("presence_event", "enter leave away"), []),
        (enum("pressure_state", "none sit sedentary"), [("bed", "sit sedentary", "none")]),
        (binary("pressure"), [("bed", "true", "false")]),
        ({"type": "numeric", "name": "pressure", "property": "pressure", "unit": "hPa"}, []),
        (
            enum("action", "single double hold release"),
            [("button", "single double hold", "release")],
        ),
        (enum("action", "shake fall tap"), []),
        (enum("fall_down_status", "none maybe_fall fall"), [("fall", "fall", "none maybe_fall")]),
        (
            enum("fall_status", "normal fall_warning fall_alarm unknown"),
            [("fall", "fall_alarm", "normal fall_warning")],
        ),
        (
            enum("status", "unoccupied on_the_bed falling"),
            [
                ("bed", "on_the_bed", "unoccupied falling"),
                ("fall", "falling", "unoccupied on_the_bed"),
            ],
        ),
        (binary("vibration"), [("", "true", "false")]),
        (binary("led", access=7), []),
        ({"type": "switch", "features": [binary("state")]}, []),
    ],
)
def test_what_a_zigbee_device_exposes_becomes_sensors(exposed, expected):
    offers = listed(COORDINATOR, device(1, "thing", exposed))

    assert meanings(offers) == expected
    assert len({offer.key for offer in offers}) == len(offers)


def test_a_field_is_its_property_and_a_delayed_exit_is_warned_of():
    delay = {"type": "numeric", "name": "presence_delay", "property": "presence_delay"}

    [offer] = listed(device(1, "a b/c", binary("occupancy", property="occupancy_l1"), delay))

    assert (offer.mapping.topic, offer.mapping.field) == ("zigbee2mqtt/a b/c", "occupancy_l1")
    assert "presence_delay" in offer.note


def test_one_bad_device_costs_the_list_no_other():
    counts, good = Counter(), device(1, "good", binary("sos"))

    offers = listed(7, device(2, "a#", binary("sos")), good, counts=counts)

    assert ([offer.device for offer in offers], counts) == (["good"], {"devices not understood": 2})


@pytest.mark.parametrize(
    ("template", "field"),
    [
        ("{{ value_json.contact }}", "contact"),
        ('{{ value_json["contact"] }}', "contact"),
        ("{{value_json['a b'].c}}", "a b.c"),
        ("{{ value }}", ""),
        ("{{ value_json.contact | lower }}", None),
        ("{% if value_json.a %}ON{% endif %}", None),
        ("{{ value_json.a.upper() }}", None),
    ],
)
def test_a_template_is_matched_and_never_run(template, field):
    counts = Counter()

    offers = announced({"state_topic": "a", "value_template": template}, counts=counts)

    assert [offer.mapping.field for offer in offers] == [field] * (field is not None)
    assert counts["templates that are not a plain field"] == (field is None)


def test_short_keys_a_base_topic_and_a_doors_false_are_understood():
    short = {"~": "hall", "stat_t": "~/state", "avty": [{"t": "~/lwt"}], "dev_cla": "door"}

    [offer] = announced(short | {"val_tpl": "{{ value_json.c }}", "pl_on": False, "pl_off": True})

    assert (offer.mapping.topic, offer.bridge.status_topic) == ("hall/state", "hall/lwt")
    assert meanings([offer]) == [("door", "false", "true")]
    assert offer.mapping.is_on(offer.mapping.read(b'{"c": false}').value)


@pytest.mark.parametrize("device_class", ["safety", "occupancy"])
def test_a_class_that_could_be_several_kinds_is_left_to_a_person(device_class):
    assert announced({"stat_t": "a", "dev_cla": device_class})[0].kind == ""


def test_one_announcement_may_hold_a_devices_several_parts():
    parts = {
        "a": {"p": "binary_sensor", "dev_cla": "motion", "off_dly": 30},
        "b": {"p": "event", "evt_typ": ["press"]},
        "c": {"p": "sensor"},
    }

    offers = announced({"stat_t": "x", "cmps": parts}, "homeassistant/device/x/config")

    assert [(o.kind, o.mapping.events) for o in offers] == [("motion", True), ("button", True)]


def test_zigbee2mqtts_devices_are_not_listed_twice():
    assert announced({"stat_t": "a", "dev": {"ids": ["zigbee2mqtt_0x01"]}}) == []


KEYS = st.sampled_from([*home_assistant.SHORT, "~", "name", "a", "battery", "last_seen"])
ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.dictionaries(KEYS, ANY, max_size=4))
def test_any_json_is_read_or_refused_and_gives_only_what_can_be_stored(said):
    mapping = Mapping("t", "a.a", seen_field="last_seen", battery_field="battery")
    with suppress(InputError):
        message = mapping.read(json.dumps(said).encode())
        assert (message.value or "").isprintable()
        assert 0 <= (message.battery_percent or 0) <= 100
    try:
        offers = announced({"stat_t": "a"} | said)
    except MISSHAPEN:
        offers = []
    for offer in offers:
        assert is_topic(offer.mapping.topic)
        assert (offer.key + offer.device + offer.what + offer.model).isprintable()
