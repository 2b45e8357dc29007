"""Finding, placing and testing room sensors, and adding a phone, through the API."""

import pytest
from django.utils import timezone

from devices.models import Sensor
from tests.home import Home
from tests.zigbee import KIT, LIST, Hearing, told


@pytest.fixture
def room(home):
    room = Hearing(home)
    room.now = timezone.now()
    room.announce(LIST, KIT)
    return room


@pytest.fixture
def api(client, home, room):
    key = home.bearer(room.by)

    def ask(method, path, **body):
        how = {} if method == "get" else {"content_type": "application/json"}
        return getattr(client, method)(f"/api/v1/{path}/", body, headers=key, **how)

    return ask


def test_a_device_is_found_placed_put_the_right_way_round_and_tested(room, api):
    broker = f"listeners/{room.listener.pk}"
    [offer] = api("get", f"{broker}/found", q="door").json()["results"]
    where = {"kind": "bed", "place": "bedroom", "room": room.resident.stay.room_id}
    placed = api("post", f"{broker}/place", key=offer["key"], **where).json()
    source, values = f"sources/{placed['id']}", placed["values"]
    assert api("post", f"{source}/confirm").status_code == 400

    api("patch", source, on=values["off"], off=values["on"])
    room.tick()
    for closed in (False, True):
        room.says("door", contact=closed)

    assert [one["on"] for one in api("get", source).json()["heard"]] == [False, True]
    assert api("post", f"{source}/confirm").json()["tested_at"]
    assert api("get", f"{broker}/found", q="door").json() == {"count": 0, "results": []}
    assert "placed already" in api("post", f"{broker}/place", key=offer["key"], **where).text


def test_a_device_that_is_not_listed_is_mapped_with_the_pages_checks(room, api):
    own = {"kind": "button", "place": "bedroom", "topic": "hub/up", "on": ["SOS"], "events": True}
    path = f"listeners/{room.listener.pk}/map"
    assert "one whole topic" in api("post", path, **own | {"topic": "hub/#"}).text
    assert api("post", path, **own, room=Home("Oak").room().pk).status_code == 400

    assert api("post", path, **own).status_code == 201
    room.tick()
    room.send("hub/up", "sos")

    assert told(Sensor.objects.get()) == ["on"]


def test_a_phone_is_added_with_an_address_that_works(client, home, api):
    assert api("post", "sensors/phone", ward=Home("Oak").ward.pk).status_code == 400

    phone = api("post", "sensors/phone", ward=home.ward.pk).json()

    assert (phone["signal"], client.get(phone["address"]).status_code) == ("imu", 200)
    assert "address" not in api("get", f"sensors/{phone['id']}").json()
