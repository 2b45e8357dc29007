"""The ways in which screens have failed nurses, each tried in Chromium."""

import signal
from datetime import timedelta

import httpx
import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from harweb.access import stations
from harweb.alerts import actions
from harweb.alerts.models import Screen
from harweb.alerts.rules.base import Reason
from tests.home import GETS_UP, Home
from tests.live.acting import has_just, raise_alert, until
from tests.live.listening import EAR, hush, is_heard


@pytest.fixture
def resident(home):
    resident = home.resident()
    home.plan(resident, not_monitored=["off"])
    return resident


@pytest.fixture
def board(home, resident, server, browser_of):
    """The nurse's board, with the sound turned on."""
    page = browser_of(home.nurse, server.url)
    page.add_init_script(EAR)
    page.goto("/")
    page.locator("#sound").click()
    expect(page.locator("#sound")).to_have_text("Sound on")
    until(lambda: is_heard(page))
    hush(page)
    return page


def sounding_screens():
    return Screen.live(timezone.now()).filter(sound_on=True).count()


def test_a_board_loaded_with_no_click_says_sound_off_and_the_server_knows(home, server, browser_of):
    page = browser_of(home.nurse, server.url)

    # Any look into the page counts as a gesture, so the server is asked first.
    page.goto("/")
    assert not until(Screen.objects.first).sound_on
    expect(page.locator("#sound")).to_have_text("Sound off")

    page.locator("#sound").click()
    until(sounding_screens)


def test_an_alert_of_each_priority_sounds_and_a_claim_stops_it(home, resident, server, board):
    has_just(home, server.url, resident, GETS_UP)
    until(lambda: is_heard(board))
    claim = board.get_by_role("button", name="Claim")

    for kind, priority in [("call", "high"), ("device_fault", "low"), ("left_room", "medium")]:
        claim.press("Enter")
        expect(board.locator("#silence")).to_be_hidden()
        hush(board)
        alert = raise_alert(resident, kind, priority)
        # Any change in the ward has the board read everything anew.
        has_just(home, server.url, resident, [("walking", 1)])
        until(lambda: is_heard(board))
        assert board.locator(".card[data-state=open]").get_attribute("data-kind") == alert.kind


def test_a_silence_holds_for_what_was_sounding_and_not_for_a_new_alert(resident, board):
    raise_alert(resident, "fall", "high")
    board.get_by_role("button", name="Silence 2 min").click()
    expect(board.locator("#silence")).to_contain_text("Silent 1:")
    hush(board)

    # A high alarm would have come round again by now.
    board.wait_for_timeout(10_000)
    assert not is_heard(board)

    raise_alert(resident)
    until(lambda: is_heard(board))


def test_a_connection_that_goes_dead_greys_the_board_and_sounds_and_then_catches_up(
    resident, server, board
):
    server.signal(signal.SIGSTOP)

    expect(board.get_by_role("alert")).to_contain_text("Connection lost")
    expect(board.locator(".tiles")).to_have_css("filter", "grayscale(1)")
    expect(board.get_by_text("No open alerts")).to_be_hidden()
    until(lambda: is_heard(board))

    server.kill()
    raise_alert(resident)
    server.start()
    expect(board.get_by_role("alert")).to_be_empty()
    expect(board.locator(".card")).to_have_count(1)
    raise_alert(resident, "fall", "high")
    expect(board.locator(".card")).to_have_count(2)


def test_sound_needs_no_timer_in_the_page(home, resident, server, browser_of):
    page = browser_of(home.nurse, server.url)
    page.add_init_script(EAR)
    page.add_init_script(
        """setTimeout = () => 0;
        const forTheEar = setInterval;
        setInterval = (work, ms) => ms === 50 && forTheEar(work, ms);"""
    )
    page.goto("/")
    page.keyboard.press("Enter")
    until(sounding_screens)

    raise_alert(resident)

    until(lambda: is_heard(page))


def test_a_frozen_tab_counts_as_lost_and_wakes_to_the_true_state(home, resident, board):
    until(sounding_screens)
    debugger = board.context.new_cdp_session(board)
    debugger.send("Debugger.enable")
    debugger.send("Debugger.pause")

    for _ in range(150):
        alert = raise_alert(resident)
        actions.resolve_alert(alert.pk, actions.Outcome.FALSE, by=home.nurse, now=timezone.now())
    raise_alert(resident, "fall", "high")
    until(lambda: not sounding_screens())

    debugger.send("Debugger.resume")
    expect(board.locator(".card")).to_have_count(1)
    expect(board.locator(".card")).to_contain_text("Fall")
    until(sounding_screens)


def test_a_paired_display_a_claim_and_a_pause_outlive_a_restart_and_unpairing_is_loud(
    home, resident, server, browser_of
):
    now, page = timezone.now(), browser_of(None, server.url)
    page.add_init_script(EAR)
    page.goto("/pair/")
    page.get_by_label("Code").fill(stations.add_station(home.ward, "Corridor", now=now))
    page.get_by_role("button", name="Pair").click()
    page.wait_for_url("**/wards/*/")
    actions.claim_alert(raise_alert(resident).pk, by=home.nurse, now=now)
    actions.pause_alerts(resident, Reason.WITH_THEM, timedelta(hours=1), by=home.nurse, now=now)

    server.kill()
    server.start()
    server.wait()
    page.reload()
    expect(page.locator(".card")).to_contain_text("Claimed by Nurse")
    expect(page.locator(".tile")).to_contain_text("Nurse is with them")
    expect(page.get_by_role("alert")).to_be_empty()
    page.keyboard.press("Enter")
    hush(page)

    stations.remove_station(home.ward.stations.get(), now=timezone.now())
    expect(page.get_by_role("alert")).to_contain_text("signed out")
    until(lambda: is_heard(page))
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("shows no alerts")


def test_a_socket_serves_only_this_site_and_the_viewers_wards_and_closes_when_access_ends(
    client, home, resident, server, settings
):
    client.force_login(home.nurse)
    cookie = {"Cookie": f"sessionid={client.cookies['sessionid'].value}"}
    stranger = Home("Oak").resident("Someone Else")

    def open_socket(path, origin=server.url, headers=cookie):
        url = f"{server.url.replace('http', 'ws')}/ws/wards/{path}"
        return connect(url, origin=origin, additional_headers=headers, proxy=None)

    for origin in ("http://localhost:1", "https://example.org", None):
        with pytest.raises(InvalidStatus):
            open_socket(f"{home.ward.pk}/", origin)
    for path in ("", "board/", f"residents/{stranger.pk}/"):
        for ward, headers in ((stranger.ward, cookie), (home.ward, {})):
            with open_socket(f"{ward.pk}/{path}", headers=headers) as socket:
                assert socket.recv(30) == '{"denied": true}'
    with open_socket(f"{home.ward.pk}/residents/{stranger.pk}/") as socket:
        assert stranger.name not in socket.recv(30)
    with open_socket(f"{home.ward.pk}/board/") as socket:
        assert resident.name in socket.recv(30)
        home.nurse.memberships.all().delete()
        until(lambda: "denied" in socket.recv(30))


def test_an_oversized_body_gets_413_before_it_has_all_been_sent(home, server):
    url, headers = server.url + reverse("api:ingest"), {"Authorization": f"Bearer {home.key}"}

    declared = httpx.post(url, content=bytes(9 * 2**20), headers=headers, timeout=60)
    streamed = httpx.post(
        url, content=(bytes(2**20) for _ in range(9)), headers=headers, timeout=60
    )

    assert (declared.status_code, streamed.status_code) == (413, 413)
    assert "8 MB" in declared.json()["detail"]
