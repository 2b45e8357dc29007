"""Messages to contacts, sent to a mail server and a web service that the tests start."""

import json
from email import message_from_bytes, policy
from threading import Event
from urllib.parse import parse_qs

import pytest
import time_machine
from aiosmtpd.controller import Controller
from apprise.plugins import N_MGR, opsgenie
from django.core.exceptions import ValidationError
from django.urls import reverse

from harweb.alerts import actions, delivery, escalation, transports
from harweb.alerts.models import Alert, Contact, Delivery
from harweb.alerts.states import Outcome
from harweb.alerts.transports import apprise_url
from harweb.bench.processes import free_port
from harweb.board.state import View, live_state
from harweb.integrations.models import AllowedNetwork
from tests.harweb.alerts.raising import open_alerts
from tests.home import GETS_UP, Home, later
from tests.live.acting import until
from tests.receiver import Receiver

TWILIO = f"twilio://AC{'a' * 32}:{'b' * 32}@15550100000"


@pytest.fixture
def home(transactional_db):
    return Home()


@pytest.fixture
def service(home):
    AllowedNetwork.objects.create(network="127.0.0.1", reason="Test")
    with Receiver() as receiver:
        receiver.host = receiver.url.removeprefix("http://")
        yield receiver


class Inbox(list):
    refusal = ""

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        self[-1].recipients = envelope.rcpt_tos
        return "250 OK"

    @property
    def subjects(self):
        return [mail["Subject"].strip() for mail in self]


@pytest.fixture
def inbox(home, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    smtp = Controller(inbox := Inbox(), "127.0.0.1", settings.EMAIL_PORT, ready_timeout=60)
    smtp.start()
    contact(home, "m@example.org")
    yield inbox
    smtp.stop()


def contact(home, address, name="Pager"):
    return home.ward.contacts.create(name=name, address=address, after_s=0)


def send(*seconds):
    for now in map(later, seconds):
        with time_machine.travel(now, tick=False):
            escalation.escalate_due(now=now)
            for thread in delivery.send_due(now=now):
                thread.join()


def warning(home, seconds):
    return live_state(View((home.ward.pk,)), now=later(seconds))["warning"]


def test_a_failed_message_is_shown_with_its_cause_and_tried_again(home, service, client, capfd):
    contact(home, f"ntfy://{service.host}/s3cret-topic")
    service.statuses = [403]
    open_alerts(home, "fall", "high")
    client.force_login(home.staff("manager"))

    send(0)
    page = client.get(reverse("reach", args=[home.ward.pk])).text
    assert "Pager" in warning(home, 0)
    assert "403" in Contact.objects.get().error
    assert "Not getting through" in page
    assert "s3cret" not in page + capfd.readouterr().err
    send(3)

    assert (Delivery.objects.get().sent_at, len(service.got)) == (later(3), 2)
    assert warning(home, 60) == ""


def test_a_contact_stays_broken_when_the_alert_is_resolved_until_a_test_gets_through(home, service):
    pager = contact(home, f"json://{service.host}")
    service.statuses = [307]
    [alert] = open_alerts(home, "fall", "high")

    send(0)
    actions.resolve_alert(alert.pk, Outcome.REAL, by=home.nurse, now=later(1))
    send(60)
    assert "Pager" in warning(home, 86400)
    delivery.queue_test(pager, now=later(61))
    send(61)

    assert warning(home, 86400) == ""
    assert [got.path for got in service.got] == ["/", "/"]


def test_a_service_that_is_not_listening_says_so(home, service):
    contact(home, f"json://127.0.0.1:{service.server_port}")
    service.__exit__()
    open_alerts(home, "fall", "high")

    send(0)

    assert Delivery.objects.get().error == "It refused the connection."


def test_a_message_whose_sender_died_is_sent_after_its_lease(home, service):
    delivery.queue_test(contact(home, f"json://{service.host}"), now=later(0))
    Delivery.objects.update(sending=True, try_at=later(60))

    send(59)
    assert service.got == []
    send(60)
    assert len(service.got) == 1


def test_a_hanging_contact_delays_no_other_and_shows_within_seconds(home, service):
    release = Event()
    service.answer = lambda request: (request.path == "/quick" or release.wait(60)) and 200
    for path in ("slow", "quick"):
        contact(home, f"json://{service.host}/{path}?rto=90", path)
    open_alerts(home, "fall", "high")
    escalation.escalate_due(now=later(0))

    threads = delivery.send_due(now=later(0))
    until(lambda: len(service.got) == 2 and Delivery.objects.exclude(sent_at=None).exists())
    shown = warning(home, 11)
    release.set()
    for thread in threads:
        thread.join()

    assert shown == "Messages to slow are not getting through."


def test_with_one_bad_recipient_of_two_the_good_one_gets_one_copy(home, service):
    service.answer = lambda request: 403 if b"bad" in request.body else 200
    contact(home, f"ntfy://{service.host}/good/bad")
    open_alerts(home, "bed_exit", "low")

    send(0, 60, 120)

    topics = [json.loads(got.body)["topic"] for got in service.got]
    assert sorted(topics) == ["bad", "bad", "bad", "good"]
    assert Contact.objects.get().error.startswith("Only some recipients")


def test_each_service_is_told_how_urgent_an_alert_is(home, service, monkeypatch):
    # These two are hosted, so their addresses are turned to the test's own service.
    monkeypatch.setattr(N_MGR["pover"], "notify_url", f"{service.url}/pushover")

    monkeypatch.setitem(opsgenie.OPSGENIE_API_LOOKUP, "us", f"{service.url}/opsgenie")
    contact(home, f"ntfy://{service.host}/topic")
    contact(home, "pover://user@token")
    contact(home, "opsgenie://key")
    service.bodies["/opsgenie"] = {"requestId": "1"}

    for seconds, priority in enumerate(("high", "medium", "low")):
        open_alerts(home, "bed_exit", priority, at=later(seconds))
        send(seconds)

    def sent_to(path):
        return [got for got in service.got if got.path == path]

    pushed = [parse_qs(got.body.decode()) for got in sent_to("/pushover")]
    assert [got.headers["X-Priority"] for got in sent_to("/")] == ["max", "high", None]
    assert [form["priority"] for form in pushed] == [["2"], ["1"], ["0"]]
    assert (pushed[0]["retry"], pushed[0]["expire"]) == (["60"], ["300"])
    assert [json.loads(got.body)["priority"] for got in sent_to("/opsgenie")] == ["P1", "P2", "P3"]


def test_the_priorities_are_ones_that_apprise_knows():
    services = {plugin.__name__: plugin for plugin in N_MGR.plugins()}

    for name, (parameter, *values) in apprise_url.URGENCY.items():
        assert set(values) <= set(map(str, services[name].template_args[parameter]["values"]))


def test_an_address_with_its_own_priority_keeps_it_except_for_a_high_alert():
    address, priority = "ntfys://topic?priority=min", apprise_url.Priority

    assert apprise_url.load(address, priority.MEDIUM)[0].priority == "min"
    assert apprise_url.load(address, priority.HIGH)[0].priority == "max"


@pytest.mark.parametrize(
    ("address", "words"),
    [
        (f"{TWILIO}/15550100001/555010", "mistyped"),
        (f"{TWILIO}/1555O1OOOO1", "mistyped"),
        ("twilio://wrong:token@15550100000/15550100001", "SID"),
        ("nfty://topic", "does not know"),
        ("ntfys://one, ntfys://two", "one URL"),
        ("a@example.org, b@example.org", "one email address"),
        ("discord://1234567890/abcdefghijklmnop?template=look.json", "file"),
        ("tgram://123456789:abcdefg/100?template=look.json", "file"),
        ("fcm://project/device?keyfile=key.json", "file"),
        ("mailtos://a:b@example.org?pgp=yes&pgppub=key.asc", "file"),
        ("json://127.0.0.1:8000?method=DELETE", "private address"),
        ("mailtos://a:b@example.org?smtp=127.0.0.1", "private address"),
    ],
)
def test_an_address_that_cannot_or_may_not_be_used_is_refused_with_the_cause(db, address, words):
    transports.check_address(f"{TWILIO}/15550100001")

    with pytest.raises(ValidationError, match=words):
        transports.check_address(address)


@pytest.mark.parametrize("answer", ["claim", "resolve"])
def test_a_message_that_waited_for_the_mail_server_is_dropped_once_answered(home, inbox, answer):
    inbox.refusal = "451 Try later"
    [alert] = open_alerts(home, "fall", "high")
    send(0)
    assert "451 Try later" in Contact.objects.get().error

    actions.claim_alert(alert.pk, by=home.nurse, now=later(1))
    if answer == "resolve":
        actions.resolve_alert(alert.pk, Outcome.REAL, by=home.nurse, now=later(1))
    inbox.refusal = ""
    send(60)

    assert (inbox, Delivery.objects.get().try_at) == ([], None)


def test_a_message_says_what_is_so_when_it_is_sent(home, inbox):
    inbox.refusal = "451 Try later"
    open_alerts(home, "fall", "high")
    send(0, 300)

    Alert.objects.update(cause_ended_at=later(310))
    inbox.refusal = ""
    send(360)

    [mail] = inbox
    assert "Seems up again." in mail.get_content()
    assert mail["Importance"] == "high"


def test_a_mailbox_that_does_not_exist_is_not_tried_again(home, inbox):
    inbox.refusal = "550 No such user"
    open_alerts(home, "bed_exit", "low")

    send(0, 60)

    assert Delivery.objects.get().attempts == 1
    assert "Pager" in warning(home, 60)


def test_after_a_hundred_exits_a_new_fall_is_mailed_first_and_they_are_one_summary(home, inbox):
    open_alerts(home, "bed_exit", "high", 100)
    open_alerts(home, "fall", "high")

    send(0)

    assert inbox.subjects == ["Fall: Room 2, Linden", "Bed exit: Room 1, Linden, and 99 more"]
    assert "Bed exit (99)" in inbox[1].get_content()
    assert not Delivery.objects.filter(sent_at=None).exists()


def test_a_flood_that_trickles_in_is_summed_up_but_holds_no_fall_back(home, inbox):
    for seconds in range(12):
        open_alerts(home, "bed_exit", "medium", at=later(seconds))
        send(seconds)
    open_alerts(home, "fall", "high", at=later(12))

    send(12, 62)

    assert inbox.subjects[5:] == ["Fall: Room 13, Linden", "Bed exit: Room 12, Linden, and 6 more"]


def test_a_reminder_lists_all_that_is_unclaimed_and_logs_only_its_own(home, inbox):
    open_alerts(home, "fall", "high")
    open_alerts(home, "fall", "high")

    send(0, 300)

    assert inbox.subjects[2:] == ["Fall: Room 2, Linden"]
    assert "Fall: Room 1, Linden" in inbox[2].get_content()
    assert "Room 1" not in Delivery.objects.first().body


@pytest.mark.parametrize("names_residents", [False, True])
def test_an_email_names_the_room_and_a_name_stays_text(home, inbox, names_residents):
    Contact.objects.update(names_residents=names_residents)
    home.act(home.resident("<b>Zoë</b>\nBcc: x@example.org"), GETS_UP, now=later(30))

    send(40)

    [mail] = inbox
    named = "<b>Zoë</b> Bcc: x@example.org, " * names_residents
    assert inbox.subjects == [f"Bed exit: {named}Room 1, Linden"]
    assert (mail.recipients, mail.get_content_type()) == (["m@example.org"], "text/plain")
    assert "Zoë" not in mail.get_content()
