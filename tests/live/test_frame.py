"""What every page has around it, and what a page does before its scripts have come."""

from django.urls import reverse
from playwright.sync_api import expect


def test_a_button_is_disabled_until_its_script_has_come(home, page_server, browser_of, settings):
    settings.DEMO = True
    home.resident(signal=None)
    page, held = browser_of(home.nurse, page_server), []
    page.route("**/js/{demo,rounds}*.js", lambda route: held.append(route))

    for name, words in (("board", "A fall"), ("rounds", "Checked")):
        with page.expect_request("**/js/{demo,rounds}*.js"):
            page.goto(reverse(name, args=[home.ward.pk]), wait_until="commit")
        button = page.get_by_role("button", name=words, include_hidden=True)
        expect(button).to_be_disabled()
        while not held:
            page.wait_for_timeout(10)
        held.pop().continue_()
        expect(button).to_be_enabled()


def test_sections_that_do_not_fit_the_bar_are_under_more(home, page_server, browser_of):
    page = browser_of(home.staff("manager"), page_server, viewport={"width": 1280, "height": 800})
    page.goto(reverse("residents", args=[home.ward.pk]))
    more, last = (
        page.get_by_role("button", name="More"),
        page.get_by_role("link", name="Escalation"),
    )
    expect(last).to_be_visible()
    expect(more).to_be_hidden()

    page.set_viewport_size({"width": 920, "height": 800})

    expect(last).to_be_hidden()
    more.click()
    expect(last).to_be_visible()
