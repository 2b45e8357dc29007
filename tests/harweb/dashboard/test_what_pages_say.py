"""What staff need to be told, at the moment when they need it."""

from django.urls import reverse

from harweb.alerts import actions
from harweb.alerts.states import Outcome
from tests.flat import Flat
from tests.harweb.forms.browsing import browser, form_at


def test_a_falls_page_has_the_note_that_was_written_on_a_later_step_of_its_card(home):
    flat = Flat(home)
    flat.says(home.fit(flat.room, "fall"), "on", 1)
    flat.wait(301)
    fall, still_down = flat.resident.alerts.order_by("pk")
    actions.resolve_alert(still_down.pk, Outcome.REAL, "By the window", by=home.nurse, now=flat.now)

    assert "By the window" in browser(home.nurse).get(reverse("alert", args=[fall.pk])).text


def test_a_list_says_that_an_open_alerts_cause_is_over(home):
    flat, nurse = Flat(home), browser(home.nurse)
    url = reverse("alerts", args=[home.ward.pk])
    flat.wait(130, heartbeat=False)
    assert "Back online" not in nurse.get(url).text

    flat.wait(5)

    assert "Back online" in nurse.get(url).text


def test_a_move_warns_of_an_unanswered_call_and_says_that_nothing_watches_the_new_room(home):
    flat, manager = Flat(home), browser(home.staff("manager"))
    flat.says(flat.button, "on", 1)
    url = reverse("move", args=[flat.resident.pk])

    assert "Not resolved yet: Call." in manager.get(url).text
    moved = form_at(manager, url).send(manager, room=home.room().pk)
    assert "Next, give them a sensor." in manager.get(moved.url).text


def test_a_page_that_is_not_translated_is_wholly_english_inside_a_german_frame(home, client):
    client.force_login(home.staff("manager"))
    url = reverse("reports", args=[home.ward.pk]) + "?first=2026-01-01&last=2026-01-31"

    frame, page = client.get(url, headers={"Accept-Language": "de"}).text.split("<main ")

    assert "Berichte" in frame
    assert page.startswith('id="main" class="page" lang="en-gb"')
    assert "31 January 2026" in page
