from datetime import timedelta

from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from harweb.alerts.actions import record_missed_fall
from harweb.reports import nights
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


def test_a_phone_fetches_plotly_for_trends_only_after_a_tap(home, page_server, browser_of):
    resident = home.resident()
    start, end = nights.bounds(day := timezone.localdate() - timedelta(1))
    resident.mobility.create(date=day, started_at=start, ended_at=end, worn_hours=13, steps=3000)
    page = browser_of(home.nurse, page_server, **PHONE)
    page.goto(reverse("trends", args=[resident.pk]))
    chart = page.locator("#steps .chart")
    chart.scroll_into_view_if_needed()
    expect(chart.locator(".sketch")).to_contain_text("3,000")
    page.evaluate("new Promise((go) => requestAnimationFrame(() => requestAnimationFrame(go)))")
    assert not page.locator("script[src$='plotly.min.js']").count()

    chart.tap()

    expect(chart.locator(".main-svg").first).to_be_visible(timeout=45_000)
