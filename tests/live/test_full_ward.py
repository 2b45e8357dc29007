"""The board of a ward with sixty residents, on the wall and on a phone."""

from itertools import product

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from django.utils import timezone, translation
from playwright.sync_api import expect

from harweb.alerts.models import Shift
from harweb.board.state import view_for
from tests.home import NIGHT, Home, simulated_rfid_bundle
from tests.live.acting import raise_alert
from tests.live.conftest import PHONE
from tests.live.crowd import crowd
from tests.live.staged import Pushes

WALL = {"viewport": {"width": 1920, "height": 1080}}
LONG_WARD = "Albert-Schweitzer-Haus, Wohnbereich 2"
# Those whose text is cut off, by their own box or by the one that they are in.
CUT_SHORT = """(elements, holder) => elements.filter((element) => {
  const [text, box] = [document.createRange(), element.closest(holder).getBoundingClientRect()];
  text.selectNodeContents(element);
  const { top, right, bottom } = text.getBoundingClientRect();
  return top < box.top || right > box.right || bottom > box.bottom;
}).map((element) => element.textContent)"""


def board_of(page, ward):
    (pushes := Pushes(page, ward)).goto(reverse("board", args=[ward.pk]))
    pushes.send()
    return pushes


def test_sixty_whole_names_fit_a_1080p_screen_while_alerts_are_open(home, page_server, browser_of):
    residents = crowd(home)

    for locale in ("en-GB", "de"):
        page = browser_of(home.nurse, page_server, locale=locale, **WALL)
        with translation.override(locale.lower()):
            board_of(page, home.ward)

        names = page.locator(".tile-name")
        expect(names).to_have_text([resident.name for resident in residents])
        expect(page.locator(".card")).to_have_count(8)
        expect(page.locator(".tile").last).to_be_in_viewport(ratio=1)
        assert names.evaluate_all(CUT_SHORT, ".tile") == []


def test_a_phone_leads_with_who_needs_something_and_finds_the_rest(home, page_server, browser_of):
    residents, now = crowd(home, 14), timezone.now()
    home.ward.name = LONG_WARD
    home.ward.save()
    shift = Shift.objects.create(user=home.nurse, ward=home.ward, started_at=now)
    shift.rooms.set(resident.stay.room for resident in residents[:2])
    page = browser_of(home.nurse, page_server, **PHONE)
    pushes, rooms = board_of(page, home.ward), page.locator(".tile-room")

    def shows(*numbers):
        expect(rooms).to_have_text([f"Room {number}" for number in numbers])

    # A high alert, two medium ones, someone whom nothing sees, and then along the corridor.
    shows(12, 2, 11, 5, 1, 3, 4, 6, 7, 8, 9, 10, 13, 14)
    page.locator("#sound").tap()
    expect(page.locator("#silence")).to_be_visible()
    assert page.locator(".ward-name").evaluate_all(CUT_SHORT, ".bar") == []
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.get_by_role("button", name="My residents").tap()
    shows(2, 1)
    expect(page.locator("#alerts .card")).to_have_count(3)
    shift.rooms.clear()
    pushes.send()
    expect(rooms).to_have_count(14)
    expect(page.get_by_role("button", name="My residents")).to_be_hidden()
    shift.rooms.add(residents[2].stay.room)
    pushes.send()
    shows(3)
    page.get_by_role("searchbox").fill("ozgur mull")
    shows(10)
    page.get_by_role("searchbox").fill("1")
    pushes.send()
    shows(1)

    detail = page.get_by_text("none of their working sensors")
    expect(detail).to_be_hidden()
    page.get_by_title("What the sensors can").tap()
    pushes.send()
    expect(detail).to_be_in_viewport()
    page.get_by_role("button", name="Show everyone").press("Enter")
    expect(rooms).to_have_count(14)


def test_an_administrator_sees_another_wards_fall_and_claims_it_on_the_overview(
    home, server, browser_of
):
    stranger = Home("Oak").resident("Someone Else", signal=None)
    page = browser_of(home.staff("administrator"), server.url)
    page.goto(reverse("board", args=[home.ward.pk]))
    expect(page.locator("#calm")).to_have_text("No open alerts")

    raise_alert(stranger, "fall", "high")

    expect(page.locator("#elsewhere")).to_contain_text("Fall")
    expect(page.locator("#calm")).to_have_text("No open alerts on this ward")
    page.get_by_role("button", name="Another ward has an alert").click()
    page.get_by_role("link", name="All wards").click()
    page.locator(".card[data-kind=fall]").get_by_role("button", name="Claim").press("Enter")
    expect(page.locator(".card[data-kind=fall]")).to_contain_text("Claimed by")
    expect(page.locator(".tile", has_text="Oak")).to_have_attribute("data-alarm", "high")


def test_two_screens_of_one_ward_each_keep_their_own_language(home, server, browser_of):
    alert = raise_alert(home.resident(signal=None))
    pages = [browser_of(home.nurse, server.url, locale=locale) for locale in ("de", "en-GB")]
    for page in pages:
        page.goto("/")

    home.ward.alerts.filter(pk=alert.pk).update(occurred_at=NIGHT)

    for page, weekday in zip(pages, ["Mi", "Wed"], strict=True):
        expect(page.locator("#alerts [data-kind=bed_exit] [data-text=when]")).to_contain_text(
            weekday
        )


@pytest.mark.long
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_full_ward_breaks_no_accessibility_rule_at_any_width(
    home, page_server, browser_of, scheme
):
    resident, admin = crowd(home)[0], home.staff("administrator")
    home.deploy(simulated_rfid_bundle(), resident.stay.room)
    raise_alert(Home("Oak").resident(signal=None), "fall", "high")
    views = {
        reverse("overview"): view_for(admin, None),
        **dict.fromkeys(
            [
                *(reverse(name, args=[home.ward.pk]) for name in ("board", "alerts", "models")),
                reverse("care_plan", args=[resident.pk]),
            ],
            view_for(admin, home.ward.pk)._replace(board_of=home.ward.pk),
        ),
    }
    page = browser_of(admin, page_server, color_scheme=scheme, reduced_motion="reduce")
    pushes = Pushes(page, home.ward)
    for width, (url, pushes.view) in product([390, 1280, 1920], views.items()):
        page.set_viewport_size({"width": width, "height": 1080})
        pushes.goto(url)
        pushes.send(**{"residents": []} if "plan" in url else {})
        page.locator(".rule, #filters").evaluate_all("all => all.map((one) => one.open = true)")
        found = Axe().run(page)
        assert found.violations_count == 0, f"{url} at {width}\n{found.generate_report()}"
        assert page.evaluate("document.documentElement.scrollWidth") <= width, url
