"""From a sensor to a locked phone and back, with a real server and a real service worker."""

import json
import random
import time
from datetime import timedelta
from statistics import median

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from harweb.alerts import shifts
from harweb.alerts.models import Alert
from harweb.gateway.client import Uplink, batch_of
from pipeline.signals import SIGNALS
from tests.home import FALLS, acted
from tests.live.acting import all_recognised, has_just, raise_alert, until
from tests.live.conftest import PHONE, sign_in
from tests.push_service import PushService

# Chromium's own push service is on the internet, so the browser is given the test's instead.
SUBSCRIBES_TO = """(json => {
  const made = () => localStorage.key_ && {
    toJSON: () => json,
    options: { applicationServerKey: new Uint8Array(JSON.parse(localStorage.key_)).buffer },
    unsubscribe: async () => localStorage.removeItem("key_"),
  };
  PushManager.prototype.getSubscription = async () => made() ?? null;
  PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
    localStorage.key_ = JSON.stringify([...applicationServerKey]);
    return made();
  };
})(%s)"""
# Like the worker itself, a test must wait its turn to read: notifier.js says why.
SHOWN = """async () => (await inTurn(() => registration.getNotifications()))
  .filter(({ tag }) => tag.startsWith("alert-"))
  .map(({ title, body, actions }) => ({ title, body, actions: actions.map((one) => one.title) }))"""
# A script's event can't be waited on, and only the system can make one that can.
TAP_CLAIM = """async () => {
  const shown = await inTurn(() => registration.getNotifications());
  const notification = shown.find(({ data }) => data.claim);
  const event = new NotificationEvent("notificationclick", { notification, action: "claim" });
  await new Promise((done) => dispatchEvent(Object.assign(event, { waitUntil: done })));
}"""
OUT_OF_SIGHT = "document.hasFocus = () => false"
PAGE_NOTIFIES = """async (tag) => {
  const { notify } = await import("/static/js/notifications.js");
  for (let again = 0; again < 5; again++) await notify("Fall", "Room 1", tag);
}"""


@pytest.fixture
def service(home):
    with PushService() as running:
        yield running


@pytest.fixture
def resident(home):
    home.plan(resident := home.resident("Maria Secret", signal=None), not_monitored=["off"])
    return resident


@pytest.fixture
def pocket(home, resident, service, server, browser_of):
    return Pocket(service, browser_of, home.nurse, server.url)


class Pocket:
    """A nurse's phone. It hands what the push service decrypted to the real service worker."""

    def __init__(self, service, browser_of, user, url, **look):
        self.phone, self.url, self.delivered = service.phone(), url, 0
        self.page = browser_of(user, url, permissions=["notifications"], **PHONE | look)
        self.context = self.page.context
        self.context.add_init_script(SUBSCRIBES_TO % json.dumps(self.phone.as_json))
        self.tools = self.context.new_cdp_session(blank := self.context.new_page())
        self.blank, self.registrations = blank, []
        self.tools.on(
            "ServiceWorker.workerRegistrationUpdated",
            lambda update: self.registrations.extend(update["registrations"]),
        )
        self.tools.send("ServiceWorker.enable")
        self.page.bring_to_front()

    def start_shift(self):
        self.page.goto("/")
        self.page.get_by_role("button", name="Start shift").tap()
        self.receive("Test from harweb")

    def deliver(self, text):
        to = {"origin": self.url, "registrationId": self.registrations[-1]["registrationId"]}
        self.tools.send("ServiceWorker.deliverPushMessage", to | {"data": text})

    def receive(self, title):
        """Deliver pushes, up to one with this title."""
        while True:
            until(lambda: self.blank.evaluate("1") and self.phone.got[self.delivered :])
            push, self.delivered = self.phone.got[self.delivered], self.delivered + 1
            self.deliver(push.text)
            if push.title == title:
                return push

    def run(self, script):
        workers = until(lambda: self.blank.evaluate("1") and self.context.service_workers)
        return workers[-1].evaluate(script)


def passes_axe(page):
    found = Axe().run(page)
    assert found.violations_count == 0, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_with_the_page_closed_a_phone_shows_a_fall_and_its_claim_claims(home, resident, pocket):
    page = pocket.page
    pocket.start_shift()
    expect(page.get_by_role("list", name="On shift")).to_have_text("Nurse")
    until(lambda: home.nurse.subscriptions.get().reached_at)
    manifest = pocket.context.new_cdp_session(page).send("Page.getAppManifest")
    assert (manifest["errors"], json.loads(manifest["data"])["display"]) == ([], "standalone")

    page.get_by_role("link", name="On shift").tap()
    page.get_by_role("button", name="Send a test").tap()
    pocket.receive("Test from harweb")
    expect(page.get_by_text("The test arrived")).to_be_visible()
    passes_axe(page)
    page.close()

    fall = raise_alert(resident, "fall", "high")
    pocket.receive("Fall: Room 1, Linden")
    [shown] = until(lambda: pocket.run(SHOWN))
    assert (shown["title"], shown["actions"]) == ("Fall: Room 1, Linden", ["Claim"])
    until(lambda: fall.pushes.get().shown_at)

    # The token alone claims, so a session that has run out does not matter.
    pocket.context.clear_cookies()
    pocket.run(TAP_CLAIM)
    assert Alert.objects.get(pk=fall.pk).claimed_by == home.nurse
    claimed = {"title": "You have claimed it", "body": "Fall: Room 1, Linden", "actions": []}
    until(lambda: pocket.run(SHOWN) == [claimed])
    assert pocket.run("caches.keys()") == []


def test_a_phone_shows_a_fall_without_waiting_for_its_pictures(resident, pocket):
    unanswered = []
    pocket.context.route("**/static/app/*.png", lambda route: unanswered.append(route))
    pocket.start_shift()

    fall = raise_alert(resident, "fall", "high")
    pocket.receive("Fall: Room 1, Linden")

    until(lambda: pocket.run(SHOWN) and fall.pushes.get().shown_at)
    assert any(route.request.service_worker for route in unanswered)


def test_a_hidden_page_gets_a_notification_that_names_no_resident(resident, pocket):
    pocket.page.add_init_script(OUT_OF_SIGHT)
    pocket.page.goto("/")

    raise_alert(resident)

    shown = until(lambda: pocket.run(SHOWN))
    assert shown == [{"title": "Bed exit", "body": "Room 1", "actions": []}]


def test_a_push_keeps_its_claim_when_a_hidden_page_tells_of_the_same_alert(resident, pocket):
    pocket.page.add_init_script(OUT_OF_SIGHT)
    pocket.start_shift()
    raise_alert(resident, "fall", "high")
    push = json.loads(pocket.receive("Fall: Room 1, Linden").text)

    for tag in (f"{push['tag']}-{n}" for n in range(20)):
        pocket.deliver(json.dumps(push | {"tag": tag}))
        pocket.page.evaluate(PAGE_NOTIFIES, tag)

    until(lambda: [shown["actions"] for shown in pocket.run(SHOWN)] == [["Claim"]] * 21)


def test_the_next_holder_of_a_phone_is_not_left_its_notifications(home, resident, pocket):
    pocket.start_shift()
    raise_alert(resident, "fall", "high")
    pocket.receive("Fall: Room 1, Linden")
    until(lambda: pocket.run(SHOWN))

    sign_in(pocket.context, home.staff("caregiver", "Ben"), pocket.url)
    pocket.page.goto("/")

    until(lambda: not any(shown["actions"] for shown in pocket.run(SHOWN)))


def test_a_link_opens_the_alert_one_tap_from_claim_and_a_colleague_can_be_called(
    home, server, browser_of
):
    first, second = (home.resident(name, signal=None) for name in ("Ada", "Bea"))
    for resident in (first, second):
        home.plan(resident, not_monitored=["off"])
    exit_, _ = raise_alert(first), raise_alert(second, "bed_exit", "low")
    page = browser_of(home.nurse, server.url, **PHONE)
    desk = browser_of(home.staff("caregiver", "Ben"), server.url)
    desk.goto("/")

    page.goto(reverse("alert", args=[exit_.pk]))
    card = page.locator("#alerts .card")
    expect(card.get_by_role("button", name="Claim")).to_be_in_viewport()
    card.get_by_role("button", name="Claim").tap()
    card.get_by_role("button", name="Call a colleague").tap()

    call = "#alerts .card[data-kind=colleague_needed]"
    expect(desk.locator(call)).to_have_attribute("data-sounds", "true")
    expect(desk.locator(call)).to_contain_text("Nurse needs help")
    passes_axe(page)
    page.goto("/")
    expect(page.locator(call)).to_have_attribute("data-sounds", "false")
    desk.locator(call).get_by_role("button", name="Claim").click()
    expect(page.locator(call)).to_contain_text("Claimed by Ben")


@pytest.mark.long
@pytest.mark.parametrize("mode", ["embedded", "cluster"])
def test_a_fall_is_pushed_within_a_second(home, service, request, mode):
    """From a gateway's post of the samples until the last of five phones has decrypted the push."""
    residents = [home.resident(f"Resident {n}", signal="imu") for n in range(21)]
    staff, now = [home.staff("caregiver") for _ in range(5)], timezone.now()
    phones = [service.phone(user, now) for user in staff]
    for user in staff:
        shifts.start_shift(home.ward, by=user, now=now)
    start = request.getfixturevalue("server" if mode == "embedded" else "start_cluster")
    url = (start if mode == "embedded" else start()).url
    uplink = Uplink(url, home.key)
    until(lambda: all(len(phone.got) >= 2 for phone in phones))
    # As on a ward, wearables have been streaming before anyone falls.
    has_just(home, url, home.resident("Walker", signal="imu"), [("walking", 15)])
    all_recognised()

    def pushed_at(title):
        times = [next((p.at for p in phone.got if p.title == title), 0) for phone in phones]
        return all(times) and max(times)

    waits_ms, chance = [], random.Random(0)
    for resident in residents:
        # At any phase of the sweep.
        time.sleep(1 + chance.random())
        began = timezone.now() - timedelta(seconds=sum(seconds for _, seconds in FALLS))
        batch = batch_of(resident.sensor.serial, SIGNALS["imu"], acted(FALLS, began, "imu"))
        title, posted_at = f"Fall: {resident.stay.room}, Linden", time.time()
        assert uplink.send([batch], patience_s=60) == []
        waits_ms.append(round(1000 * (until(lambda t=title: pushed_at(t)) - posted_at)))
        home.resolve(resident.alerts.get(kind="fall"), timezone.now())

    print(f"\n{mode}: median {median(waits_ms)} ms, slowest {max(waits_ms)} ms, of {waits_ms}")
    assert max(waits_ms) < 1000
