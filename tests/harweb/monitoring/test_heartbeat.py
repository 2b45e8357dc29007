import threading

import pytest
from django.urls import reverse

from harweb.board.state import View, live_state
from harweb.integrations.models import AllowedNetwork, Heartbeat
from harweb.monitoring import health, heartbeat
from harweb.operations import doctor
from tests.home import NIGHT, Home, acted, later
from tests.live.acting import until
from tests.receiver import Receiver


@pytest.fixture
def watcher(transactional_db):
    AllowedNetwork.objects.create(network="127.0.0.1", reason="Test")
    with Receiver() as receiver:
        heartbeat.set_address(f"{receiver.url}/api/push/s3cret?status=up", by=None, now=NIGHT)
        yield receiver


def calls_by(watcher, seconds, sweeping=True):
    if sweeping:
        health.beat(now=later(seconds))
    for thread in heartbeat.send_due(now=later(seconds)):
        thread.join()
    return len(watcher.got)


def test_it_is_sent_twice_a_minute_and_only_while_monitoring_works(watcher):
    home = Home()
    assert [calls_by(watcher, seconds) for seconds in (0, 10, 31)] == [1, 1, 2]
    assert calls_by(watcher, 100, sweeping=False) == 2
    assert calls_by(watcher, 101) == 3
    assert calls_by(watcher, -3600) == 4

    home.post(home.resident().sensor, acted([("lying", 5)], NIGHT), now=later(110))

    assert calls_by(watcher, 200) == 4
    assert watcher.got[0].path == "/api/push/s3cret?status=up"


def test_a_watcher_that_hangs_does_not_hold_up_the_sweep(watcher):
    release = threading.Event()
    watcher.answer = lambda request: release.wait(60) and 200

    Home().sweep(NIGHT)

    until(lambda: watcher.got)
    assert Heartbeat.objects.values_list("sent_at", "error").get() == (None, "")
    release.set()
    until(Heartbeat.objects.exclude(sent_at=None).exists)


def test_the_board_the_doctor_and_getting_started_say_what_is_missing(watcher, client):
    home = Home()
    client.force_login(home.staff("administrator"))

    def told():
        state = live_state(View((home.ward.pk,), board_of=home.ward.pk), now=NIGHT)
        assert state["warning"] == ""
        findings = " ".join(finding.text for finding in doctor.CHECKS["Messages"]())
        return [state["advice"], findings, client.get(reverse("start", args=[home.ward.pk])).text]

    watcher.statuses = [404]
    calls_by(watcher, 0)
    assert all("not getting through. HTTP 404" in text for text in told())
    assert "s3cret" not in client.get(reverse("heartbeat")).text
    client.post(reverse("heartbeat"), {"stop": "", "confirmed": ""})
    assert all("No heartbeat is set" in text and "has no contact" in text for text in told())

    client.post(reverse("heartbeat"), {"url": watcher.url})
    refused = client.post(reverse("heartbeat"), {"url": "file:///ping"})
    home.ward.contacts.create(name="On call", address="a@example.org", after_s=60)

    assert "starts with https://" in refused.text
    assert not any("heartbeat is set, so" in text or "has no contact" in text for text in told())
