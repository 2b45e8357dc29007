from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from harweb.alerts import actions
from harweb.alerts.models import Alert
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Reason
from harweb.board.state import live_state, view_for
from harweb.residents import admissions
from tests.home import FALLS, IN_BED, NIGHT, Home, acted, later
from tests.live.acting import raise_alert


def give_wearable(home, resident):
    admissions.assign_sensor(resident, sensor := home.sensor("imu"), at=home.since)
    home.send(sensor, acted([IN_BED], NIGHT, "imu"))
    return resident.assignments.get(sensor=sensor)


@time_machine.travel(later(30), tick=False)
def test_the_board_takes_as_many_queries_for_60_residents_as_for_5(client, home):
    client.force_login(home.nurse)

    def queries_after_admitting(count):
        for n in range(count):
            resident = home.resident(taught=False)
            if n % 5 == 0:
                home.say(resident.sensor, [IN_BED])
                admissions.assign_sensor(resident, spare := home.sensor("imu"), at=home.since)
                admissions.take_back(resident.assignments.get(sensor=spare), now=later(25))
                actions.claim_alert(raise_alert(resident).pk, by=home.nurse, now=later(30))
                hour = timedelta(hours=1)
                actions.pause_alerts(resident, Reason.WITH_THEM, hour / 4, by=home.nurse, now=NIGHT)
        url = reverse("board", args=[home.ward.pk])
        client.get(url)
        with CaptureQueriesContext(connection) as queries:
            page = client.get(url)
        return len(queries), len(page.context["state"]["residents"])

    count, shown = queries_after_admitting(5)

    assert (shown, queries_after_admitting(55)) == (5, (count, 60))


def test_what_a_sensor_never_saw_is_not_news(home):
    resident = home.resident()

    tile = home.tile(resident, home.act(resident, [IN_BED]))

    assert ("fall" in tile["blind_spots"], tile["just_lost"], tile["lost"]) == (True, [], "")


@pytest.mark.parametrize("cause", ["fault", "taken back"])
def test_a_lost_wearable_is_news_for_an_hour_and_then_a_quiet_mark(home, cause):
    resident = home.resident()
    given = give_wearable(home, resident)
    now = home.act(resident, [IN_BED], later(minutes=6))
    home.sweep(now) if cause == "fault" else admissions.take_back(given, now=now)

    assert home.tile(resident, now)["lost"].startswith("Can no longer see: Fall")
    tile = home.tile(resident, home.act(resident, [IN_BED], later(minutes=68)))
    assert ("fall" in tile["blind_spots"], tile["just_lost"]) == (True, [])


def test_a_move_to_a_room_that_was_not_taught_is_lost_cover(home):
    resident = home.resident()

    admissions.move(resident, home.room(), now=NIGHT)

    assert "bed_exit" in home.tile(resident, later(60))["just_lost"]


def test_a_call_button_covers_a_newcomer_who_has_never_pressed_it(home):
    resident, room = home.resident(signal=None), home.room()
    bed, button = home.fit(room, "bed"), home.fit(room, "button")
    for sensor in (bed, button):
        home.switch(sensor, "off", NIGHT)
    admissions.move(resident, room, now=later(10))

    home.switch(bed, "on", later(20))

    tile = home.tile(resident, later(21))
    assert ("call" in tile["blind_spots"], tile["lost"]) == (False, "")


def test_a_fall_stands_above_calls_that_have_waited_longer(home):
    for kind in ("call", "call", "fall"):
        raise_alert(home.resident(signal=None), kind, "high")

    assert [card["kind"] for card in home.cards(NIGHT)] == ["fall", "call", "call"]


def test_an_administrator_is_told_of_a_fall_on_another_ward_but_a_nurse_is_not(home):
    oak = Home("Oak")
    now = oak.act(oak.resident("Someone Else", signal="imu"), FALLS)

    def state(viewer):
        return live_state(view_for(viewer, home.ward.pk), now=now)

    told = state(home.staff("administrator"))
    assert [(w["name"], w["alarm"], w["kind"]) for w in told["elsewhere"]] == [
        ("Oak", "high", "fall")
    ]
    assert "Someone Else" not in str(told)
    assert state(home.nurse)["elsewhere"] == []


def test_the_overview_counts_each_of_the_viewers_wards_and_no_other(client, home):
    oak, elm = Home("Oak"), Home("Elm")
    home.nurse.memberships.create(ward=oak.ward)
    raise_alert(elm.resident(signal=None), "fall", "high")
    raise_alert(oak.resident(signal=None), "routine_change", "low")
    unseen, wearer = home.resident(signal=None), home.resident(signal="imu")
    actions.claim_alert(raise_alert(unseen).pk, by=home.nurse, now=NIGHT)
    now = home.act(wearer, FALLS)

    with time_machine.travel(now, tick=False):
        answer = client.get("/api/v1/wards/overview/", headers=home.bearer(home.nurse)).json()
        client.force_login(home.nurse)
        cards = client.get(reverse("overview")).context["state"]["alerts"]

    counts = ("name", "residents", "seen", "open_alerts", "unclaimed", "kind", "priority")
    assert [tuple(ward[name] for name in counts) for ward in answer["wards"]] == [
        ("Linden", 2, 1, 2, 1, "fall", "high"),
        ("Oak", 1, 0, 1, 1, None, None),
    ]
    assert {card["id"] for card in cards} == {a.pk for a in Alert.objects.exclude(ward=elm.ward)}


def test_every_kind_of_alert_sounds_but_the_notices(home):
    for kind in RULES:
        raise_alert(home.resident(signal=None), kind, "low")

    silent = {card["kind"]: not card["sounds"] for card in home.cards(NIGHT)}

    assert silent == {kind: kind in ("routine_change", "unusual_night") for kind in RULES}
