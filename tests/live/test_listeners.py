"""Listeners against a simulated PMU, Mosquitto and an emulated reader, all started here."""

import asyncio
import json
from contextlib import ExitStack
from datetime import timedelta
from threading import Event, Thread

import msgspec
import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db import OperationalError
from django.utils import timezone
from paho.mqtt.client import CallbackAPIVersion, Client
from playwright.sync_api import expect

from devices.models import Circuit, Fault, Gateway, Listener, PowerDetail, ReadingBatch, Sensor
from devices.protocols.simulator import SimulatedPmu
from harweb.bench import processes
from harweb.gateway.client import batch_of
from harweb.listeners import mqtt, supervisor
from harweb.monitoring import health
from pipeline.power.c37118 import STAT_UNLOCKED, Config
from pipeline.signals import RFID
from pipeline.simulation import pmu
from tests import needs
from tests.harweb.faults.wiring import circuit, listener
from tests.home import acted
from tests.live.acting import until

TWO = Config(1, (pmu.station("Spare", 0), pmu.station("East", 1, "ABC")))


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(supervisor, "EVERY_S", 0.2)


def becomes(state):
    until(lambda: Circuit.objects.get().state == state)


def counted(what):
    return Listener.objects.get().counts.get(what, 0)


@pytest.mark.parametrize("udp", [False, True])
def test_a_pmu_is_followed_through_junk_a_new_configuration_and_a_restart(home, udp):
    with supervisor.running():
        with SimulatedPmu(TWO, udp=udp) as simulated:
            simulated.stat = STAT_UNLOCKED
            simulated.set("Spare", "outage")
            own = listener(home, "pmu_udp" if udp else "pmu_tcp", simulated.port)
            circuit(home, "pmu", listener=own, address="east", channels="VA/IA, VB")
            becomes("working")
            simulated.broadcast(b"\xaa\x01\xff\xffjunk")
            until(lambda: counted("cut frames"))
            simulated.config = Config(1, (pmu.station("East", 14, "AB"),))
            simulated.set("East", "outage")
            becomes("no_power")
            until(lambda: counted("data without its configuration"))
        with SimulatedPmu(TWO, udp=udp, port=simulated.port):
            becomes("working")
            until(lambda: Fault.objects.get().ended_at)
            volts = until(PowerDetail.objects.order_by("pk").first).rows[:, 1]

    assert (volts.min(), round(volts.max(), -1)) == (0, 230)


def test_a_listener_runs_in_one_process_only_and_another_takes_over(home, server_env, tmp_path):
    with SimulatedPmu(TWO) as simulated:
        circuit(home, "pmu", listener=listener(home, "pmu_tcp", simulated.port), address="East")
        with processes.harweb("listen", log=tmp_path / "listen.log", env=server_env) as first:
            becomes("working")
            with supervisor.running() as second:
                frames = until(lambda: counted("frames"))
                until(lambda: counted("frames") > frames)
                assert not second.runners
                first.kill()
                Listener.objects.update(beat_at=timezone.now() - supervisor.LEASE)
                simulated.set("East", "outage")
                becomes("no_power")


def connected():
    until(
        lambda: Listener.objects.filter(error="", counts__isnull=False).exclude(owner="").exists()
    )


def test_a_plug_is_heard_through_junk_old_news_and_a_restart_of_the_broker(home, broker):
    own = listener(home, "mqtt", broker.port, error="Connecting")
    circuit(home, "tasmota", listener=own, address="plug")

    def says(volts, **how):
        energy = {"ENERGY": {"Voltage": volts, "Current": 0.1}}
        broker.publish("tele/plug/SENSOR", json.dumps(energy), **how)

    says(0, retain=True)
    with supervisor.running():
        until(lambda: counted("retained messages"))
        broker.publish("tele/plug/SENSOR", b"\xff{")
        says(231)
        becomes("working")
        until(lambda: counted("junk"))
        assert not Fault.objects.exists()

        broker.kill()
        until(lambda: Listener.objects.get().error)
        broker.start()
        connected()
        broker.publish("stat/plug/POWER", "OFF")
        assert until(Fault.objects.first).reason == "The plug is switched off"


def test_a_shelly_is_asked_for_its_status_over_tls(home, start_broker, authority):
    broker = start_broker(more=f"certfile {authority.pem}\nkeyfile {authority.pem}\n")
    own = listener(home, "mqtt", broker.port, tls=True)
    circuit(home, "shelly2", listener=own, address="hall/plug")

    def answer(client, _, message):
        asked = json.loads(message.payload)
        status = {"Shelly.GetStatus": {"switch:0": {"output": False}}}[asked["method"]]
        client.publish(f"{asked['src']}/rpc", json.dumps({"id": asked["id"], "result": status}))

    shelly, listening = Client(CallbackAPIVersion.VERSION2), Event()
    shelly.tls_set(authority.root)
    shelly.on_message, shelly.on_subscribe = answer, lambda *_: listening.set()
    shelly.on_connect = lambda client, *_: client.subscribe("hall/plug/rpc")
    shelly.connect("127.0.0.1", broker.port)
    shelly.loop_start()
    with ExitStack() as stack:
        stack.callback(shelly.loop_stop)
        stack.callback(shelly.disconnect)
        until(listening.is_set)
        stack.enter_context(supervisor.running())
        until(lambda: Listener.objects.get().error == "Its certificate is not trusted.")
        authority.install()
        becomes("no_power")


def test_a_message_is_acknowledged_only_once_it_is_stored(home, broker, monkeypatch):
    home.gateway.listener = listener(home, "mqtt", broker.port, error="Connecting")
    home.gateway.save()
    samples = acted([("lying", 2)], timezone.now() - timedelta(seconds=2))
    body = msgspec.msgpack.encode({"batches": [batch_of(home.sensor().serial, RFID, samples)]})

    def refuse(*args, **kwargs):
        raise OperationalError

    monkeypatch.setattr(health, "_refused_at", None)
    with monkeypatch.context() as patched, supervisor.running():
        patched.setattr(mqtt, "ingest", refuse)
        connected()
        broker.publish(f"{home.gateway.ingest_topic}/msgpack", body)
        until(lambda: health.stoppage(now=timezone.now()) is health.Stoppage.NOT_STORING)
    assert not ReadingBatch.objects.exists()

    with supervisor.running():
        assert len(until(ReadingBatch.objects.first).samples) == len(samples)


def test_a_gateways_json_is_ingested_and_junk_on_its_topic_is_skipped(home, broker):
    home.gateway.listener = listener(home, "mqtt", broker.port, error="Connecting")
    home.gateway.save()
    batch = batch_of(home.sensor().serial, RFID, acted([("lying", 2)], timezone.now()))

    with supervisor.running():
        connected()
        for body in (b"\xff", b"[" * 9999, msgspec.json.encode({"batches": [batch]})):
            broker.publish(home.gateway.ingest_topic, body)
        until(lambda: (counted("junk"), counted("messages")) == (2, 1))

    assert ReadingBatch.objects.count() == 1


def test_a_gateways_queued_heartbeat_is_no_sign_of_life(home, broker):
    home.gateway.listener = listener(home, "mqtt", broker.port, error="Connecting")
    home.gateway.save()
    beat, gateway = b'{"batches": []}', Gateway.objects.filter(pk=home.gateway.pk)
    with supervisor.running():
        connected()
    gateway.update(seen_at=None)
    Listener.objects.update(counts={}, error="Connecting")
    broker.publish(home.gateway.ingest_topic, beat)

    with supervisor.running():
        until(lambda: counted("queued messages"))
        assert gateway.get().seen_at is None
        broker.publish(home.gateway.ingest_topic, beat)
        until(lambda: gateway.get().seen_at)


def test_a_readers_sensor_tags_become_batches(home, monkeypatch):
    emulator = needs.module("llrpkit.emulator")
    epcs = ["0b00c000800060000000002a", "e20000000000000000000001"]
    reader = emulator.LLRPEmulator(tags=[emulator.EmulatedTag(bytes.fromhex(e)) for e in epcs])
    client, sent = needs.module("llrpkit.client").LLRPClient, []
    transact = client.transact
    monkeypatch.setattr(
        client,
        "transact",
        lambda own, asked, **how: sent.append(asked) or transact(own, asked, **how),
    )
    loop = asyncio.new_event_loop()
    loop.run_until_complete(reader.start())
    Thread(target=loop.run_forever, daemon=True).start()
    Sensor.objects.create(gateway=home.gateway, serial="002a", signal="rfid")
    home.gateway.listener = listener(home, "llrp", reader.port)
    home.gateway.save()

    with ExitStack() as stack:
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        stack.callback(lambda: asyncio.run_coroutine_threadsafe(reader.stop(), loop).result(10))
        stack.enter_context(supervisor.running())
        *first, rssi_dbm, _, _ = until(ReadingBatch.objects.first).samples.values[0]
        until(lambda: counted("other tags"))

    assert first == [0, 1, -0.5, 1]
    assert -70 < rssi_dbm < -40
    custom = [setting for asked in sent for setting in getattr(asked, "custom", ())]
    assert [own.link_monitor_mode for own in custom if hasattr(own, "link_monitor_mode")] == [1]


@pytest.mark.long
def test_each_state_and_recovery_reaches_the_browser_from_the_simulators_socket(
    home, server, browser_of
):
    resident = home.resident("Edith Marlow", taught=False)
    board = browser_of(home.nurse, server.url)
    board.goto("/")
    page = browser_of(home.staff("technician"), server.url)
    state = page.locator("#tree .state").first
    with SimulatedPmu(TWO) as simulated:
        page.goto("/")
        page.get_by_label("Add a listener").click()
        page.get_by_label("Protocol").select_option("pmu_tcp")
        for label, text in {"Name": "PMU", "Host": "127.0.0.1", "Port": simulated.port}.items():
            page.get_by_label(label, exact=True).fill(str(text))
        page.get_by_role("button", name="Save").click()
        circuit(home, "pmu", listener=until(Listener.objects.first), address="East")
        page.goto("/")
        expect(state).to_have_text("Working")

        for condition, words in [
            ("overload", "Faulty"),
            ("short", "Short circuit"),
            ("normal", "Working"),
            ("outage", "No power"),
        ]:
            simulated.set("East", condition)
            expect(state).to_have_text(words)
        expect(board.locator(".card")).to_contain_text([f"Not monitored: {resident.name}"])
        assert resident.name not in page.content()
        assert Axe().run(page).response["violations"] == []
        simulated.set("East", "normal")
        expect(state).to_have_text("Working")
        expect(board.locator(".card").last).to_contain_text("Power is normal again")

        page.locator(".faults a").last.click()
        expect(page.locator(".chart .main-svg").first).to_be_visible()
        assert Axe().run(page).response["violations"] == []
