"""Charts show the home's time: in any browser's zone, past midnight and as the clocks change."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.urls import reverse
from playwright.sync_api import expect

from tests.harweb.reports.test_timeline import write
from tests.home import Home
from tests.live.acting import raise_alert
from tests.live.staged import Pushes

HOUR = timedelta(hours=1)


def middle(thing):
    box = thing.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize(
    ("zone", "fell", "clock"),
    [
        ("Europe/Berlin", datetime(2026, 3, 29, 2, tzinfo=UTC), "04:00"),
        ("America/Los_Angeles", datetime(2026, 10, 25, 1, tzinfo=UTC), "02:00"),
        ("Asia/Kolkata", datetime(2026, 1, 14, 7, tzinfo=UTC), "08:00"),
    ],
)
def test_a_timeline_is_in_the_homes_time_and_goes_on_past_midnight(
    transactional_db, page_server, browser_of, zone, fell, clock
):
    home = Home(since=fell - 24 * HOUR)
    resident, end = home.resident(), fell + HOUR / 2
    write(resident, "walking", fell, end)
    with time_machine.travel(fell, tick=False):
        raise_alert(resident, "fall", "high")
    with time_machine.travel(fell + 6 * HOUR) as time:
        size = {"width": 1400, "height": 1200}
        page = browser_of(home.nurse, page_server, timezone_id=zone, viewport=size)
        (pushes := Pushes(page, home.ward)).goto(reverse("resident", args=[resident.pk]))
        chart = page.locator("#day")
        mark, bar = chart.locator(".scatterlayer .point"), chart.locator(".bars .point").first
        expect(mark).to_be_visible()
        chart.evaluate("chart => Plotly.relayout(chart, {'xaxis.dtick': 3600000})")

        tick = chart.locator(".xtick text", has_text=clock).last
        assert middle(mark)[0] == pytest.approx(middle(tick)[0], abs=2)
        assert bar.bounding_box()["x"] == pytest.approx(middle(tick)[0], abs=2)
        page.mouse.move(*middle(bar))
        expect(chart.locator(".hovertext")).to_contain_text(f"{clock}:00 to {clock[:3]}30:00")
        page.mouse.click(*middle(bar))
        page.get_by_role("button", name="Add the correction").click()
        expect(page.get_by_text("Corrected.")).to_be_visible()
        assert resident.corrections.values_list("started_at", "ended_at").get() == (fell, end)

        pushes.goto(page.url)
        time.shift(24 * HOUR)
        write(resident, "standing", fell + 29 * HOUR, fell + 30 * HOUR)
        pushes.send()
        expect(page.get_by_label("Day", exact=True)).to_have_value(f"{fell + 24 * HOUR:%F}")
        for each in ("#day", "#recent"):
            expect(page.locator(f"{each} .ytick", has_text="Standing")).to_be_visible()
