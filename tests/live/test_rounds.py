"""A round on a phone, in a corridor with a poor signal."""

import re
from datetime import timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from harweb.care.models import Check
from harweb.residents import admissions
from tests.harweb.care.test_rounds import on_rounds
from tests.live.conftest import PHONE


def test_taps_wait_for_a_signal_through_a_reload_and_count_once(home, page_server, browser_of):
    seen = timezone.now() - timedelta(minutes=80)
    ada, ben, gone = (on_rounds(home, name, seen) for name in ("Ada", "Ben", "Gone"))
    page = browser_of(home.nurse, page_server, **PHONE)
    page.on("dialog", lambda question: question.accept())
    page.goto(reverse("rounds", args=[home.ward.pk]))
    admissions.discharge(gone, now=timezone.now() - timedelta(minutes=1))
    page.route("**/api/v1/checks/", lambda route: route.abort())

    def row(name):
        return page.locator("#stops > li", has_text=name)

    row("Ada").get_by_role("button", name="Checked").dblclick()
    for name in ("Ben", "Gone"):
        row(name).get_by_role("button", name="With a note").tap()
        page.get_by_label("Asleep").tap()
        page.get_by_label("Note", exact=True).fill(f"About {name}")
        page.get_by_role("button", name="Record", exact=True).tap()
    expect(page.get_by_text("Your taps are kept on this phone")).to_be_visible()
    tapped = timezone.now()
    page.reload()
    expect(row("Ben").get_by_text("Not sent yet")).to_be_visible()
    found = Axe().run(page)
    assert found.violations_count == 0, found.generate_report()

    page.unroute("**/api/v1/checks/")
    page.evaluate("dispatchEvent(new Event('online'))")

    expect(page.locator("#unsent div", has_text="not staying here")).to_contain_text("About Gone")
    made = Check.objects.filter(at__gt=seen).order_by("pk")
    assert list(made.values_list("resident", "found", "note__text")) == [
        (ada.pk, "", None),
        (ben.pk, "asleep", "About Ben"),
    ]
    assert all(check.recorded_at > tapped for check in made)
    assert not page.evaluate("Object.keys(localStorage).filter((name) => name.startsWith('tap:'))")


@pytest.mark.long
def test_a_late_round_alerts_and_the_list_follows_without_moving(home, server, browser_of):
    now = timezone.now()
    on_rounds(home, "Ada", now - timedelta(minutes=5))
    on_rounds(home, "Ben", now - timedelta(minutes=80))
    page = browser_of(home.nurse, server.url, **PHONE)
    page.goto(reverse("rounds", args=[home.ward.pk]))
    rows, card = page.locator("#stops > li:visible"), page.locator(".card[data-kind=check_overdue]")
    expect(card).to_have_count(1)
    button = rows.get_by_role("button", name="Checked")
    place = button.bounding_box()

    Check.objects.filter(resident__name="Ada").update(at=now - timedelta(minutes=50))
    expect(page.get_by_role("button", name="Show new")).to_be_visible()
    button.tap()

    expect(card).to_have_count(0)
    expect(rows.get_by_text("Next")).to_be_visible()
    assert button.bounding_box() == place
    page.get_by_role("button", name="Show new").tap()
    expect(rows).to_have_text([re.compile("Ada")])
