from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from standardwebhooks import Webhook

from harweb.dashboard.state import View, live_state
from harweb.integrations import addresses, feed, webhooks
from harweb.integrations.models import AllowedNetwork
from pipeline.errors import InputError
from tests.home import Home
from tests.receiver import Receiver

# These addresses are only ever handed to the guard, which connects nowhere.
PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1
255.255.255.255 ::1 :: fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::
::10.0.0.1"""
PUBLIC = "93.184.216.34"


@pytest.mark.parametrize("address", PRIVATE.split())
def test_a_private_address_is_refused_even_beside_a_public_one(address):
    with pytest.raises(InputError, match="private address"):
        addresses.check([PUBLIC, address], ["192.168.4.0/24"], encrypted=True)


def test_an_allowed_address_passes_and_a_public_one_needs_https():
    addresses.check(["192.168.4.20", "::ffff:192.168.4.21"], ["192.168.4.0/24"], encrypted=False)
    addresses.check([PUBLIC, "2606:2800:220:1::1"], [], encrypted=True)
    with pytest.raises(InputError, match="https"):
        addresses.check([PUBLIC], [], encrypted=False)


@pytest.mark.parametrize(
    "url", ["ftp://a/", "file:///etc", "http://", "a.example", "http://a:99999"]
)
def test_only_a_web_address_will_do(url):
    with pytest.raises(InputError):
        addresses.parse_url(url)


@pytest.fixture
def hooked(transactional_db):
    """A ward whose webhook leads to a receiver that an administrator has allowed."""
    AllowedNetwork.objects.create(network="127.0.0.1", reason="Test")
    with Receiver() as receiver:
        home = Home()
        url = f"{receiver.url}/s3cret-path"
        hook = home.ward.webhooks.create(name="Call", url=url, types=["resident.admitted"])
        yield home, hook, receiver


def send(after_s=0):
    feed.publish(now=timezone.now())
    for thread in webhooks.send_due(now=timezone.now() + timedelta(seconds=after_s)):
        thread.join()


def test_a_delivery_is_signed_and_retried_and_follows_no_redirect(hooked, caplog):
    home, hook, receiver = hooked
    receiver.statuses = [500, 307]
    Home("Oak").resident(signal=None)
    resident = home.resident(signal=None)

    for after_s in (0, 1, 2, 60):
        send(after_s)

    assert [got.path for got in receiver.got] == ["/s3cret-path"] * 3
    assert len({got.headers["webhook-id"] for got in receiver.got}) == 1
    event = Webhook(hook.secret).verify(receiver.got[-1].body, dict(receiver.got[-1].headers))
    assert event["data"]["resident"] == resident.pk
    assert hook.deliveries.get().sent_at
    assert "redirects are not followed" in caplog.text
    assert "s3cret" not in caplog.text


def test_the_board_warns_while_a_receiver_keeps_failing(hooked):
    home, _, receiver = hooked
    receiver.statuses = [503] * 3
    home.resident(signal=None)

    warnings = []
    for after_s in (0, 1, 2, 5):
        send(after_s)
        warnings.append(live_state(View((home.ward.pk,)), now=timezone.now())["warning"])

    assert warnings == ["", "", "Messages to Call are not getting through.", ""]


def test_the_test_button_logs_its_result_and_stops_when_no_longer_allowed(hooked, client):
    home, hook, receiver = hooked
    client.force_login(home.staff("manager"))

    client.post(reverse("test_webhook", args=[hook.pk]))
    send()
    AllowedNetwork.objects.all().delete()
    client.post(reverse("test_webhook", args=[hook.pk]))
    send()

    log = client.get(reverse("webhooks", args=[home.ward.pk])).text
    assert len(receiver.got) == 1
    assert "HTTP 200" in log
    assert "is a private address" in log
    assert "s3cret" not in log
