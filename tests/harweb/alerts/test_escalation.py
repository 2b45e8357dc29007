import json
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from types import SimpleNamespace
from uuid import uuid4

import pytest
import time_machine
from aiosmtpd.controller import Controller

from harweb.alerts import actions, delivery, escalation
from harweb.alerts.models import Alert, Delivery, Screen
from harweb.alerts.states import Outcome
from harweb.bench.processes import free_port
from harweb.dashboard.state import View, live_state
from harweb.monitoring.sweep import sweep_deadlines
from tests.home import GETS_UP, later
from tests.live.acting import until

RAISED_S = 30


@pytest.fixture
def chain(home):
    for name, after_s in (("Charge nurse", 120), ("Manager", 300)):
        home.ward.contacts.create(name=name, address=f"{name[0]}@example.org", after_s=after_s)


def raise_alert(home, name="Test Resident"):
    home.act(home.resident(name), GETS_UP, now=later(RAISED_S))
    return Alert.objects.first()


def told_by(home, seconds, sound_on=True):
    """Return who has been told, that long after the alert, with a screen open in the ward."""
    now = later(RAISED_S + seconds)
    Screen.objects.create(
        socket=uuid4(), ward=home.ward, user=home.nurse, seen_at=now, sound_on=sound_on
    )
    escalation.escalate_due(now=now)
    return list(Delivery.objects.order_by("pk").values_list("to", flat=True))


def test_a_sweep_that_fails_in_one_step_still_escalates_and_says_so(home, chain, monkeypatch):
    raise_alert(home)
    monkeypatch.setattr("harweb.faults.review.review", lambda **given: 1 / 0)
    monkeypatch.setattr(delivery, "send_due", lambda now: None)

    sweep_deadlines(now=(now := later(RAISED_S + 120)))

    assert Delivery.objects.get().to == "Charge nurse"
    assert "stopped" in live_state(View((home.ward.pk,)), now=now)["trouble"]


def test_sent_is_not_seen_so_an_unclaimed_alert_goes_along_the_chain(home, chain):
    raise_alert(home)

    assert told_by(home, 119) == []
    assert told_by(home, 120) == told_by(home, 120) == ["Charge nurse"]
    Delivery.objects.update(sent_at=later(150), try_at=None)
    assert told_by(home, 300) == ["Charge nurse", "Manager"]
    assert told_by(home, 300 + 1800) == ["Charge nurse", "Manager", "Manager"]


def test_a_claim_stops_the_chain_until_it_has_stood_unresolved_for_ten_minutes(home, chain):
    alert = raise_alert(home)
    actions.claim_alert(alert.pk, by=home.nurse, now=later(RAISED_S))

    assert told_by(home, 599) == []
    assert told_by(home, 600) == ["Charge nurse"]
    assert Alert.objects.get().state == "open"


def test_a_resolved_alert_goes_no_further(home, chain):
    alert = raise_alert(home)
    told_by(home, 120)

    actions.resolve_alert(alert.pk, Outcome.REAL, by=home.nurse, now=later(160))

    assert told_by(home, 9999) == ["Charge nurse"]
    assert Delivery.objects.get().try_at is None


def test_a_deadline_that_passed_during_a_restart_fires_at_once(home, chain):
    raise_alert(home)

    assert told_by(home, 4000) == ["Charge nurse"]


def test_with_no_screen_that_can_sound_the_first_contact_hears_at_once(home, chain):
    raise_alert(home)

    assert told_by(home, 1, sound_on=False) == told_by(home, 2, sound_on=False) == ["Charge nurse"]


def test_a_screen_that_has_stopped_answering_does_not_count(home, chain):
    raise_alert(home)
    assert told_by(home, 1) == []

    escalation.escalate_due(now=later(RAISED_S + 17))

    assert Delivery.objects.count() == 1


def test_a_contact_added_later_hears_of_an_alert_that_is_still_open(home):
    raise_alert(home)
    contact = home.ward.contacts.model(
        ward=home.ward, name="New", address="n@example.org", after_s=0
    )

    escalation.add_contact(contact, now=later(60))

    assert told_by(home, 60) == ["New"]


@pytest.fixture
def service():
    """A notification service on loopback: /slow waits, and /flaky fails once."""
    got, release = [], Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            got.append(
                (self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            if self.path == "/slow":
                release.wait(60)
            is_first_flake = [path for path, _ in got] == ["/flaky"]
            self.send_response(500 if is_first_flake else 200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(
            url=f"json://127.0.0.1:{server.server_port}", got=got, release=release
        )
        release.set()
        server.shutdown()


def send(seconds):
    with time_machine.travel(now := later(seconds), tick=False):
        escalation.escalate_due(now=now)
        for thread in delivery.send_due(now=now):
            thread.join()


def test_a_failed_message_is_shown_and_tried_again(transactional_db, home, service):
    home.ward.contacts.create(name="Pager", address=f"{service.url}/flaky", after_s=0)
    raise_alert(home)

    send(40)
    assert Delivery.objects.get().sent_at is None
    assert "Pager" in live_state(View((home.ward.pk,)), now=later(40))["warning"]
    send(43)

    assert (Delivery.objects.get().sent_at, len(service.got)) == (later(43), 2)
    assert live_state(View((home.ward.pk,)), now=later(43))["warning"] == ""


def test_a_message_whose_sender_died_is_sent_after_its_lease(transactional_db, home, service):
    contact = home.ward.contacts.create(name="Pager", address=service.url, after_s=0)
    delivery.queue(contact, "Title", "Body", now=later(0))
    Delivery.objects.update(sending=True, try_at=later(60))

    send(59)
    assert service.got == []
    send(60)
    assert len(service.got) == 1


def test_a_slow_channel_delays_no_other(transactional_db, home, service):
    for path in ("slow", "quick"):
        home.ward.contacts.create(name=path, address=f"{service.url}/{path}?rto=90", after_s=0)
    raise_alert(home)
    escalation.escalate_due(now=later(40))

    threads = delivery.send_due(now=later(40))

    until(Delivery.objects.filter(to="quick", sent_at__isnull=False).exists)
    assert Delivery.objects.get(to="slow").sent_at is None
    service.release.set()
    for thread in threads:
        thread.join()


@pytest.mark.parametrize("names_residents", [False, True])
def test_an_email_names_the_room_and_a_name_stays_text(
    transactional_db, home, settings, names_residents
):
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(
                (envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default))
            )
            return "250 OK"

    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    smtp = Controller(inbox := Inbox(), "127.0.0.1", settings.EMAIL_PORT, ready_timeout=60)
    smtp.start()
    home.ward.contacts.create(
        name="Mail", address="m@example.org", after_s=0, names_residents=names_residents
    )
    raise_alert(home, "<b>Zoë</b>\nBcc: x@example.org")

    send(40)
    smtp.stop()

    [(recipients, mail)] = inbox
    named = "<b>Zoë</b> Bcc: x@example.org, " * names_residents
    assert (recipients, mail["Subject"].strip()) == (
        ["m@example.org"],
        f"Bed exit: {named}Room 1, Linden",
    )
    assert mail.get_content_type() == "text/plain"
    assert "Zoë" not in mail.get_content()
