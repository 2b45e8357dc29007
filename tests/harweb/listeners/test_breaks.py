"""While a bridge is out of touch no tile claims anything, and what was queued keeps its time."""

import csv
from datetime import time, timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from devices.models import Gateway, Listener, Sensor
from harweb.alerts import messages
from harweb.alerts.models import Alert, Spell
from harweb.board.overview import head_counts
from harweb.integrations import fhir
from harweb.monitoring import quiet_rooms
from tests.zigbee import STATE

MINUTE = timedelta(minutes=1)
CANT_TELL = "Room sensors can't tell"


def clock(moment):
    return f"{timezone.localtime(moment):%H:%M}"


def test_a_tile_stops_claiming_at_the_last_will_and_a_short_restart_raises_nothing(home, room, mat):
    room.send(STATE, "offline")
    assert room.headline == CANT_TELL
    assert head_counts([home.ward.pk], now=room.now)[home.ward.pk]["seen"] == 0

    room.answers = False
    room.wait(30)
    assert room.headline == CANT_TELL
    room.answers = True
    room.send(STATE, "online")
    room.wait(1)

    assert (room.headline, home.kinds()) == ("In bed", [])


def test_a_tile_stops_claiming_within_25_s_of_a_hanging_bridges_last_answer(room, mat):
    room.wait(11)
    room.answers = False

    room.wait(11)
    assert room.headline == "In bed"
    room.wait(12)
    assert room.headline == CANT_TELL


@pytest.mark.parametrize(("in_bed", "headline"), [(True, "In bed"), (False, CANT_TELL)])
def test_a_mat_on_another_gateway_speaks_only_for_the_bed(home, room, in_bed, headline):
    room.place("motion")
    mat = home.fit(room.resident.stay.room, "bed")
    room.says("motion", occupancy=False)
    for state in ["on"] + ["off"] * (not in_bed):
        home.switch(mat, state, room.now)

    room.send(STATE, "offline")

    assert room.headline == headline


class Outage:
    """The listener was away for ``minutes``, and the rest of harweb ran on."""

    def __init__(self, room, minutes):
        room.wait(11)
        self.room, self.began = room, room.now
        for _ in range(3):
            room.now += minutes * MINUTE / 3
            quiet_rooms.check_rooms(now=room.now)
        room.reconnect()

    def queued(self, name, at_minute=None, **fields):
        if at_minute is not None:
            fields["last_seen"] = (self.began + at_minute * MINUTE).isoformat()
        self.room.send(f"zigbee2mqtt/{name}", fields, 0.01, queued=True)


def test_a_queued_call_is_dated_by_the_time_in_it(home, room):
    room.place("button")
    outage = Outage(room, 4)

    outage.queued("button", 2, action="emergency")

    alert = Alert.objects.get(kind="call")
    assert (alert.occurred_at, alert.occurred_by) == (outage.began + 2 * MINUTE, None)
    assert f"at {clock(alert.occurred_at)}" in messages.priority_and_time(alert)
    assert home.cards(room.now)[0]["late"]


@pytest.mark.parametrize("minute", [None, -90, 90], ids=["no time", "slow clock", "fast clock"])
def test_otherwise_the_card_the_phone_and_the_record_say_between_which_times(
    client, home, room, minute
):
    room.place("button")
    outage = Outage(room, 4)

    outage.queued("button", minute, action="emergency")

    alert, start, end = Alert.objects.get(kind="call"), clock(outage.began), clock(room.now)
    card = home.cards(room.now)[0]
    assert (card["when"], card["late"]) == (f"Between {start} and {end}", True)
    assert f"{start}\N{EN DASH}{end}" in messages.priority_and_time(alert)
    assert "reported late" in messages.priority_and_time(alert)
    client.force_login(home.nurse)
    assert f"between {start}:" in client.get(f"/alerts/{alert.pk}/").text
    assert f"{start}\N{EN DASH}{end}" in client.get(reverse("alerts", args=[home.ward.pk])).text


@pytest.mark.parametrize(("minute", "due_minute"), [(None, 20), (2, 22)])
def test_a_timer_starts_as_early_as_it_can_have(home, room, mat, minute, due_minute):
    outage = Outage(room, 10)

    outage.queued("mat", minute, occupancy=False)

    assert home.kinds() == ["bed_exit"]
    assert Spell.objects.get(kind="out_of_bed").review_at == outage.began + due_minute * MINUTE


@pytest.mark.parametrize(
    ("left", "came_back", "is_raised"), [(None, None, False), (2, 40, True), (None, "no", True)]
)
def test_a_queued_trip_is_too_long_only_if_that_is_known_or_it_goes_on(
    home, room, mat, left, came_back, is_raised
):
    outage = Outage(room, 45)

    outage.queued("mat", left, occupancy=False)
    if came_back != "no":
        outage.queued("mat", came_back, occupancy=True)
    room.wait(11)

    assert "bed_exit" in home.kinds()
    assert ("not_back_in_bed" in home.kinds()) == is_raised


def test_the_reports_csv_and_fhir_give_the_span_of_a_queued_fall(client, home, room, radar):
    outage = Outage(room, 4)
    outage.queued("radar", fall_down_status="fall")
    alert, day = Alert.objects.get(kind="fall"), timezone.localdate(room.now)
    client.force_login(home.staff("manager"))

    asked = {"csv": "every_alert", "first": day, "last": day}
    text = client.get(reverse("reports", args=[home.ward.pk]), asked).getvalue().decode("utf-8-sig")

    [row] = [row for row in csv.DictReader(text.splitlines()) if row["kind"] == "fall"]
    assert clock(outage.began) in row["occurred_at"]
    assert clock(room.now) in row["occurred_by"]
    period = fhir.fall(alert)["effectivePeriod"]
    assert (period["start"], period["end"]) == (outage.began.isoformat(), room.now.isoformat())


def test_a_door_that_may_have_opened_within_its_hours_alerts(home, room):
    room.place("door", place="exit")
    room.says("door", contact=True)
    start = timezone.localtime(room.now + 5 * MINUTE).time().replace(second=0)
    home.plan(room.resident, exit_door=["high", 0, start, time(12)])

    Outage(room, 10).queued("door", contact=False)

    assert clock(Alert.objects.get(kind="exit_door").occurred_at) == f"{start:%H:%M}"


def test_a_queued_message_is_no_sign_of_present_life(home, room, mat):
    outage = Outage(room, 90)

    outage.queued("mat", occupancy=False)
    outage.queued("mat", occupancy=True)
    room.send("zigbee2mqtt/bridge/response/health_check", {}, 0, queued=True)
    home.sweep(room.now, heartbeat=False)

    assert room.headline == "Not monitored"
    assert Gateway.objects.get(pk=mat.gateway_id).seen_at == outage.began
    assert Sensor.objects.get(pk=mat.pk).track.seen_at <= outage.began
    assert Spell.objects.filter(kind="no_life", ended_at=None).exists()

    room.tick()
    room.wait(11)
    assert (room.headline, "bed_exit" in home.kinds()) == ("In bed", True)


@pytest.mark.parametrize(
    ("fell", "lay_down", "is_down"), [(2, 1, True), (2, None, True), (None, 3, True), (2, 3, False)]
)
def test_a_queued_mat_ends_a_fall_only_if_it_is_known_to_come_after(
    home, room, radar, mat, fell, lay_down, is_down
):
    room.says("mat", 70, occupancy=False)
    outage = Outage(room, 4)

    outage.queued("radar", fell, fall_down_status="fall")
    room.now += timedelta(seconds=20)
    outage.queued("mat", lay_down, occupancy=True)

    assert Spell.objects.filter(kind="down", ended_at=None).exists() == is_down


def test_a_nights_queued_exits_are_neither_blinks_nor_chatter(home, room, mat):
    outage = Outage(room, 15)

    for minute in range(14):
        outage.queued("mat", minute + 1, occupancy=bool(minute % 2))
    room.wait(6)

    assert (home.kinds().count("bed_exit"), room.headline) == (7, "In bed")
    assert not Alert.objects.filter(fault__sensor=mat).exists()


def test_a_tile_speaks_of_a_lost_connection_and_not_of_a_listener(home, room, mat):
    Listener.objects.update(enabled=True, ok_at=room.now)
    room.now += 2 * MINUTE
    home.sweep(room.now, heartbeat=False)

    assert home.tile(room.resident, room.now)["detail"] == "No connection to the sensors"


def test_time_on_the_floor_counts_from_the_earliest_that_they_can_have_fallen(
    client, home, room, radar
):
    Outage(room, 4).queued("radar", fall_down_status="fall")
    client.force_login(home.nurse)

    page = client.get(f"/alerts/{Alert.objects.get(kind='fall').pk}/").text

    assert home.tile(room.resident, room.now)["detail"].startswith("for 4 min")
    assert "It may be less" in page
