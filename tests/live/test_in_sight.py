"""Red is never out of sight, and no update moves the button under a finger."""

import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from harweb.access import stations
from tests.live.acting import raise_alert, until
from tests.live.conftest import PHONE, sign_in
from tests.live.listening import EAR, is_heard
from tests.live.staged import Pushes

ON_TOP = """element => {
  const { x, y, width, height } = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""
SAFARI_15 = """
delete AbortSignal.timeout;
delete Navigator.prototype.wakeLock;
delete HTMLFormElement.prototype.requestSubmit;
navigator.standalone = false;
"""


@pytest.fixture
def residents(home):
    return [home.resident(f"Resident {n}", signal=None) for n in range(9)]


def fall_is_seen(page):
    parts = page.locator(".card[data-kind=fall]").last.locator(".card-head, .card-who")
    return parts.count() == 2 and all(part.evaluate(ON_TOP) for part in parts.all())


@pytest.mark.parametrize(("name", "nth"), [("board", 0), ("board", 3), ("residents", 0)])
def test_a_mouse_resting_on_claim_hides_no_fall_and_keeps_its_button(
    home, residents, page_server, browser_of, name, nth
):
    exits = [raise_alert(resident) for resident in residents[:7]]
    page = browser_of(home.nurse, page_server)
    (pushes := Pushes(page, home.ward)).goto(reverse(name, args=[home.ward.pk]))
    pushes.send()
    button = page.get_by_role("button", name="Claim").nth(nth).element_handle()
    button.hover()
    place = button.bounding_box()

    raise_alert(residents[8], "fall", "high")
    home.ward.alerts.filter(pk=exits[1].pk).update(escalations=1)
    pushes.send(warning="Messages are not getting through.", more=12)

    assert fall_is_seen(page)
    assert button.bounding_box() == place
    expect(page.get_by_text("This ward has no contact")).to_have_count(int(name == "board"))
    more = page.get_by_role("link", name="More alerts: 12").first
    expect(more).to_have_attribute("href", reverse("alerts", args=[home.ward.pk]))
    page.mouse.move(600, 10)
    expect(page.locator(".card").first).to_have_attribute("data-kind", "fall")


def test_an_old_iphone_that_is_scrolled_down_shows_a_fall_and_can_claim_it(
    home, residents, page_server, browser_of
):
    page = browser_of(home.staff("manager"), page_server, **PHONE)
    page.add_init_script(SAFARI_15)
    (pushes := Pushes(page, home.ward)).goto("/")
    pushes.send()
    page.locator("#sound").tap()
    expect(page.locator("#sound")).to_have_text("On, if not muted")
    page.evaluate("scrollTo(0, 500)")
    place = page.locator(".tile").nth(5).bounding_box()

    fall = raise_alert(residents[0], "fall", "high")
    pushes.send()

    assert fall_is_seen(page)
    assert page.locator(".tile").nth(5).bounding_box() == pytest.approx(place, abs=1)
    assert pushes.replies[-1] == {"sound": False}
    page.evaluate("scrollTo(0, 0)")
    pushes.send()
    expect(page.locator(".card")).to_have_count(1)
    page.get_by_role("button", name="Menu").tap()
    assert fall_is_seen(page)
    page.wait_for_timeout(500)
    with page.expect_response("**/claim/"):
        page.locator(".dock").get_by_role("button", name="Claim").tap()
    assert home.ward.alerts.get(pk=fall.pk).state == "claimed"


def test_an_incident_keeps_its_card_and_is_news_when_another_alert_leads_it(
    home, residents, page_server, browser_of
):
    raise_alert(residents[0])
    page = browser_of(home.nurse, page_server)
    page.add_init_script(
        """navigator.audioSession = { type: "auto" };
        WakeLock.prototype.request = async (kind) => (window.locked = kind);"""
    )
    (pushes := Pushes(page, home.ward)).goto("/")
    [card] = pushes.state()["alerts"]
    pushes.send(alerts=[card | {"incident": 70}])
    page.locator("#sound").click()
    page.get_by_role("button", name="Silence 2 min").click()
    element = page.locator(".card").element_handle()
    assert page.evaluate("[navigator.audioSession.type, locked]") == ["playback", "screen"]

    pushes.send(alerts=[card | {"incident": 70}])
    expect(page.locator("#silence")).to_contain_text("Silent")
    pushes.send(alerts=[card | {"incident": 70, "id": 0, "title": "Not back in bed"}])

    expect(page.locator("#silence")).to_have_text("Silence 2 min")
    expect(page.locator("#announcer")).to_contain_text("Not back in bed")
    assert element.evaluate("card => card.isConnected && card.item.id") == 0


@pytest.mark.parametrize("name", ["board", "residents"])
def test_someone_who_is_shut_out_is_no_longer_shown_a_name(
    home, residents, page_server, browser_of, name
):
    raise_alert(residents[0])
    page = browser_of(home.nurse, page_server)
    (pushes := Pushes(page, home.ward)).goto(reverse(name, args=[home.ward.pk]))
    pushes.send()
    assert "Resident 0" in page.inner_text("body")

    pushes.send(denied=True)

    expect(page.get_by_role("alert")).to_contain_text("signed out")
    assert "Resident 0" not in page.inner_text("body")
    pushes.send()
    assert "Resident 1" in page.inner_text("body")


def test_a_wall_display_is_never_silent_whatever_page_it_is_left_on(
    home, residents, server, browser_of
):
    key = stations.pair(
        stations.add_station(home.ward, "Hall", now=timezone.now()), now=timezone.now()
    )
    raise_alert(residents[0], "fall", "high")
    page = browser_of(None, server.url)
    page.context.add_cookies([{"name": stations.COOKIE, "value": key, "url": server.url}])
    page.add_init_script(EAR)
    page.clock.install()
    page.goto("/")

    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Sign in").click()
    page.wait_for_url("**/login/")
    until(lambda: fall_is_seen(page) and is_heard(page))
    page.keyboard.press("Shift")
    page.clock.fast_forward("01:01")
    page.wait_for_url("**/wards/*/")

    sign_in(page.context, home.staff("technician"), server.url)
    page.goto("/")
    until(lambda: fall_is_seen(page))

    page.context.clear_cookies(name="sessionid")
    page.goto("/")
    stations.remove_station(home.ward.stations.get(), now=timezone.now())
    expect(page.get_by_role("alert")).to_contain_text("shows no new alerts")
    assert "Resident 0" not in page.content()
    for url in ("/login/", "/"):
        page.goto(url)
        expect(page.get_by_role("alert")).to_contain_text("shows no alerts")
        page.keyboard.press("Shift")
        page.get_by_role("heading").click()
        until(lambda: is_heard(page))
    page.get_by_role("button", name="This is no longer a display").click()
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    expect(page.get_by_role("alert")).to_have_count(0)
