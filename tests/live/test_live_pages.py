"""Pages other than the board are pushed to as well."""

import json

from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from harweb.alerts import actions
from harweb.alerts.states import Outcome
from harweb.faults.actions import start_maintenance
from tests.live.acting import raise_alert

FIRST_MESSAGE = """path => new Promise((resolve) => {
  new WebSocket(`ws://${location.host}/ws/pages${path}`).onmessage = ({ data }) => resolve(data);
})"""


def test_the_devices_page_follows_the_ward_under_a_focused_link_and_admits_being_cut_off(
    home, server, browser_of
):
    technician = home.staff("technician")
    page, loads = browser_of(technician, server.url), []
    page.clock.install()
    page.on("request", lambda request: "/static/" in request.url or loads.append(request.url))
    page.goto(reverse("devices", args=[home.ward.pk]))
    link = page.locator("#tree").get_by_role("link", name=home.gateway.name).element_handle()
    link.focus()

    home.ward.gateways.create(name="A new gateway")
    start_maintenance(home.gateway, 30, "", by=technician, now=timezone.now())

    expect(page.locator("#tree")).to_contain_text("Maintenance until")
    expect(page.locator("#tree")).to_contain_text("A new gateway")
    assert link.evaluate("link => link === document.activeElement")
    assert loads == [page.url]

    server.kill()
    page.clock.fast_forward(13_000)
    expect(page.get_by_text("this page is out of date")).to_be_in_viewport()
    expect(page.locator("#tree .state").first).to_have_css("text-decoration-line", "line-through")


def test_an_alerts_page_is_live_for_those_who_may_see_it_and_nobody_else(home, server, browser_of):
    alert, colleague = raise_alert(home.resident("Ann Lee")), home.staff("caregiver", "Bea")
    page = browser_of(home.nurse, server.url)
    page.goto(url := reverse("alert", args=[alert.pk]))

    actions.resolve_alert(alert.pk, Outcome.REAL, "<b>Unhurt", by=colleague, now=timezone.now())

    expect(page.locator("#steps")).to_contain_text("Note: <b>Unhurt")
    expect(page.get_by_text("Answer it on the board")).to_have_count(0)
    assert "Ann Lee" in page.evaluate(FIRST_MESSAGE, f"{url}?csv")
    for path in (reverse("handover", args=[home.ward.pk]), "/nowhere/"):
        assert json.loads(page.evaluate(FIRST_MESSAGE, path)) == {"denied": True}
    for outsider in (home.staff("technician"), None):
        (other := browser_of(outsider, server.url)).goto("/login/")
        assert json.loads(other.evaluate(FIRST_MESSAGE, url)) == {"denied": True}
    home.nurse.memberships.all().delete()
    expect(page.locator("#heading")).to_be_hidden()
