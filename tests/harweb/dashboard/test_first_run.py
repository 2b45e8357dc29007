import re
from datetime import timedelta

from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from devices.models import Gateway, Sensor, Source, Ward
from harweb.accounts.models import User
from harweb.alerts.models import Alert
from recognition.models import Resident
from recognition.training import labels
from tests.home import GETS_UP, Home, acted, simulated_rfid_bundle


def test_the_first_administrator_is_led_from_nothing_to_a_claimed_drill(db, client):
    call_command("createsuperuser", username="first", email="", interactive=False, verbosity=0)
    client.force_login(admin := User.objects.get())
    assert client.get("/").url == reverse("new_ward")
    client.post(reverse("new_ward"), {"name": "Linden", "rooms": "1 - 3; 4a,, Lounge, 2"})
    ward = Ward.objects.get()
    assert [room.name for room in ward.rooms.all()] == ["1", "2", "3", "4a", "Lounge"]
    room, home, now = ward.rooms.first(), Home.__new__(Home), timezone.now()
    home.ward, home.since = ward, now

    def step(title):
        current = client.get(reverse("start", args=[ward.pk])).context["current"]
        assert current.title == title
        return current.url

    add_gateway = reverse("add_gateway", args=[ward.pk])
    assert add_gateway in client.get(reverse("start", args=[ward.pk])).text
    assert re.search(r"hwg_\S{40}", client.post(add_gateway, {"name": "Reader"}).text)
    client.post(
        step("Sensors"), {"serial": "tag-1", "signal": "rfid", "gateway": Gateway.objects.get().pk}
    )
    Sensor.objects.update(simulated=True)
    sensor, earlier = Sensor.objects.get(), timezone.localtime(now - timedelta(hours=1))
    client.post(step("Resident"), {"name": "First Resident", "room": room.pk, "at": earlier})
    client.post(step("Resident"), {"sensor": sensor.pk, "at": earlier})
    step("First reading")
    home.send(sensor, acted([("lying", 5)], now - timedelta(minutes=2)))
    assert client.get(step("Teach the room"), follow=True).status_code == 200
    labels.teach(sensor, room, "lying", by=admin, now=now)
    step("Promote the model")
    home.deploy(simulated_rfid_bundle(), room)
    client.post(
        step("Escalation"),
        {"name": "A", "address": "a@example.org", "minutes": 2, "lowest_priority": "low"},
    )
    client.post(step("Drill"), {"sensor": sensor.pk})
    home.send(sensor, acted(GETS_UP, timezone.now()))
    client.post(
        reverse("api:alert-claim", args=[Alert.objects.get(resident=Resident.objects.get()).pk])
    )
    client.post(step("Heartbeat"), {"url": "https://watcher.invalid/ping"})

    assert client.get(reverse("start", args=[ward.pk])).context["current"] is None


def test_room_sensors_come_first_and_lead_to_a_drill_with_no_teaching(client, home):
    home.gateway.delete()
    client.force_login(home.staff("administrator"))
    room = home.room()

    def step(title):
        current = client.get(reverse("start", args=[home.ward.pk])).context["current"]
        assert current.title == title
        return current.url

    assert step("Connect").endswith("?protocol=mqtt")
    broker = home.ward.listeners.create(name="B", protocol="mqtt", host="127.0.0.1", port=1)
    assert step("Sensors") == reverse("find_devices", args=[home.ward.pk])
    home.gateway = home.ward.gateways.create(name="Bridge", listener=broker)
    button = home.fit(room, "button")
    Source.objects.create(sensor=button, stored_mapping={})
    step("Sensors")
    Source.objects.update(tested_at=timezone.now())
    admitted = {"name": "First Resident", "room": room.pk, "at": "2023-05-01T10:00"}
    client.post(step("Resident"), admitted)
    step("First reading")
    home.switch(button, "same", timezone.now())
    step("Escalation")
    home.ward.contacts.create(name="A", address="a@example.org", after_s=60)
    client.post(step("Drill"), {"sensor": button.pk})
    home.switch(button, "on", timezone.now())
    client.post(reverse("api:alert-claim", args=[Alert.objects.get(kind="call").pk]))

    step("Heartbeat")
