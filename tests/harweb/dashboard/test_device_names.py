import pytest
from django.urls import reverse

from devices.models import Room
from harweb.dashboard.device_names import place_in, room_in
from tests.zigbee import LIST, Hearing, binary, device

ROOMS = [Room(name=name) for name in ("0", "1", "2", "12", "14", "14a", "Garden room", "(x)")]


@pytest.mark.parametrize(
    ("name", "room", "place"),
    [
        ("room12/bed", "12", "bedroom"),
        ("Zimmer 01 Bad", "1", "bathroom"),
        ("12_WC_motion_2", "12", "bathroom"),
        ("Room 14A door", "14a", "bedroom"),
        ("garden-room exit", "Garden room", "exit"),
        ("bathroom 2", None, "bathroom"),
        ("motion 2", None, "bedroom"),
        ("room 1 or room 2", None, "bedroom"),
        ("room 120", None, "bedroom"),
        ("0x00158d0000000001", None, "bedroom"),
    ],
)
def test_a_devices_name_suggests_a_room_only_when_it_clearly_names_one(name, room, place):
    found = room_in(name, ROOMS)

    assert (found and found.name, place_in(name)) == (room, place)


def test_a_sensor_named_after_a_bathroom_is_offered_for_that_bathroom(home, client):
    ward = Hearing(home)
    room = ward.resident.stay.room
    ward.announce(LIST, [device(1, f"{room} bathroom", binary("occupancy"))])
    [(_, offer)] = ward.offers
    client.force_login(ward.by)

    page = client.get(reverse("place_device", args=[ward.listener.pk]), {"key": offer.key})

    assert [page.context["form"][name].value() for name in ("room", "place")] == [
        room.pk,
        "bathroom",
    ]
