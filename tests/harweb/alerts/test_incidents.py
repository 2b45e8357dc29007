"""Whichever step of an incident ends, what is still unanswered goes on being heard."""

import pytest

from harweb.alerts import actions, escalation, spells
from harweb.alerts.models import Alert, Delivery, Spell
from harweb.alerts.timers import judge
from pipeline.conditions import Kind
from tests.home import NIGHT, later


@pytest.fixture
def resident(home):
    home.ward.contacts.create(name="Charge nurse", address="c@example.org", after_s=60)
    return home.resident(signal=None)


def begin(resident, kind, at, now):
    where = {"ward": resident.ward, "room": resident.stay.room, "resident": resident}
    judge([spell := Spell(kind=kind, earliest_at=at, started_at=at, **where)], until=now, now=now)
    return spell


@pytest.fixture
def outing(home, resident):
    """They left the bed and then the room, and nobody has come."""
    begin(resident, Kind.OUT_OF_BED, NIGHT, NIGHT)
    spell = begin(resident, Kind.OUT_OF_ROOM, later(minutes=1), later(minutes=6))
    assert heard(home, later(minutes=6)) == [("left_room", True)]
    return spell


def heard(home, now):
    return [(card["kind"], card["sounds"]) for card in home.cards(now)]


def told_of(now):
    escalation.escalate_due(now=now)
    return list(Delivery.objects.order_by("pk").values_list("alert__kind", flat=True))


def test_an_unanswered_bed_exit_is_heard_again_when_they_are_back_in_the_room(home, outing):
    spells.end([outing], now=later(minutes=7))

    assert heard(home, later(minutes=7)) == [("bed_exit", True)]
    assert told_of(later(minutes=8)) == ["bed_exit"]


def test_a_claim_still_lapses_after_the_step_that_was_claimed_is_over(home, outing):
    actions.claim_alert(outing.alerts.get().pk, by=home.nurse, now=later(minutes=6))
    spells.end([outing], now=later(minutes=7))

    assert told_of(later(minutes=15)) == []
    assert told_of(later(minutes=16)) == ["bed_exit"]
    assert heard(home, later(minutes=16)) == [("bed_exit", True)]


@pytest.mark.parametrize("kind", ["bed_exit", "left_room"])
def test_one_outcome_answers_both_from_a_fresh_page_or_an_older_one(home, outing, kind):
    spells.end([outing], now=later(minutes=7))

    home.resolve(Alert.objects.get(kind=kind), later(minutes=8))

    assert home.cards(later(minutes=8)) == []


def test_an_alert_whose_cause_had_not_ended_after_all_goes_along_the_chain(home, resident):
    spell = begin(resident, Kind.IN_BATHROOM, NIGHT, later(minutes=30))
    spells.end([spell], now=later(minutes=30))
    assert told_of(later(minutes=32)) == []

    spell.ended_at = None
    judge([spell], until=later(minutes=33), now=later(minutes=33))

    assert told_of(later(minutes=34)) == ["long_in_bathroom"]
