"""Devices that are announced for Home Assistant, and those that a technician maps."""

import json

import pytest
from django.urls import reverse

from devices.models import Fault, Sensor
from harweb.listeners import bridges
from tests.zigbee import KIT, LIST, Hearing, told

CONFIG, BED = "homeassistant/binary_sensor/bed1/left/config", "bed1/binary_sensor/left/state"
ESPHOME = {
    "name": "Bed Occupied Left",
    "dev_cla": "occupancy",
    "stat_t": BED,
    "avty_t": "bed1/status",
    "uniq_id": "ESPbinary_sensorleft",
    "dev": {"ids": "a0b765000001", "name": "bed1", "sw": "esphome v2025.7.0"},
}


@pytest.fixture
def room(home):
    return Hearing(home)


@pytest.fixture
def node(room):
    room.announce(CONFIG, ESPHOME)
    sensor = room.place("bed1", "bed")
    room.send("bed1/status", "online", retained=True)
    room.send(BED, "ON")
    room.wait(30)
    assert room.headline == "In bed"
    return sensor


@pytest.fixture
def mapped(room, client):
    """Return a function that sends the form for a device that is not listed."""
    client.force_login(room.by)

    def send(**given):
        given = {"topic": "hub/up", "place": "bedroom", "room": room.resident.stay.room_id} | given
        answer = client.post(reverse("map_device", args=[room.listener.pk]), given)
        room.tick()
        return answer

    return send


def test_an_announced_beds_exit_alerts(home, room, node):
    room.send(BED, "OFF")
    room.wait(5)

    assert home.kinds() == ["bed_exit"]


@pytest.mark.parametrize(("state", "kinds"), [("ON", []), ("OFF", ["bed_exit"])])
def test_the_state_that_esphome_sends_on_connecting_counts_only_if_it_has_changed(
    home, room, node, state, kinds
):
    for word in ("offline", "online"):
        room.send("bed1/status", word)
    room.send(BED, state)
    room.wait(5)

    assert (home.kinds(), len(told(node))) == (kinds, 1 + len(kinds))


def test_a_last_will_is_the_devices_fault(room, node):
    room.send("bed1/status", "offline")
    room.wait(90)

    assert (Fault.objects.get().kind, Fault.objects.get().device) == ("offline", node.gateway)


def test_after_a_retained_online_a_node_must_answer_its_ping(room, node):
    room.reconnect()
    room.send("bed1/status", "online", retained=True)
    room.send("esphome/discover/bed1", {"name": "bed1"}, retained=True)
    assert room.bridges.tick(room.now) == ["esphome/ping/bed1"]
    assert "esphome/ping/bed1" in room.bridges.doubt

    room.send("esphome/discover/bed1", {"name": "bed1"})

    assert (room.bridges.doubt, Sensor.objects.get().gateway.seen_at) == ("", room.now)


def test_an_empty_announcement_removes_the_device_and_a_new_name_brings_it_back(room, node):
    room.announce(CONFIG, b"")
    assert (room.offers, told(node)) == ([], ["on", "offline"])

    renamed = json.dumps(ESPHOME).replace("bed1", "bed2")
    room.announce(CONFIG.replace("bed1", "bed2"), renamed)
    room.send(BED.replace("bed1", "bed2"), "ON")

    assert (room.headline, Sensor.objects.get().gateway.status_topic) == ("In bed", "bed2/status")


def test_a_flood_of_announcements_is_bounded_counted_and_hides_no_other_make(room, monkeypatch):
    monkeypatch.setattr(bridges, "MOST_OFFERS", 20)
    for n in range(500):
        body = json.dumps(ESPHOME | {"uniq_id": str(n)}).encode()
        topic = CONFIG.replace("left", str(n))
        room.counts[room.bridges.hear(topic, body, retained=True, now=room.now)] += 1

    room.announce(LIST, KIT)

    assert (len(room.offers), room.counts["announcements over the limit"]) == (26, 480)


def test_milesights_events_count_and_its_history_does_not(home, room, mapped):
    mapped(kind="fall", field="object.events.alarm_type", on="fall", events="on")
    fall = {"alarm_type": "fall", "alarm_status": "alarm_triggered"}
    room.send("hub/up", {"object": {"history": [fall]}})
    assert home.kinds() == []

    room.send("hub/up", {"object": {"events": [{"alarm_type": "occupied"}, fall]}})

    assert home.kinds() == ["fall"]


def test_vayyars_statuses_that_share_a_timestamp_are_one_fall(room, mapped):
    only = {"only_field": "payload.isSimulated", "only_value": "false"}
    how = {"field": "payload.status", "id_field": "payload.timestamp", "events": "on"}
    mapped(kind="fall", on="fall_detected, fall_confirmed", **how, **only)

    for status, stamp, simulated in [
        ("fall_detected", 1, True),
        ("fall_detected", 2, False),
        ("fall_confirmed", 2, False),
    ]:
        own = {"status": status, "timestamp": stamp, "isSimulated": simulated}
        room.send("hub/up", {"type": 5, "payload": own}, 40)

    assert told(Sensor.objects.get()) == ["on"]


def test_a_shelly_blus_copies_are_one_opening_and_its_neighbours_are_not_its_own(room, mapped):
    only = {"only_field": "addr", "only_value": "3C:2E:F5:00:00:01"}
    mapped(kind="door", field="service_data.window", on="1", off="0", **only)

    for last, window in [(1, 0), (2, 1), (1, 1), (1, 1), (2, 0)]:
        own = {"addr": f"3c:2e:f5:00:00:0{last}", "service_data": {"pid": 42, "window": window}}
        room.send("hub/up", own)

    assert told(Sensor.objects.get()) == ["off", "on"]


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"topic": "hub/#"}, "one whole topic"),
        ({"field": "{{ value_json.a }}"}, "name alone"),
        ({"off": "On"}, "both on and off"),
        ({"off": ""}, "alert once only"),
        ({"events": "on"}, "when it is empty"),
        ({"only_field": "addr"}, "or neither"),
        ({"room": ""}, "needs its room"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused_with_its_cause(mapped, given, why):
    answer = mapped(**{"kind": "bed", "field": "state", "on": "on", "off": "off"} | given)

    assert why in answer.text
    assert not Sensor.objects.exists()


def test_the_settings_of_a_sensor_hold_only_what_applies(home, room, node, client):
    client.force_login(room.by)

    def fields(sensor):
        return set(client.get(reverse("edit_sensor", args=[sensor.pk])).context["form"].fields)

    assert fields(home.sensor()) == {"serial", "name", "signal", "gateway", "room"}
    assert fields(node) == {
        "name",
        "signal",
        "room",
        "kind",
        "place",
        "alerts_from",
        "alerts_until",
    }
