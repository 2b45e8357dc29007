from uuid import uuid4

import pytest

from harweb.alerts import actions, contacts, delivery, escalation, messages
from harweb.alerts.models import Alert, AlertEvent, Delivery, Screen
from harweb.alerts.states import Outcome
from harweb.board.state import View, live_state
from harweb.monitoring.sweep import sweep_deadlines
from harweb.residents import admissions
from tests.harweb.alerts.raising import open_alerts
from tests.home import GETS_UP, later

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
    monkeypatch.setattr("harweb.faults.reconcile.reconcile", lambda **given: 1 / 0)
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

    contacts.add_contact(contact, by=home.nurse, now=later(60))

    assert told_by(home, 60) == ["New"]


def test_with_no_screen_that_can_sound_the_later_contacts_hear_at_their_own_time(home, chain):
    raise_alert(home)

    assert told_by(home, 1, False) == told_by(home, 299, False) == ["Charge nurse"]
    assert told_by(home, 300, False) == ["Charge nurse", "Manager"]


def test_a_round_is_bounded_and_takes_a_new_fall_before_any_number_of_exits(home, chain):
    open_alerts(home, "bed_exit", "high", escalation.AT_ONCE + 10)
    [fall] = open_alerts(home, "fall", "high")
    open_alerts(home, "bed_exit", "high", 5)

    escalation.escalate_due(now=later(120))

    assert Delivery.objects.count() == escalation.AT_ONCE
    assert Delivery.objects.last().alert == fall


def test_a_month_of_unanswered_alerts_is_one_reminder_each_time(
    home, chain, django_assert_max_num_queries
):
    open_alerts(home, "bed_exit", "high", 750, told_after_s=300, escalations=2**15 - 1)
    for alert in Alert.objects.all()[:300]:
        Alert.objects.filter(pk=alert.pk).update(escalate_at=later(alert.pk % 300))

    for seconds in range(0, 3600, 20):
        with django_assert_max_num_queries(11):
            escalation.escalate_due(now=later(seconds))

    assert list(Delivery.objects.values_list("to", flat=True)) == ["Manager"] * 12
    assert AlertEvent.objects.count() == 12
    assert Alert.objects.filter(escalations__gte=2**15).exists()


def test_after_a_move_the_card_and_the_message_say_where_the_resident_is_now(home, chain):
    alert, contact, room = raise_alert(home), home.ward.contacts.first(), home.room()

    def said():
        [card] = home.cards(later(60))
        return card["where"], messages.summary([alert], contact, heard=True).body

    assert not any(f"in {room}" in words for words in said())
    admissions.move(alert.resident, room, now=later(50))
    assert all(f"in {room}" in words for words in said())
