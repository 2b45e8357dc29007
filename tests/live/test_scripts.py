"""Single scripts in Chromium, with no server behind them."""

from pathlib import Path

import pytest
from django.conf import settings
from django.template.loader import render_to_string
from django.test import RequestFactory

from harweb.api.errors import server_error
from tests.live.listening import EAR

ORIGIN = "http://127.0.0.1:1"
SCRIPTS = Path(settings.STATICFILES_DIRS[0])


class Site:
    """Answers the browser itself: with one page, and after that as a server that is down."""

    def __init__(self, page):
        self.page, self.html, self.is_up, self.asked = page, "", True, []
        page.route("**/*", self._answer)

    def _answer(self, route):
        path = route.request.url.removeprefix(ORIGIN)
        if path.startswith("/static/"):
            return route.fulfill(path=SCRIPTS / path.removeprefix("/static/"))
        self.asked.append(route.request.resource_type)
        return (
            route.fulfill(body=self.html, content_type="text/html") if self.is_up else route.abort()
        )

    def open(self, html="<title>Ward</title>"):
        self.html = html
        self.page.goto("/page/")
        self.html, self.is_up, self.asked = "<title>Back</title>", False, []


@pytest.fixture
def site(browser_of):
    return Site(browser_of(None, ORIGIN))


@pytest.mark.parametrize(
    "html",
    [
        lambda: render_to_string("503.html"),
        lambda: server_error(RequestFactory(HTTP_COOKIE="harweb_station=key").get("/")).text,
        lambda: '<script type="module" src="/static/js/display.js"></script>',
    ],
    ids=["monitoring has stopped", "a display on an error", "a display on another page"],
)
def test_a_page_that_sounds_stays_until_the_server_is_back(site, html):
    site.page.clock.install()
    site.open(html())

    with site.page.expect_event("requestfailed"):
        site.page.clock.fast_forward("01:01")
    assert "document" not in site.asked

    site.is_up = True
    with site.page.expect_event("load"):
        site.page.clock.fast_forward("01:01")
    assert site.page.title() == "Back"


def test_a_silence_does_not_hide_that_a_sleeping_tab_has_lost_the_server(site):
    site.page.add_init_script(EAR)
    site.open()
    site.page.evaluate("import('/static/js/sound.js').then((sound) => void (window.audio = sound))")
    site.page.keyboard.press("Enter")
    site.page.wait_for_function("audio.isOn()")

    site.page.evaluate("audio.silence(), audio.expectAgainWithin(0.1), null")

    site.page.wait_for_function("window.peak > 0.1")


def test_a_phone_that_wakes_knows_at_once_that_it_has_heard_nothing(site):
    site.open()

    # While a phone sleeps, only the time of day goes on.
    site.page.evaluate(
        """async () => {
          window.WebSocket = class { close() {} };
          performance.now = () => 0;
          const { connect } = await import("/static/js/connection.js");
          connect("/ws/", { onLost: () => (window.isLost = true) });
          const woken = Date.now() + 3600e3;
          Date.now = () => woken;
        }"""
    )

    site.page.wait_for_function("window.isLost")
