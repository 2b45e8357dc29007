"""The technician's work, through the pages and through the API."""

import re

import pytest
from django.urls import reverse
from django.utils import timezone

from devices.models import Circuit, Fault, Gateway, Listener, Sensor
from harweb.residents import admissions
from recognition.models import Assignment
from tests.harweb.faults.wiring import circuit, listener, reads
from tests.home import Home


@pytest.fixture
def technician(home, client):
    client.force_login(user := home.staff("technician"))
    return user


@pytest.fixture
def api(client, technician):
    def call(method, path, body=None, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        send = getattr(client, method)
        return send(f"/api/v1/{path}/", body, content_type="application/json", headers=headers)

    return call


def works(api, key):
    return api("post", "ingest", {"batches": []}, key).status_code == 202


def test_a_gateway_is_enrolled_with_a_key_that_is_shown_once_and_can_be_replaced(home, client, api):
    shown = client.post(reverse("add_gateway", args=[home.ward.pk]), {"name": "North"})
    [key], gateway = re.findall(r"hwg_[\w-]+", shown.text), Gateway.objects.get(name="North")
    assert works(api, key)
    assert key not in client.get(reverse("gateway", args=[gateway.pk])).text

    [new] = re.findall(r"hwg_[\w-]+", client.post(reverse("rotate_key", args=[gateway.pk])).text)
    newest = api("post", f"gateways/{gateway.pk}/swap", {"serial": "R700-2"}).json()["key"]

    assert [works(api, each) for each in (key, new, newest)] == [False, False, True]
    log = api("get", "device-log", {"gateway": gateway.pk}).json()["results"]
    assert [entry["text"][:12] for entry in log] == ["Swapped for ", "Key replaced", "Enrolled"]


def test_a_sensor_is_enrolled_swapped_and_retired_on_the_pages(home, client, technician):
    given = {"serial": "a1", "signal": "imu", "gateway": home.gateway.pk}
    client.post(reverse("add_sensor", args=[home.ward.pk]), given)
    swap = reverse("swap_sensor", args=[Sensor.objects.get().pk])

    assert "Use letters" in client.post(swap, {"serial": "a 2"}).text
    assert "Took the place of a1" in client.post(swap, {"serial": "a2"}, follow=True).text
    client.post(reverse("retire_sensor", args=[Sensor.objects.get(serial="a2").pk]))
    assert not Sensor.objects.filter(retired_at=None).exists()


def test_a_fault_runs_its_course_through_the_api(home, api, technician):
    settings = {"ward": home.ward.pk, "name": "East", "rated_amps": 16, "meter": "rest"}
    fed = api("post", "circuits", settings).json()["id"]
    api("patch", f"gateways/{home.gateway.pk}", {"circuit": fed})
    home.resident(taught=False)

    api("post", "power", {"circuit": fed, "volts": 0}, home.key)
    [fault] = api("get", "faults", {"going_on": True}).json()["results"]
    path = f"faults/{fault['id']}"
    assert (fault["state"], fault["residents_uncovered"]) == ("no_power", 1)
    assert api("get", "sensors").json()["results"][0]["health"]["state"] == "no_power"
    assert api("post", f"{path}/assign", {"username": home.nurse.username}).status_code == 400
    assigned = api("post", f"{path}/assign", {"username": technician.username}).json()
    assert assigned["assigned_to"] == technician.username
    assert api("post", f"{path}/close", {}).status_code == 409

    api("post", "power", {"circuit": fed, "volts": 231, "watts": 9}, home.key)
    assert api("post", f"{path}/close", {"note": "Reset"}).json()["closed_at"]
    assert [row[1] for row in api("get", f"{path}/readings").json()["power"]] == [0, 231]
    assert api("get", f"circuits/{fed}").json()["health"]["state"] == "working"


@pytest.mark.parametrize("body", [{}, {"volts": "NaN"}, {"volts": -1}, {"amps": "x"}])
def test_a_bad_power_reading_is_refused(home, api, body):
    assert api("post", "power", {"circuit": circuit(home).pk} | body, home.key).status_code == 400
    assert Circuit.objects.get().seen_at is None


def test_nothing_can_be_tied_to_another_ward(home, api, technician):
    other = Home("Oak")
    theirs, mine = circuit(other), f"gateways/{home.gateway.pk}"

    assert api("post", "gateways", {"ward": other.ward.pk, "name": "x"}).status_code == 400
    assert api("post", "power", {"circuit": theirs.pk, "volts": 0}, home.key).status_code == 400
    technician.memberships.create(ward=other.ward)
    assert api("patch", mine, {"circuit": theirs.pk}).status_code == 400
    assert api("patch", mine, {"ward": other.ward.pk}).status_code == 400


def test_a_brokers_password_is_never_shown_or_sent_elsewhere(home, client, api):
    broker = listener(home, "mqtt", 1883, username="u", password="s3cret", enabled=False)
    path = f"listeners/{broker.pk}"

    assert "s3cret" not in api("get", path).text
    assert "s3cret" not in client.get(reverse("edit_listener", args=[broker.pk])).text
    assert api("patch", path, {"port": 1884}).status_code == 400
    assert api("patch", path, {"name": "Renamed"}).status_code == 200
    assert Listener.objects.values_list("port", "password").get() == (1883, "s3cret")


def test_faults_are_ranked_by_residents_uncovered_and_name_only_rooms(home, client, technician):
    reads(circuit(home), 0, 0, timezone.now())
    home.resident("Zdenka Secret", taught=False)
    empty = home.ward.circuits.create(name="Laundry", rated_amps=16, meter="rest")
    reads(empty, 20, 200, timezone.now())

    page = client.get(reverse("devices", args=[home.ward.pk])).text

    assert page.index("No power: East") < page.index("Short circuit: Laundry")
    assert "1 resident uncovered" in page
    assert "Zdenka" not in page
    noted = {"assigned_to": technician.pk, "note": "On my <b>way"}
    fault = reverse("fault", args=[Fault.objects.first().pk])
    assert "On my &lt;b&gt;way" in client.post(fault, noted, follow=True).text


def test_a_new_radar_watches_whoever_has_its_room_to_themselves(home, api):
    alone, sharing = home.resident(signal=None), home.resident(signal=None)
    admissions.admit("Another", sharing.stay.room, at=home.since)

    def enrol(serial, signal, resident):
        where = {"gateway": home.gateway.pk, "room": resident.stay.room_id}
        return api("post", "sensors", {"serial": serial, "signal": signal} | where)

    enrol("r1", "uwb", alone)
    enrol("r2", "uwb", sharing)

    assert [(a.resident, a.sensor.serial) for a in Assignment.objects.all()] == [(alone, "r1")]
    assert "goes with its wearer" in enrol("w1", "imu", alone).json()["detail"]


def test_a_drill_takes_a_spare_but_never_a_sensor_worn_in_another_room(home, client, api):
    worn, spare, room = home.resident(taught=False).sensor, home.sensor(), home.room()

    assert api("post", "drills", {"room": room.pk, "sensor": worn.pk}).status_code == 400
    client.post(reverse("start_drill", args=[room.pk]), {"sensor": spare.pk})

    assert room.drills.get().sensor == spare


def test_the_page_never_says_no_faults_while_nothing_looks_for_them(home, client, technician):
    url = reverse("devices", args=[home.ward.pk])

    stopped = client.get(url).text
    home.sweep(timezone.now())

    assert "No faults" not in stopped
    assert "Monitoring has stopped" in stopped
    assert "No faults" in client.get(url).text


def test_setup_deletes_a_device_but_changes_none_and_shows_no_password(home, client):
    broker = listener(home, "mqtt", 1883, username="u", password="s3cret", enabled=False)
    client.force_login(home.staff("administrator"))
    change = reverse("admin:devices_listener_change", args=[broker.pk])

    assert "s3cret" not in client.get(change).text
    assert client.post(change, {"port": 1}).status_code == 403
    client.post(reverse("admin:devices_listener_delete", args=[broker.pk]), {"post": "yes"})

    assert not Listener.objects.exists()
