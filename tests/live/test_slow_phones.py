from datetime import timedelta

from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from harweb.alerts.actions import record_missed_fall
from tests.live.conftest import PHONE


def test_a_page_works_before_plotly_has_come_and_prints_only_once_it_is_drawn(
    home, page_server, browser_of
):
    resident, now = home.resident(), timezone.now()
    record_missed_fall(resident, now - timedelta(hours=1), "", by=home.nurse, now=now)
    page, held = browser_of(home.staff("manager"), page_server, **PHONE), []
    page.add_init_script("print = () => (window.printed = document.querySelector('.main-svg'))")
    page.route("**/plotly.min.js", lambda route: held.append(route))
    with page.expect_request("**/plotly.min.js"):
        page.goto(reverse("pack", args=[resident.pk]))
        page.locator("[data-print]").click()
    chart = page.locator(".chart").first
    height = chart.bounding_box()["height"]
    page.get_by_role("button", name="Menu").click()
    expect(page.locator("#account")).to_be_visible()
    assert page.evaluate("window.printed === undefined")

    held[0].continue_()

    page.wait_for_function("() => window.printed")
    assert chart.bounding_box()["height"] == height


def test_a_timeline_is_sketched_until_plotly_has_come(home, page_server, browser_of):
    resident, now = home.resident(), timezone.now()
    record_missed_fall(resident, now - timedelta(minutes=2), "", by=home.nurse, now=now)
    page, held = browser_of(home.nurse, page_server, **PHONE), []
    page.route("**/plotly.min.js", lambda route: held.append(route))
    with page.expect_request("**/plotly.min.js"):
        page.goto(reverse("resident", args=[resident.pk]))
        page.locator("#recent").scroll_into_view_if_needed()
    expect(page.locator("#day .sketch")).to_contain_text("Alerts")
    sketched = page.locator("#recent .sketch path").last
    expect(sketched).to_be_visible()
    at = sketched.bounding_box()["x"]

    held[0].continue_()

    drawn = page.locator("#recent .scatterlayer .point")
    expect(drawn).to_be_visible(timeout=45_000)
    assert abs(drawn.bounding_box()["x"] - at) < 20
    expect(page.locator(".sketch")).to_have_count(0)
