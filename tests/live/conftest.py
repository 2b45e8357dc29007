"""Real servers and a real browser. They share the test database, so tests can use the ORM."""

import getpass
import json
import socket
from contextlib import ExitStack
from datetime import timedelta
from functools import partial

import pytest
from django.conf import settings
from django.db import connection
from django.test import Client
from django.test.testcases import LiveServerThread
from django.utils import timezone
from paho.mqtt import client as mqtt
from paho.mqtt import publish
from paho.mqtt.enums import CallbackAPIVersion
from playwright.sync_api import expect, sync_playwright

from harweb.bench import processes
from harweb.bench.cluster import Cluster
from harweb.bench.processes import Web
from tests import needs
from tests.home import Home
from tests.zigbee import ANSWER, ASK, KIT, LIST, STATE

# Generous, because these tests check what happens and benchmarks check how soon.
expect.set_options(timeout=45_000)
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
CHROMIUM_FLAGS = [
    "--autoplay-policy=document-user-activation-required",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]


@pytest.fixture
def home(transactional_db):
    return Home(since=timezone.now() - timedelta(days=1))


@pytest.fixture
def server_env(home, postgres):
    env = {"HARWEB_DATA_DIR": str(settings.DATA_DIR), "HARWEB_TIME_ZONE": settings.TIME_ZONE}
    if postgres:
        env["DATABASE_URL"] = (
            f"{postgres.url.rpartition('/')[0]}/{connection.settings_dict['NAME']}"
        )
    return env


@pytest.fixture
def server(server_env, tmp_path):
    """One process that does everything, as in embedded mode."""
    with Web(tmp_path, server_env) as web:
        yield web.wait()
    print(web.log.read_text())


@pytest.fixture
def start_cluster(server_env, postgres, tmp_path, request):
    needs.program("redis-server")
    if not postgres:
        needs.missing("the tests are not running on PostgreSQL")

    def start(**shape):
        cluster = Cluster(tmp_path, server_env, **shape)
        logs = [process.log for process in cluster.processes.values()]
        request.addfinalizer(lambda: [print(log.read_text()[-4000:]) for log in logs])
        request.addfinalizer(cluster.close)
        return cluster.__enter__().wait()

    return start


@pytest.fixture
def start_broker(tmp_path):
    """Return a function that starts Mosquitto on loopback, with ``acl`` as its access list."""

    def start(acl="topic readwrite #\n", more=""):
        port = processes.free_port()
        (tmp_path / "acl").write_text(acl)
        own = f"user {getpass.getuser()}\nacl_file {tmp_path / 'acl'}\nallow_anonymous true"
        (tmp_path / "conf").write_text(f"{own}\nlistener {port} 127.0.0.1\n{more}")
        words = [needs.program("mosquitto"), "-c", tmp_path / "conf"]

        def answers():
            return not socket.create_connection(("127.0.0.1", port)).close()

        process = stack.enter_context(processes.Process(words, tmp_path / "broker.log", answers))
        process.port = port
        process.publish = partial(publish.single, qos=1, hostname="127.0.0.1", port=port)
        return process.wait()

    with ExitStack() as stack:
        yield start


@pytest.fixture
def broker(start_broker):
    return start_broker()


@pytest.fixture(scope="module")
def chromium():
    path = needs.program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


def sign_in(context, user, url):
    (client := Client()).force_login(user)
    session = client.cookies[settings.SESSION_COOKIE_NAME]
    context.add_cookies([{"name": session.key, "value": session.value, "url": url}])


@pytest.fixture
def browser_of(chromium):
    """Return a function that gives a fresh browser's page, signed in without any click.

    It is in the home's zone, which is not UTC, unless it is given a ``timezone_id``.
    """
    contexts, problems = [], []

    def page_for(user, url, **options):
        options.setdefault("timezone_id", settings.TIME_ZONE)
        contexts.append(context := chromium.new_context(base_url=url, **options))
        context.set_default_timeout(45_000)
        if user:
            sign_in(context, user, url)
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on(
            "console", lambda m: "Content Security Policy" in m.text and problems.append(m.text)
        )
        return page

    yield page_for
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def ward(home, held_out):
    """A resident in each of the two real rooms, with a trial that its model has not seen."""
    residents = []
    for room in (1, 2):
        bundle, trial = held_out(room)
        residents.append(resident := home.resident(f"Trial {room}", bundle=bundle))
        resident.bundle, resident.trial = bundle, trial
    return residents


@pytest.fixture
def page_server(transactional_db):
    """The address of pages that this process serves, with no sockets and no monitoring."""
    thread = LiveServerThread("127.0.0.1", lambda pages: pages)
    thread.start()
    thread.is_ready.wait()
    yield f"http://127.0.0.1:{thread.port}"
    thread.terminate()


@pytest.fixture
def bridge(broker):
    """It speaks as Zigbee2MQTT does, and started long ago."""
    client = mqtt.Client(CallbackAPIVersion.VERSION2)
    client.will_set(STATE, '{"state":"offline"}', retain=True)
    client.on_message = lambda *_: client.publish(ANSWER, '{"status":"ok"}')
    client.connect("127.0.0.1", broker.port)
    client.subscribe(ASK)
    client.loop_start()
    client.publish(STATE, '{"state":"online"}', 1, retain=True)
    client.publish(LIST, json.dumps(KIT), 1, retain=True).wait_for_publish()
    client.says = lambda name, **fields: client.publish(f"zigbee2mqtt/{name}", json.dumps(fields))
    yield client
    client.disconnect()
    client.loop_stop()
