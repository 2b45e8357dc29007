from datetime import date

import pytest
from django.urls import reverse

from harweb.alerts import actions
from harweb.alerts.states import Outcome
from harweb.amendments import alerts
from harweb.integrations import feed
from harweb.integrations.models import Event
from harweb.records.models import AuditEntry
from harweb.reports import days, figures
from harweb.reports.period import Period
from harweb.residents import admissions
from pipeline.errors import InputError
from tests.harweb.forms.browsing import browser, form_at
from tests.home import FALLS, GETS_UP, Home, later

JANUARY = Period(date(2026, 1, 1), date(2026, 1, 31))
WHY = "Ann told us at breakfast"


def falls(whose, now):
    return figures.report(whose, JANUARY, now=now).falls[-1].falls


def labelled(resident):
    return list(resident.corrections.values_list("activity", flat=True))


def sensed_fall(home, outcome):
    resident = home.resident("Ann", signal="imu")
    ended = home.act(resident, FALLS)
    return actions.resolve_alert(resident.alerts.get().pk, outcome, by=home.nurse, now=ended)


def test_a_changed_outcome_reaches_the_figures_the_labels_and_the_feed(home, ask, client, now):
    fall = sensed_fall(home, Outcome.FALSE)
    assert (falls(home.ward, now), labelled(fall.resident)) == (0, ["daily_activity"])

    assert ask("amend_alert", fall, outcome="real", reason=WHY) == ""

    assert (falls(home.ward, now), labelled(fall.resident)) == (1, ["fall"])
    *_, first, then = [(event.by_id, event.detail) for event in fall.events.all()]
    assert first == (home.nurse.pk, "False alarm")
    assert then == (ask.manager.pk, f"Outcome: from “False alarm” to “Real”. Why: {WHY}.")
    entry = AuditEntry.objects.get(by=ask.manager, kind="change")
    assert "“False alarm” to “Real”" in entry.text
    assert "Ann" not in entry.text
    feed.publish(now=now)
    assert Event.objects.get(type="alert.amended").data["outcome"] == "real"


def test_an_exit_that_is_denied_months_later_leaves_that_nights_risings(home):
    resident = home.resident()
    ended = home.act(resident, GETS_UP)
    left = actions.resolve_alert(resident.alerts.get().pk, Outcome.REAL, by=home.nurse, now=ended)
    days.bring_up_to_date(resident, now=later(hours=30))
    assert resident.days.last().night_risings == 1

    alerts.amend(left.pk, WHY, Outcome.FALSE, by=home.nurse, now=later(hours=24 * 90))

    assert resident.days.last().night_risings == 0


def test_a_voided_fall_leaves_every_figure_stays_on_the_record_and_can_come_back(
    home, ask, client, now
):
    fall = sensed_fall(home, Outcome.REAL)
    twice = actions.record_missed_fall(fall.resident, later(20), "", by=home.nurse, now=later(99))
    assert (falls(home.ward, now), len(labelled(fall.resident))) == (2, 2)

    assert ask("void_fall", twice, reason="Entered twice") == ""

    [errors] = figures.report(home.ward, JANUARY, now=now).models
    assert (errors.raised, errors.real, errors.false, errors.missed) == (1, 1, 0, 0)
    assert (falls(home.ward, now), labelled(fall.resident)) == (1, ["fall"])
    client.force_login(ask.manager)
    told = client.get(f"/api/v1/fhir/Observation/fall-{twice.pk}").json()
    assert told["status"] == "entered-in-error"
    assert "Why: Entered twice" in client.get(reverse("pack", args=[fall.resident_id])).text
    assert "void already" in ask("void_fall", twice, reason="Again")

    assert ask("amend_alert", twice, outcome="real", reason="It was a second fall") == ""
    assert falls(home.ward, now) == 2


def test_a_recorded_fall_moves_to_the_ward_that_had_them_at_the_right_time(home, ask, now):
    oak, resident = Home("Oak"), home.resident(signal=None)
    admissions.move(resident, oak.room(), now=later(hours=2))
    fall = actions.record_missed_fall(resident, later(hours=1), "", by=home.nurse, now=now)

    assert "not staying here" in ask("amend_alert", fall, at=later(hours=-99), reason=WHY)
    assert ask("amend_alert", fall, at=later(hours=13), reason=WHY) == ""

    assert (falls(home.ward, now), falls(oak.ward, now)) == (0, 1)
    assert "from 14 Jan 2026, 03:00 to 14 Jan 2026, 15:00" in fall.events.last().detail


def test_an_amendment_needs_a_reason_a_change_and_a_closed_alert(home, ask):
    fall, other = sensed_fall(home, Outcome.REAL), home.resident()
    home.act(other, GETS_UP)
    left = other.alerts.get()

    assert "reason" in ask("amend_alert", fall, outcome="false", reason=" ")
    assert "says already" in ask("amend_alert", fall, outcome="real", reason=WHY)
    assert "Answer it on the board" in ask("amend_alert", left, outcome="real", reason=WHY)
    actions.resolve_alert(left.pk, Outcome.REAL, by=home.nurse, now=later(99))
    assert "Only a fall" in ask("void_fall", left, reason=WHY)
    with pytest.raises(InputError, match="A sensor timed this"):
        alerts.amend(fall.pk, WHY, at=later(-60), by=home.nurse, now=later(99))

    assert labelled(fall.resident) == ["fall"]
    assert not fall.events.filter(move="amended").exists()


def test_a_form_that_was_open_meanwhile_does_not_undo_a_colleagues_correction(home, now):
    resident = home.resident(signal=None)
    fall = actions.record_missed_fall(resident, later(17), "", by=home.nurse, now=now)
    form = form_at(nurse := browser(home.nurse), reverse("amend_alert", args=[fall.pk]))
    alerts.amend(fall.pk, WHY, at=later(hours=1), by=home.staff("manager"), now=now)

    answer = form.send(nurse, outcome="assisted", reason=WHY)

    fall.refresh_from_db()
    assert "Someone else changed this" in answer.text
    assert (fall.occurred_at, fall.outcome) == (later(hours=1), "real")


def test_the_longest_reason_fits_beside_the_longest_change(home, now):
    fall = actions.record_missed_fall(home.resident(), later(0), "", by=home.nurse, now=now)

    alerts.amend(fall.pk, "x" * 180, "assisted", later(60), by=home.nurse, now=now)

    assert fall.events.last().detail.endswith("x" * 180 + ".")
