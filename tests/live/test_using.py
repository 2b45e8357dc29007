"""The pages, as staff use them: by finger, by keyboard, by day and by night."""

from datetime import timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from harweb.alerts import actions
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import Reason
from harweb.alerts.states import Outcome
from harweb.reports import days
from recognition.training import labels
from tests.home import FALLS, GETS_UP, IN_BED
from tests.live.acting import has_just, raise_alert, until
from tests.live.conftest import PHONE

MARKUP = '<img src=x onerror="document.title=1"><b>=1+1'


def test_on_a_phone_a_claim_is_one_tap_and_an_outcome_one_more(home, server, browser_of):
    resident, page = home.resident(), browser_of(home.nurse, server.url, **PHONE)
    home.plan(resident, not_monitored=["off"])
    page.goto("/")
    has_just(home, server.url, resident, GETS_UP)
    claim = page.get_by_role("button", name="Claim")

    expect(claim).to_be_in_viewport()
    claim.tap()
    page.get_by_role("button", name="Assisted").tap()

    expect(page.get_by_text("No open alerts")).to_be_visible()
    assert Alert.objects.values_list("outcome", "resolved_by").get() == ("assisted", home.nurse.pk)


def test_the_keyboard_does_it_all_and_an_update_disturbs_neither_typing_nor_a_pointer(
    home, server, browser_of
):
    resident, page = home.resident(), browser_of(home.nurse, server.url)
    home.plan(resident, not_monitored=["off"])
    alert = raise_alert(resident)
    page.goto("/")
    focused = page.locator(":focus")

    for _ in range(20):
        page.keyboard.press("Tab")
        if focused.inner_text() == "Claim":
            break
    page.keyboard.press("Enter")
    expect(focused).to_have_text("Real")
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("Back ")
    fall = raise_alert(resident, "fall", "high")
    expect(page.locator(".card").first).to_contain_text("Fall")
    page.keyboard.type("in bed")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert until(Alert.objects.filter(pk=alert.pk, outcome="real").first).note == "Back in bed"

    actions.claim_alert(fall.pk, by=home.nurse, now=timezone.now())
    button = page.get_by_role("button", name="False alarm")
    expect(page.locator(".card")).to_have_count(1)
    button.hover()
    place = button.bounding_box()
    raise_alert(resident, "still_down", "high")
    expect(page.locator(".card")).to_have_count(2)
    assert button.bounding_box() == place


def test_a_zoomed_timeline_stays_zoomed_as_it_grows_and_words_stay_text(home, server, browser_of):
    resident, home.nurse.first_name = home.resident(MARKUP), MARKUP
    home.nurse.save()
    has_just(home, server.url, resident, [IN_BED], ago_s=240)
    now = timezone.now()
    labels.correct(resident, "standing", now - timedelta(minutes=9), now, by=home.nurse, now=now)
    page = browser_of(home.nurse, server.url, viewport={"width": 1400, "height": 1000})
    page.goto(reverse("resident", args=[resident.pk]))
    chart, view = page.locator("#recent"), "chart => chart.layout.xaxis.range"
    box = chart.locator(".nsewdrag").bounding_box()
    middle, bottom = box["x"] + box["width"] / 2, box["y"] + box["height"] - 15

    page.mouse.move(middle, bottom)
    expect(chart.locator(".hovertext")).to_contain_text(f"Corrected: {MARKUP}")
    page.mouse.down()
    page.mouse.move(middle + 300, bottom, steps=5)
    page.mouse.up()
    zoomed = until(lambda: chart.evaluate("chart => chart.zoom"))
    has_just(home, server.url, resident, [("walking", 10)])

    expect(chart.locator(".ytick", has_text="Walking")).to_be_visible()
    assert chart.evaluate(view) == zoomed
    page.goto("/")
    expect(page.locator(".tile-name")).to_have_text(MARKUP)
    expect(page.locator(".card-who").first).to_have_text(MARKUP)


@pytest.mark.parametrize(
    "look",
    [
        pytest.param(
            {"color_scheme": "light", "viewport": {"width": 1920, "height": 1080}},
            marks=pytest.mark.long,
        ),
        {"color_scheme": "dark", **PHONE},
    ],
    ids=["light desk", "dark phone"],
)
def test_no_page_breaks_an_accessibility_rule_or_overflows(home, server, browser_of, look):
    now, manager = timezone.now(), home.staff("manager")
    up, fallen, away, _ = (
        home.resident(),
        home.resident(signal="imu"),
        home.resident(),
        home.resident(signal=None),
    )
    has_just(home, server.url, up, GETS_UP)
    has_just(home, server.url, fallen, FALLS)
    actions.pause_alerts(away, Reason.AWAY, timedelta(hours=1), "Clinic", by=manager, now=now)
    actions.claim_alert(raise_alert(away, priority="low").pk, by=manager, now=now)
    actions.resolve_alert(
        (closed := raise_alert(up)).pk, Outcome.REAL, "A note", by=manager, now=now
    )
    raise_alert(away, "unusual_activity", "low")
    days.bring_up_to_date(up, now=now)
    page, room = browser_of(manager, server.url, reduced_motion="reduce", **look), up.stay.room
    urls = [
        *(
            reverse(name, args=[home.ward.pk])
            for name in (
                "residents",
                "admit",
                "alerts",
                "handover",
                "reach",
                "add_contact",
                "models",
                "recordings",
                "schedule",
                "reports",
                "staff",
                "import_list",
                "start",
            )
        ),
        *(
            reverse(name, args=[up.pk])
            for name in (
                "resident",
                "days",
                "care_plan",
                "stay",
                "away",
                "missed_fall",
                "agreement",
                "pack",
            )
        ),
        reverse("alert", args=[closed.pk]),
        reverse("model", args=[room.deployments.get().model_id]),
        reverse("teach", args=[room.pk, up.sensor.pk]),
        "/login/",
        "/pair/",
        "/audit/",
        "/",
    ]

    def check(what):
        found = Axe().run(page)
        assert found.violations_count == 0, f"{what}\n{found.generate_report()}"
        assert page.evaluate("document.documentElement.scrollWidth") <= look["viewport"]["width"], (
            what
        )

    for url in urls:
        page.goto(url)
        for chart in page.locator(".chart").all():
            chart.scroll_into_view_if_needed()
            expect(chart.locator(".main-svg, .sketch").first).to_be_visible()
            expect(chart).not_to_have_attribute("aria-busy", "true")
        check(url)
    page.get_by_role("button", name="Menu").click()
    check("the menu")
    page.keyboard.press("Escape")
    manager.memberships.all().delete()
    expect(page.get_by_role("alert")).to_contain_text("signed out")
    check("a board that is not live")
