"""Forms in a real browser, on a real server."""

from concurrent.futures import ThreadPoolExecutor

import httpx
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from harweb.alerts import actions
from harweb.alerts.models import CarePlan
from harweb.alerts.presets import PRESETS
from harweb.alerts.states import Outcome
from harweb.core.limits import MAX_BODY_BYTES
from recognition.models import Resident
from tests.live.acting import raise_alert
from tests.live.conftest import PHONE
from tests.live.staged import Pushes


def test_a_phone_shows_that_a_plan_is_unsaved_and_drops_a_preview_that_failed(
    home, page_server, browser_of
):
    resident, page = home.resident(), browser_of(home.nurse, page_server, **PHONE)
    page.goto(reverse("care_plan", args=[resident.pk]))
    unsaved, delay = page.locator("#unsaved"), page.get_by_label("After").first
    expect(unsaved).to_be_hidden()

    page.route("**/plan/?*delay*", lambda route: route.abort())
    page.locator(".rule summary").first.tap()
    was = delay.input_value()
    delay.fill("7")
    expect(unsaved).to_be_in_viewport()
    expect(page.locator("#effect")).to_contain_text("could not be counted")
    expect(page.locator("#effect .figure")).to_have_count(0)
    page.unroute_all()
    delay.fill(was)
    expect(unsaved).to_be_hidden()
    expect(page.locator("#effect .figure")).to_have_text("0")

    page.get_by_role("link", name=PRESETS["high"].title).tap()
    expect(unsaved).to_be_in_viewport()
    home.plan(resident, bed_exit=["low"])
    unsaved.locator("button").tap()
    expect(page.get_by_text("Someone else changed this")).to_be_in_viewport()
    unsaved.locator("button").tap()
    expect(page.get_by_text("The care plan is saved")).to_be_visible()
    expect(unsaved).to_be_hidden()
    assert CarePlan.objects.get().settings == PRESETS["high"].settings


def test_a_note_outlasts_a_colleague_resolving_its_alert(home, page_server, browser_of):
    alert, bea, now = raise_alert(home.resident()), home.staff("caregiver", "Bea"), timezone.now()
    actions.claim_alert(alert.pk, by=bea, now=now)
    page = browser_of(home.nurse, page_server)
    (pushes := Pushes(page, home.ward)).goto("/")
    page.get_by_label("Note").press_sequentially("Grazed ")

    actions.resolve_alert(alert.pk, Outcome.REAL, "Back in bed", by=bea, now=now)
    pushes.send()
    page.keyboard.type("her knee")
    page.get_by_role("button", name="Add my note").press("Enter")

    expect(page.locator(".card")).to_have_count(0)
    alert.refresh_from_db()
    assert alert.note.startswith("Back in bed\nGrazed her knee (Nurse, ")
    assert actions.add_note(alert.pk, "Grazed her knee", by=home.nurse, now=now).note == alert.note


def test_taps_reloads_and_large_files_do_no_harm(home, server, browser_of):
    resident, page = home.resident(), browser_of(home.staff("manager"), server.url)

    page.goto(reverse("admit", args=[home.ward.pk]))
    token = page.locator("[name=csrfmiddlewaretoken]").last.input_value()
    values = {"csrfmiddlewaretoken": token, "name": "Ann Lee", "room": home.room().pk}
    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    with ThreadPoolExecutor() as pool:
        taps = [pool.submit(httpx.post, page.url, data=values, cookies=cookies) for _ in range(3)]
    admitted = Resident.objects.get(name="Ann Lee")
    assert {tap.result().headers["Location"] for tap in taps} == {
        reverse("stay", args=[admitted.pk])
    }

    page.goto(reverse("rotate_key", args=[home.gateway.pk]))
    page.get_by_role("button", name="Replace the key").dblclick()
    key = page.locator(".code").inner_text()
    page.reload()
    expect(page.locator(".code")).to_have_text(key)

    page.goto(reverse("teach", args=[resident.stay.room_id, resident.sensor.pk]))
    for count, activity in enumerate(["walking", "lying", "walking"], 1):
        button = page.locator(f"button[value={activity}]")
        button.evaluate("button => [button.click(), button.click()]")
        expect(button).to_have_attribute("aria-pressed", "true")
        assert resident.sensor.corrections.count() == count

    page.goto(reverse("import_list", args=[home.ward.pk]))
    large = {"name": "a.csv", "mimeType": "text/csv", "buffer": bytes(MAX_BODY_BYTES + 1)}
    page.locator("[type=file]").set_input_files(large)
    page.locator("main button.primary").click()
    expect(page.get_by_role("heading")).to_have_text("That is too large")
    page.get_by_role("link", name="Go back").click()
    expect(page.locator("[type=file]")).to_be_visible()
