"""Swapping sensors, taking them out of use, and what the pages say of keys."""

import msgspec
import pytest
from django.urls import reverse

from devices.models import Sensor
from harweb.inventory import enrolment
from harweb.monitoring import payloads
from harweb.monitoring.ingest import ingest
from harweb.monitoring.recognise import recognise_pending
from harweb.residents import admissions
from pipeline.errors import InputError
from tests.harweb.faults.wiring import listener
from tests.home import NIGHT, Home, later


@pytest.fixture(autouse=True)
def technician(home, client):
    client.force_login(user := home.staff("technician"))
    return user


def named(home, serial, signal="imu"):
    return Sensor.objects.create(gateway=home.gateway, serial=serial, signal=signal)


def test_a_swap_offers_the_spares_of_its_kind_and_ward(home, client):
    resident, spare = home.resident(signal="imu"), named(home, "band-spare")
    others = [home.resident(signal="imu").sensor, named(home, "tag-9", "rfid")]
    others += [named(Home("Oak"), "band-oak"), named(home, "band-broken")]
    enrolment.retire_sensor(others[-1], by=home.nurse, now=NIGHT)
    url = reverse("swap_sensor", args=[resident.sensor.pk])

    page = client.get(url).text
    assert "band-spare, never heard" in page
    assert not any(other.serial in page for other in others)
    assert "not both" in client.post(url, {"spare": spare.pk, "serial": "x"}).text
    client.post(url, {"spare": spare.pk})

    assert resident.assignments.get(ended_at=None).sensor == spare


def test_a_serial_in_other_letter_case_never_invents_a_sensor(home, client):
    old, spare = home.resident(signal="imu").sensor, named(home, "band-spare")
    given = {"serial": "BAND-spare", "signal": "imu", "gateway": home.gateway.pk}

    assert "letter case" in client.post(reverse("add_sensor", args=[home.ward.pk]), given).text
    with pytest.raises(InputError, match="the one that you are swapping"):
        enrolment.swap_sensor(old, old.serial.upper(), by=home.nurse, now=NIGHT)
    assert enrolment.swap_sensor(old, "Band-spare", by=home.nurse, now=NIGHT) == spare
    assert Sensor.objects.count() == 2


@pytest.mark.parametrize("route", ["restore_sensor", "api:sensor-restore"])
def test_a_radar_that_is_put_back_in_use_watches_its_room_again(home, client, route):
    resident = home.resident(signal=None)
    radar = home.sensor("uwb", room=resident.stay.room)
    enrolment.retire_sensor(radar, by=home.nurse, now=NIGHT)
    assert "Put back in use" in client.get(reverse("sensor", args=[radar.pk])).text

    for _ in range(2):
        client.post(reverse(route, args=[radar.pk]))

    assert resident.assignments.get().sensor.retired_at is None


def test_a_radar_that_is_out_of_use_raises_no_fall(home):
    radar = home.sensor("uwb", room=home.room())
    enrolment.retire_sensor(radar, by=home.nurse, now=NIGHT)
    said = {"can_say": ["walking", "fall"], "activity": ["walking", "fall"], "confidence": [1, 1]}
    batch = {"sensor": radar.serial, "start": later(5), "time_s": [0, 1], "decisions": said}

    ingest(home.gateway, payloads.split(msgspec.json.encode({"batches": [batch]})), now=later(6))
    recognise_pending(now=later(6))

    assert home.kinds() == []


def test_a_radar_cannot_be_saved_with_no_room(home, client):
    given = {"serial": "r1", "signal": "uwb", "gateway": home.gateway.pk}

    page = client.post(reverse("add_sensor", args=[home.ward.pk]), given)
    answer = client.post(reverse("api:sensor-list"), given, content_type="application/json")

    assert "needs its room" in page.text
    assert "needs its room" in answer.text
    assert not Sensor.objects.exists()


def test_a_radar_that_was_given_out_with_no_room_can_be_given_its_residents(home, client):
    resident = home.resident(signal="uwb")
    url = reverse("api:sensor-detail", args=[resident.sensor.pk])

    def fix_in(room):
        return client.patch(url, {"room": room.pk}, content_type="application/json").status_code

    assert [fix_in(home.room()), fix_in(resident.stay.room)] == [400, 200]
    assert resident.assignments.get().ended_at is None


@pytest.mark.parametrize(("protocol", "truth"), [("mqtt", "at the broker"), ("llrp", "turn off")])
def test_replacing_a_key_does_not_claim_to_stop_what_needs_none(home, client, protocol, truth):
    home.gateway.listener = listener(home, protocol, 1, enabled=False)
    home.gateway.save()
    url = reverse("rotate_key", args=[home.gateway.pk])
    swapped = client.post(reverse("swap_gateway", args=[home.gateway.pk]), {"serial": "x"})

    for page in (client.get(url).text, client.post(url).text, swapped.text):
        assert (truth in page, "nothing gets through" in page) == (True, False)


def test_the_wards_exit_door_is_no_spare_for_a_bedrooms_door(home):
    exit_door, door = home.fit(None, "door", "exit"), home.fit(home.room(), "door")

    assert not enrolment.spares_for(door)
    with pytest.raises(InputError, match="is in use"):
        enrolment.swap_sensor(door, exit_door.serial, by=home.nurse, now=NIGHT)


def test_a_mat_in_a_shared_room_cannot_become_a_motion_sensor_that_names_its_sleeper(home):
    room = home.resident(signal=None).stay.room
    mat = home.fit(room, "bed")
    admissions.admit("Room Mate", room, at=NIGHT)
    mat.kind = "motion"

    with pytest.raises(InputError, match="take it back first"):
        enrolment.save_device(mat, by=home.nurse, now=later(60))
