import json
from datetime import timedelta
from threading import Event

import pytest
from django.urls import reverse
from django.utils import timezone
from standardwebhooks import Webhook

from harweb.board.state import View, live_state
from harweb.integrations import feed
from harweb.integrations.models import AllowedNetwork
from harweb.webhooks import sending
from tests.harweb.alerts.raising import open_alerts
from tests.home import Home
from tests.live.acting import until
from tests.receiver import Receiver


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
    for thread in sending.send_due(now=timezone.now() + timedelta(seconds=after_s)):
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


def test_the_board_warns_of_a_receiver_that_hangs_within_seconds(hooked):
    home, _, receiver = hooked
    release = Event()
    receiver.answer = lambda request: release.wait(60) and 200
    home.resident(signal=None)
    feed.publish(now=(now := timezone.now()))

    [thread] = sending.send_due(now=now)
    until(lambda: receiver.got)
    warning = live_state(View((home.ward.pk,)), now=now + timedelta(seconds=11))["warning"]
    release.set()
    thread.join()

    assert warning == "Messages to Call are not getting through."


def test_a_fall_is_posted_ahead_of_the_exits_before_it(hooked):
    home, hook, receiver = hooked
    hook.types = []
    hook.save()
    for alert in open_alerts(home, "bed_exit", "high", 3) + open_alerts(home, "fall", "high"):
        alert.events.create(move="raised", at=timezone.now())

    send()

    kinds = [json.loads(got.body)["data"]["kind"] for got in receiver.got]
    assert kinds == ["fall", "bed_exit", "bed_exit", "bed_exit"]
