"""The guard on outward requests. Every connection that is tried is to the tests' own receiver."""

from importlib import import_module

import pytest
from apprise.plugins import N_MGR
from django.apps import apps

from harweb.alerts import transports
from harweb.alerts.rules.base import Priority
from harweb.core import outbound
from harweb.integrations.models import AllowedNetwork
from pipeline.errors import InputError
from tests.receiver import Receiver

# These addresses are only ever handed to `refusal`, which connects nowhere.
PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
255.255.255.255 ::1 :: fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::
::10.0.0.1"""
PUBLIC = "93.184.216.34"
HOME = ["192.168.4.0/24", "ntfy.lan"]
MESSAGE = transports.Message("Title", "Body", Priority.HIGH)


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


@pytest.mark.parametrize("address", PRIVATE.split())
def test_a_private_address_is_refused_even_beside_a_public_one(address):
    assert "private address" in outbound.refusal([PUBLIC, address], HOME, encrypted=True)


def test_an_allowed_address_passes_and_a_public_one_needs_encryption():
    assert not outbound.refusal(["192.168.4.20", "::ffff:192.168.4.21"], HOME, encrypted=False)
    assert not outbound.refusal([PUBLIC, "2606:2800:220:1::1"], [], encrypted=True)
    assert "https" in outbound.refusal([PUBLIC], [], encrypted=False)


@pytest.mark.parametrize(
    "url", ["ftp://a/", "file:///etc", "http://", "a.example", "http://a:99999"]
)
def test_only_a_web_address_will_do(url):
    with pytest.raises(InputError):
        outbound.parse_url(url)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_contacts_and_webhooks_reach_a_private_host_only_once_it_is_allowed(receiver, host):
    place = f"{host}:{receiver.server_port}"

    def errors(allowed):
        contact = transports.send(f"json://{place}", MESSAGE, set(), allowed)
        return contact.error, outbound.request("POST", f"http://{place}", allowed)[1]

    assert all("private address" in error for error in errors(HOME))
    assert receiver.got == []
    assert errors([host]) == ("", "HTTP 200")


def test_a_host_that_only_apprise_knows_is_checked_as_it_connects(receiver, monkeypatch):
    monkeypatch.setattr(N_MGR["pover"], "notify_url", receiver.url)

    outcome = transports.send("pover://user@token", MESSAGE, set(), [])

    assert "private address" in outcome.error
    assert receiver.got == []


def test_contacts_from_before_the_guard_keep_working(home, receiver):
    migration = import_module("harweb.integrations.migrations.0003_allow_existing_contacts")
    local = [f"ntfy://{host}:{receiver.server_port}/topic" for host in ("127.0.0.1", "localhost")]
    discord = "discord://1234567890/abcdefghijklmnop"
    others = ["a@example.org", "pover://user@token", f"{discord}?template=look.json&tts=no"]
    for address in (*local, *others, "fcm://project/device?keyfile=key.json"):
        home.ward.contacts.create(name="Old", address=address, after_s=0)

    migration.allow_existing_contacts(apps, None)

    allowed = outbound.allowed_networks()
    *_, plain, with_key = home.ward.contacts.all()
    assert [transports.send(address, MESSAGE, set(), allowed).error for address in local] == [
        "",
        "",
    ]
    assert sorted(set(allowed) - set(migration.proxies())) == ["127.0.0.1", "localhost"]
    assert plain.address == f"{discord}?tts=no"
    assert "file" in with_key.error
    for entry in AllowedNetwork.objects.all():
        entry.full_clean()
