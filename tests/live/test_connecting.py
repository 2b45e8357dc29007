"""Room sensors through a real Mosquitto, and a stand-in for ESPHome, all started here."""

import base64
import json
import statistics
import time
from contextlib import closing
from datetime import timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from devices.models import Discovery, Fault, Gateway, Listener, Sensor, Source
from harweb.alerts.models import Alert
from harweb.faults.detection import LISTENER_DOWN_AFTER
from harweb.inventory import connecting
from harweb.listeners import catching_up, esphome, mqtt, supervisor
from harweb.monitoring.recognise import recognise_pending
from pipeline.rooms.states import Said
from tests import needs
from tests.harweb.faults.wiring import listener
from tests.live.acting import until
from tests.zigbee import KIT, LIST, binary, device, enum, told

KEY = base64.b64encode(bytes(range(32))).decode()


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(supervisor, "EVERY_S", 0.2)
    monkeypatch.setattr(mqtt, "TICK_EVERY_S", 0.2)
    monkeypatch.setattr(esphome, "PROBE_EVERY_S", 0.2)


def place(home, own, room, wanted):
    """Place what ``own`` finds, as the page does. ``wanted`` is a device's name, or its part's."""

    def found():
        offers = (row for one in Discovery.objects.all() for row in one.offers)
        return next((row for row in offers if wanted in (row[1].device, row[1].what)), None)

    origin, offer = until(found)
    where = Sensor(kind=offer.kind, place="bedroom", room=room)
    return connecting.place(own, offer, where, origin=origin, by=home.nurse, now=timezone.now())


def until_heard(sensor, say):
    """It takes the listener a moment to subscribe to a new sensor's topic."""
    until(lambda: say() and Source.objects.get(sensor=sensor).test_heard)


def test_a_device_is_found_placed_and_tested_and_then_a_press_and_an_exit_alert(
    home, broker, bridge, server, browser_of
):
    room = home.resident("Edith Marlow", signal=None).stay.room
    page, board = (browser_of(who, server.url) for who in (home.staff("technician"), home.nurse))
    page.goto(reverse("find_devices", args=[home.ward.pk]))
    page.get_by_role("link", name="Add a broker").click()
    for label, text in {"Name": "Broker", "Host": "127.0.0.1", "Port": broker.port}.items():
        page.get_by_label(label, exact=True).fill(str(text))
    page.get_by_role("button", name="Save").first.click()

    page.get_by_role("link", name="mat Bed sensor").click()
    expect(page.get_by_label("Alerts from")).to_be_hidden()
    page.get_by_label("Room", exact=True).select_option(str(room.pk))
    page.get_by_role("button", name="Place and test").first.click()
    reading, right = page.locator("#test .code"), page.get_by_role("button", name="That is right")
    expect(right).to_be_disabled()
    until_heard(Sensor.objects.get(), lambda: bridge.says("mat", occupancy=False))
    expect(reading).to_have_text("Empty")
    bridge.says("mat", occupancy=True)
    expect(reading).to_have_text("Occupied")
    assert Axe().run(page).response["violations"] == []
    right.click()
    expect(page.get_by_text("has passed its test")).to_be_visible()
    assert Axe().run(page).response["violations"] == []
    assert "Edith" not in page.content()

    board.goto("/")
    expect(board.locator(".tile")).to_contain_text("In bed")
    bridge.says("mat", occupancy=False)
    expect(board.locator(".card").first).to_contain_text("Bed exit")
    button = place(home, Listener.objects.get(), room, "button")
    until_heard(button, lambda: bridge.says("button", action="emergency"))
    expect(board.locator(".card").first).to_contain_text("Call")


def test_the_last_messages_on_a_topic_are_shown_as_text(home, broker, client):
    own = listener(home, "mqtt", broker.port)
    client.force_login(home.staff("technician"))
    url = reverse("map_device", args=[own.pk])
    broker.publish(home.gateway.ingest_topic, "readings of a resident", retain=True)
    broker.publish("hub/up", b'{"status": "<b>\xff\0"}', retain=True)

    with supervisor.running():
        client.post(url, {"form": "watch", "watch": "#"})
        until(lambda: "&lt;b&gt;" in client.get(url).text)
        assert "readings of" not in client.get(url).text
        Discovery.objects.update(watch_until=timezone.now())
        until(lambda: not Discovery.objects.get().messages)


def test_a_listener_that_the_access_list_leaves_deaf_is_a_fault(home, start_broker, monkeypatch):
    monkeypatch.setattr(mqtt, "HEARS_WITHIN_S", 0.5)
    broker = start_broker(acl="topic write #\n")
    home.gateway.listener = listener(home, "mqtt", broker.port)
    home.gateway.save()

    with supervisor.running():
        until(lambda: Listener.objects.get().beat_at)
        broker.publish(home.gateway.ingest_topic, '{"batches": []}', retain=True)
        until(lambda: Listener.objects.get().error == mqtt.DEAF)
        ok_at = Listener.objects.get().ok_at
        until(lambda: (Listener.objects.get().beat_at - ok_at).total_seconds() > 1)
    assert Listener.objects.get().ok_at == ok_at
    home.sweep(ok_at + (Listener.objects.get().beat_at - ok_at) / 2 + LISTENER_DOWN_AFTER, False)

    assert (Fault.objects.get().kind, Fault.objects.get().reason) == ("listener_down", mqtt.DEAF)


@pytest.mark.parametrize("marks", [True, False], ids=["marker", "marker denied"])
def test_a_press_that_the_broker_kept_is_told_from_a_fresh_one(home, start_broker, marks):
    broker = start_broker(acl="topic readwrite " + ("#\n" if marks else "zigbee2mqtt/#\n"))
    own, room = listener(home, "mqtt", broker.port), home.resident(signal=None).stay.room
    broker.publish(LIST, json.dumps(KIT), retain=True)

    def says(pressed):
        broker.publish("zigbee2mqtt/cord", json.dumps({"sos": pressed}))
        return True

    with supervisor.running():
        until_heard(cord := place(home, own, room, "cord"), lambda: says(False))
    heard_at = Gateway.objects.get(listener=own).seen_at
    for _ in range(30):
        says(False)
    says(True)

    with supervisor.running():
        until(lambda: told(cord)[-1] == "on")
        assert Gateway.objects.get(listener=own).seen_at == heard_at
        time.sleep(0 if marks else catching_up.MOST_WAITING_S)
        says(False)
        until(lambda: told(cord)[-1] == "off")

    first_words = [batch.samples.values[0, 0] for batch in cord.batches.order_by("pk")]
    assert first_words[-2:] == [Said.QUEUED, Said.OFF]


def test_losing_the_broker_is_known_at_once(home, broker, bridge):
    own, room = listener(home, "mqtt", broker.port), home.resident(signal=None).stay.room
    with supervisor.running():
        until_heard(
            mat := place(home, own, room, "mat"), lambda: bridge.says("mat", occupancy=True)
        )
        broker.child.terminate()

        gone = until(lambda: Gateway.objects.filter(lost_at__isnull=False).first())

    assert gone == mat.gateway
    assert gone in Gateway.out_of_touch(now=gone.lost_at)


@pytest.fixture
def stand_in():
    needs.module("aioesphomeapi")
    return needs.module("tests.live.esphome")


@pytest.mark.parametrize("key", ["", KEY], ids=["plain", "encrypted"])
def test_an_esphome_device_is_heard_by_its_address_through_a_lost_connection(home, stand_in, key):
    room = home.resident(signal=None).stay.room
    with closing(stand_in.StandIn(key)) as node, supervisor.running():
        own = listener(home, "esphome", node.port, password=key)
        fall, bed, call = (place(home, own, room, name) for name in ("Fall", "Left", "Call"))
        until(lambda: (told(fall), told(bed), told(call)) == (["off"], ["on"], ["same"]))
        assert len(Discovery.objects.get().offers) == 3
        node.press()
        until(lambda: told(call) == ["same", "on"])

        node.states[stand_in.FALL] = True
        node.hang_up()
        until(lambda: told(fall) == ["off", "on"])
        node.states[stand_in.BED] = None
        node.hang_up()
        until(lambda: told(bed)[-1] == "unknown")

    assert (told(fall), "off" in told(bed)) == (["off", "on"], False)
    assert [sensor.kind for sensor in (fall, bed, call)] == ["fall", "bed", "button"]
    assert Gateway.objects.get(name="bedside").lost_at


def test_a_fall_while_an_esphome_device_was_away_is_dated_between_then_and_now(home, stand_in):
    room = home.resident(signal=None).stay.room
    with closing(stand_in.StandIn()) as node:
        with supervisor.running():
            fall = place(home, listener(home, "esphome", node.port), room, "Fall")
            until(lambda: told(fall) == ["off"])
        left_at, back_at = timezone.now() - timedelta(minutes=4), timezone.now()
        Gateway.objects.update(seen_at=left_at)
        node.states[stand_in.FALL] = True
        with supervisor.running():
            until(lambda: told(fall)[-1] == "on")
    recognise_pending(now=timezone.now())

    alert = Alert.objects.get(kind="fall")
    assert (alert.late, alert.occurred_at) == (True, left_at)
    assert alert.occurred_by >= back_at


@pytest.mark.parametrize(
    ("given", "why"), [("", "needs its encryption key"), ("A" * 43 + "=", "is not the one given")]
)
def test_a_missing_or_wrong_encryption_key_is_named(home, stand_in, given, why):
    with closing(stand_in.StandIn(KEY)) as node, supervisor.running():
        listener(home, "esphome", node.port, password=given)

        until(lambda: why in Listener.objects.get().error)


@pytest.mark.long
def test_how_soon_a_press_and_a_bed_exit_reach_the_board(home, broker, bridge, server, browser_of):
    own, rooms = listener(home, "mqtt", broker.port), range(10)
    kinds = {"button": enum("action", "emergency"), "mat": binary("pressure")}
    names = [f"{kind} {n}" for kind in kinds for n in rooms]
    kit = [device(n, name, kinds[name.split()[0]]) for n, name in enumerate(names)]
    bridge.publish(LIST, json.dumps(kit), retain=True)
    for n in rooms:
        room = home.resident(f"Resident {n}", signal=None).stay.room
        place(home, own, room, f"button {n}")
        mat = place(home, own, room, f"mat {n}")
        until_heard(mat, lambda n=n: bridge.says(f"mat {n}", pressure=True))
    board = browser_of(home.nurse, server.url)
    board.goto("/")
    expect(board.locator(".tile", has_text="In bed")).to_have_count(len(rooms))

    def seconds_until(words, n, name, **fields):
        began_s = time.time()
        bridge.says(f"{name} {n}", **fields)
        shown = """([who, words]) => [...document.querySelectorAll(".card")]
            .some((card) => card.innerText.includes(who) && card.innerText.includes(words))
            && Date.now()"""
        at = board.wait_for_function(shown, arg=[f"Resident {n}", words]).json_value()
        for alert in Alert.objects.filter(kind__in=["call", "bed_exit"], state="open"):
            home.resolve(alert, timezone.now())
        time.sleep(0.37)
        return at / 1000 - began_s

    exits = [seconds_until("Bed exit", n, "mat", pressure=False) for n in rooms]
    presses = [seconds_until("Call", n, "button", action="emergency") for n in rooms]

    for what, taken in {"press": presses, "bed exit": exits}.items():
        print(f"\nA {what}: median {statistics.median(taken):.2f} s, slowest {max(taken):.2f} s")
    assert max(presses + exits) < 1
