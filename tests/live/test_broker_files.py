"""The compose file's broker, on a Mosquitto started here. Only paths and the port differ."""

import getpass
import os
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from harweb.bench import processes
from tests import needs
from tests.live.acting import until
from tests.live.composed import DOCKER, compose_services

RELEASED = {"POSTGRES_PASSWORD": "x", "HARWEB_HOST": "ward.example.org", "HARWEB_TIME_ZONE": "UTC"}
PASSWORDS = {"listener": "one", "zigbee2mqtt": "two", "7": "th*ree", "mat": "fo:ur"}
TYPED = RELEASED | {
    "MQTT_PASSWORD": "one",
    "ZIGBEE_MQTT_PASSWORD": "two",
    "MQTT_DEVICES": "7:th*ree mat:fo:ur",
}


@pytest.fixture
def broker_with(tmp_path):
    def start(typed, without=()):
        port, service = processes.free_port(), compose_services(typed)["mosquitto"]
        for folder in ("config", "data"):
            (tmp_path / folder).mkdir()
        for file in (DOCKER / "mosquitto").iterdir():
            lines = [line for line in file.read_text().splitlines() if not line.startswith(without)]
            text = "\n".join(lines).replace("/mosquitto/", f"{tmp_path}/")
            here = f"user {getpass.getuser()}\nlistener {port} 127.0.0.1"
            (tmp_path / "config" / file.name).write_text(text.replace("listener 1883", here) + "\n")
        words = [word.replace("/mosquitto/", f"{tmp_path}/") for word in service["command"]]
        path = f"{Path(needs.program('mosquitto')).parent}:{os.environ['PATH']}"
        process = processes.Process(
            words,
            tmp_path / "log",
            lambda: not socket.create_connection(("127.0.0.1", port)).close(),
            env=service["environment"] | {"PATH": path},
        )
        broker = stack.enter_context(process).wait()
        broker.connect = lambda name, password=None: stack.enter_context(
            Account(port, name, PASSWORDS.get(name) if password is None else password)
        )
        return broker

    with ExitStack() as stack:
        yield start


class Account:
    def __init__(self, port, name, password):
        self.client = client = Client(CallbackAPIVersion.VERSION2, f"{name}", clean_session=False)
        self.answers, self.heard = [], []
        client.username_pw_set(name, password)
        client.on_connect = lambda _, __, flags, reason, more: self.answers.append(reason)
        client.on_subscribe = lambda _, __, mid, reasons, more: self.answers.extend(reasons)
        client.on_message = lambda _, __, message: self.heard.append(message.topic)
        client.connect("127.0.0.1", port)
        client.loop_start()
        self.is_in = not until(lambda: self.answers)[0].is_failure

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.disconnect()
        self.client.loop_stop()

    def is_granted(self, topic):
        self.answers.clear()
        self.client.subscribe(topic, 1)
        return not until(lambda: self.answers)[0].is_failure

    def publish(self, *topics):
        for sent in [self.client.publish(topic, "{}", 1) for topic in topics]:
            sent.wait_for_publish(30)
            assert sent.is_published()


def test_each_account_speaks_only_for_itself_and_a_denied_subscription_is_granted(broker_with):
    broker = broker_with(TYPED)
    assert not broker.connect(None).is_in
    assert not broker.connect("listener", "two").is_in
    own = {
        "listener": ["zigbee2mqtt/bridge/request/health_check", "harweb/listeners/1"],
        "zigbee2mqtt": ["zigbee2mqtt/Room 1/bed", "homeassistant/binary_sensor/0x1/contact/config"],
        "7": ["harweb/gateways/7/ingest", "harweb/gateways/7/ingest/msgpack"],
        "mat": ["mat/binary_sensor/bed/state", "tele/mat/SENSOR"],
    }
    accounts = {name: broker.connect(name) for name in own}
    assert all(account.is_granted("#") for account in accounts.values())

    for name in ("listener", "7", "mat"):
        accounts[name].publish("zigbee2mqtt/Room 1/button", "harweb/gateways/8/ingest")
    for name, topics in own.items():
        accounts[name].publish(*topics)

    everything = [topic for topics in own.values() for topic in topics]
    until(lambda: everything[-1] in accounts["listener"].heard and accounts["mat"].heard)
    assert accounts["listener"].heard == everything
    assert accounts["mat"].heard == own["mat"][:1]


@pytest.mark.parametrize(("without", "kept"), [((), 1500), (("max_queued",), 1000)])
def test_what_comes_while_harweb_is_away_outlasts_a_restart(broker_with, without, kept):
    broker = broker_with(TYPED, without)
    with broker.connect("listener") as listener:
        assert listener.is_granted("#")
    with broker.connect("zigbee2mqtt") as bridge:
        bridge.publish(*["zigbee2mqtt/button"] * 1500)
    broker.child.terminate()
    broker.child.wait(30)
    broker.start()
    broker.wait()

    listener = broker.connect("listener")
    until(lambda: len(listener.heard) >= 1000)
    broker.connect("mat").publish("mat/last")

    until(lambda: "mat/last" in listener.heard)
    assert listener.heard.count("zigbee2mqtt/button") == kept


def test_with_no_passwords_in_an_older_env_it_starts_and_lets_nobody_in(broker_with):
    broker = broker_with(RELEASED)

    assert not broker.connect("listener", "").is_in
