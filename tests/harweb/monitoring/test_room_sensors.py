"""Mats, motion sensors, doors and buttons, which speak only when something changes."""

from datetime import time, timedelta

import msgspec
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from devices.models import Fault
from harweb.alerts import actions
from harweb.alerts.models import Alert, CarePlan
from harweb.alerts.presets import PRESETS
from harweb.alerts.rules.base import Reason
from harweb.inventory import drills
from harweb.monitoring.ingest import ingest
from harweb.monitoring.recognise import recognise_pending
from harweb.monitoring.sweep import sweep_deadlines
from harweb.reports import handover
from harweb.reports.risings import risings
from harweb.residents import admissions
from recognition.actions import start_stay
from recognition.models import Resident, RoomTrack
from tests.flat import Flat
from tests.home import NIGHT, decided, later


@pytest.fixture
def flat(home):
    return Flat(home)


def test_a_quiet_night_is_monitored_and_raises_nothing(home, flat):
    flat.wait(3600)

    assert (flat.tile["status"], flat.tile["headline"]) == ("live", "In bed")
    assert flat.tile["detail"] == "for 1 h"
    assert (home.kinds(), Fault.objects.count()) == ([], 0)
    [line] = handover.lines(home.ward, NIGHT, flat.now, now=flat.now)
    assert (line.monitored, line.in_bed_s) == (1, 3600)


def test_a_mats_exit_alerts_within_5_s_with_no_other_sensor_stirring(home, flat):
    flat.says(flat.mat, "off", 30)
    flat.wait(5)

    assert home.kinds() == ["bed_exit"]


def test_a_long_stay_in_the_bathroom_joins_the_exits_card(home, flat):
    home.plan(flat.resident, not_back_in_bed=["off"])
    flat.gets_up()
    flat.says(flat.motion, "off", 5)
    for _ in range(16):
        flat.says(flat.bathroom, "on", 1)
        flat.wait(60)
        flat.says(flat.bathroom, "off")
        flat.wait(60)

    [card] = home.cards(flat.now)
    assert (card["kind"], home.kinds()) == ("long_in_bathroom", ["bed_exit", "long_in_bathroom"])


@pytest.mark.parametrize(("hours", "alerts"), [(0, 1), (10, 0)])
def test_leaving_the_room_alerts_within_its_hours(home, flat, hours, alerts):
    flat.now += timedelta(hours=hours)
    flat.says(flat.mat, "on")
    flat.gets_up()
    flat.says(flat.door, "on", 5)
    flat.says(flat.door, "off", 5)
    flat.says(flat.motion, "off", 30)

    flat.wait(600)

    assert home.kinds().count("left_room") == alerts


def test_each_press_is_an_alert_on_one_card_whatever_the_pause(home, flat):
    actions.pause_alerts(flat.resident, Reason.AWAY, timedelta(1), by=home.nurse, now=NIGHT)
    flat.says(flat.button, "on", 5)
    flat.says(flat.button, "on")
    actions.claim_alert(Alert.objects.get().pk, by=home.nurse, now=flat.now)

    flat.says(flat.button, "on", 5)

    [card] = home.cards(flat.now)
    assert (home.kinds(), card["priority"], card["sounds"]) == (["call", "call"], "high", True)


@pytest.mark.parametrize("wrong_s", [-600, 600, -40 * 86400])
def test_a_press_alerts_whatever_the_gateways_clock_says(home, flat, wrong_s):
    batch = {"sensor": flat.button.serial, "start": later(wrong_s), "time_s": [0], "states": ["on"]}

    home.deliver(batch, now=later(5))

    assert Alert.objects.get(kind="call").resident == flat.resident


def test_movement_on_the_floor_does_not_end_a_fall_but_weight_on_the_bed_does(home, flat):
    sensor = home.fit(flat.room, "fall")
    flat.gets_up()
    flat.says(sensor, "on", 10)
    flat.says(sensor, "on", 10)
    flat.says(sensor, "off", 10)
    flat.says(flat.motion, "off", 10)
    flat.says(flat.motion, "on", 10)
    flat.wait(300)
    assert home.kinds() == ["bed_exit", "fall", "still_down"]

    flat.says(flat.mat, "on", 10)

    assert flat.tile["headline"] == "In bed"


@pytest.mark.parametrize(("start", "alerts"), [(None, 1), (time(3), 0)])
def test_the_wards_exit_door_alerts_in_its_hours_and_names_nobody(home, start, alerts):
    door = home.fit(None, "door", "exit")
    door.alerts_from = start
    door.save()

    home.switch(door, "on", NIGHT)

    assert [card["who"] for card in home.cards(NIGHT)] == [str(door)] * alerts


def test_a_door_that_swings_is_one_alert_until_that_is_resolved(home):
    door = home.fit(None, "door", "exit")
    for seconds in (0, 10, 100):
        home.switch(door, "on", later(seconds))
    home.resolve(Alert.objects.get(), later(110))

    home.switch(door, "on", later(120))

    assert home.kinds() == ["exit_door"] * 2


def test_no_sign_of_life_alerts_though_the_mat_is_occupied(home, flat):
    home.plan(flat.resident, no_sign_of_life=["high", 3600])

    flat.wait(3601)
    assert home.kinds() == ["no_sign_of_life"]

    flat.says(flat.motion, "on", 1)
    assert Alert.objects.get().cause_ended_at


def test_a_dead_bridge_is_one_fault_and_nobody_behind_it_looks_asleep(home, flat):
    flat.wait(100, heartbeat=False)
    assert (home.kinds(), flat.tile["status"]) == (["gateway_offline"], "unmonitored")
    assert flat.resident.name in home.cards(flat.now)[0]["detail"]

    flat.wait(60)

    assert flat.tile["status"] != "live"
    flat.says(flat.mat, "on", 1)
    assert (flat.tile["headline"], home.kinds()) == ("In bed", ["gateway_offline"])


def test_leaving_a_mat_after_an_outage_is_still_an_exit(home, flat):
    flat.wait(100, heartbeat=False)
    flat.wait(60)

    flat.says(flat.mat, "off", 1)
    flat.wait(5)

    assert home.kinds() == ["gateway_offline", "bed_exit"]


def test_a_restart_of_the_server_forgets_no_sleeper(home, flat):
    sweep_deadlines(now=later(300))
    assert home.tile(flat.resident, later(300))["status"] != "live"

    home.deliver(now=later(305))
    sweep_deadlines(now=later(306))

    assert home.tile(flat.resident, later(306))["headline"] == "In bed"
    [line] = handover.lines(home.ward, NIGHT, later(306), now=later(306))
    assert line.in_bed_s < 10


def test_a_stay_in_the_bathroom_ends_with_its_sensors_and_not_monitored_takes_over(home, flat):
    flat.gets_up()
    flat.says(flat.bathroom, "on", 5)
    for sensor in (flat.mat, flat.motion, flat.bathroom):
        flat.says(sensor, "offline")

    home.sweep(later(hours=1))

    assert "long_in_bathroom" not in home.kinds()
    assert home.tile(flat.resident, later(hours=1))["status"] == "unmonitored"


@pytest.mark.parametrize(("word", "faults"), [("unknown", []), ("offline", ["unreachable"])])
def test_a_mat_that_can_no_longer_be_believed_raises_no_exit_and_shows_no_sleeper(
    home, flat, word, faults
):
    flat.says(flat.mat, word, 10)
    flat.wait(35)

    assert flat.tile["headline"] != "In bed"
    assert "bed_exit" not in home.kinds()
    assert list(Fault.objects.values_list("kind", flat=True)) == faults


def test_a_sensor_is_silent_only_after_a_day_and_any_word_from_it_counts(home, flat):
    flat.says(flat.button, "same", 25 * 3600, battery_percent=9)
    flat.says(flat.motion, "same", link_quality=4)

    home.sweep(later(hours=27))

    kinds = dict(Fault.objects.values_list("sensor", "kind"))
    assert kinds.pop(flat.button.pk) == "low_battery"
    assert kinds.pop(flat.motion.pk) == "weak_link"
    assert list(kinds.values()) == ["silent"] * 3


def test_a_chattering_mat_is_a_fault(home, flat):
    for _ in range(30):
        flat.says(flat.mat, "off", 7)
        flat.says(flat.mat, "on", 2)
    flat.wait(1)

    assert (Fault.objects.get().sensor, Fault.objects.get().kind) == (flat.mat, "flapping")


def test_with_motion_alone_it_says_probably(home):
    flat = Flat(home, mat=False)
    flat.says(flat.motion, "on", 5)
    flat.says(flat.motion, "off", 60)

    flat.wait(1800)

    assert flat.tile["headline"] == "Probably in bed"


def test_staff_who_have_claimed_an_alert_do_not_pass_for_the_resident(home):
    flat = Flat(home, mat=False)
    flat.says(flat.motion, "on", 5)
    flat.says(flat.motion, "off", 60)
    flat.wait(600)
    flat.says(flat.button, "on")
    actions.claim_alert(Alert.objects.get().pk, by=home.nurse, now=flat.now)

    for sensor in (flat.door, flat.motion, flat.bathroom):
        flat.says(sensor, "on", 20)

    assert home.kinds() == ["call"]


def test_in_a_shared_room_a_mat_is_one_persons_and_the_motion_sensor_nobodys(home, flat):
    mate = admissions.admit("Room-mate", flat.room, at=later(1))
    admissions.assign_sensor(mate, other := home.fit(flat.room, "bed"), at=later(1))
    flat.says(other, "on", 30)

    flat.says(other, "off", 30)
    flat.says(flat.bathroom, "on", 3)
    flat.wait(12)

    assert [alert.resident for alert in Alert.objects.all()] == [mate]
    assert flat.tile["headline"] == "In bed"
    admissions.discharge(mate, now=flat.now)
    assert not other.assignments.filter(ended_at=None).exists()


def test_a_room_mates_refusal_stops_the_rooms_sensors_but_not_ones_own_mat_and_button(home, flat):
    mate = admissions.admit("Room-mate", flat.room, at=later(1))
    home.agree(mate, monitoring=False, now=later(2))
    stored = flat.motion.batches.count()

    flat.says(flat.button, "on", 10)
    flat.gets_up()

    assert (home.kinds(), flat.motion.batches.count()) == (["call", "bed_exit"], stored)


@pytest.mark.parametrize(("confidence", "alerts"), [(0.6, []), (0.97, ["bed_exit"])])
def test_an_occupied_mat_vetoes_a_tags_doubtful_exit(home, flat, confidence, alerts):
    admissions.assign_sensor(flat.resident, tag := home.sensor("rfid"), at=NIGHT)
    batch = decided(tag, [("lying", 10), ("walking", 10)], NIGHT)
    batch["decisions"]["confidence"] = [0.97] * 5 + [0.6] * 3 + [confidence] * 2

    home.deliver(batch, now=later(20))

    assert home.kinds() == alerts


def test_the_sweep_takes_as_many_queries_for_many_idle_rooms_as_for_one(home, flat):
    def queries(seconds):
        with CaptureQueriesContext(connection) as seen:
            home.sweep(later(seconds))
        return len(seen)

    home.sweep(later(1))
    one = queries(15)
    for _ in range(5):
        resident = home.resident(signal=None)
        home.switch(home.fit(resident.stay.room, "bed"), "on", later(15))
    home.sweep(later(16))

    assert queries(30) == one
    assert set(RoomTrack.objects.values_list("checked_at", flat=True)) == {later(30)}


def test_a_plan_from_before_these_rules_still_follows_its_preset(home):
    resident = home.resident()
    home.plan(resident, **PRESETS["high"].settings)
    stored = CarePlan.objects.get()
    del stored.rules["left_room"]

    assert stored.settings == PRESETS["high"].settings


@pytest.mark.parametrize("kind", ["call", "fall"])
def test_another_system_can_raise_a_call_or_a_fall(client, home, kind):
    resident = home.resident(signal=None)

    answer = client.post(
        f"/api/v1/residents/{resident.pk}/raise/",
        {"kind": kind},
        "application/json",
        headers=home.bearer(home.staff("integration")),
    )

    assert (answer.status_code, answer.json()["kind"], home.kinds()) == (201, kind, [kind])


def test_in_a_drill_a_spot_passes_only_if_a_sensor_went_on_there(home, flat):
    drill = drills.start(flat.mat, flat.room, by=home.nurse, now=later(1))
    flat.says(flat.motion, "on", 5)

    for spot, second in (("chair", 15), ("door", 30)):
        drill = drills.check(drill.pk, spot, by=home.nurse, now=later(second))

    assert [drill.spots[spot]["passed"] for spot in ("chair", "door")] == [True, False]


def test_a_drill_takes_in_every_sensor_of_its_room_and_none_of_the_next(home, flat):
    next_door = Flat(home)
    drills.start(flat.door, flat.room, by=home.nurse, now=later(1))

    for each in (flat, next_door):
        each.says(each.button, "on", 20)
    for each in (flat, next_door):
        each.gets_up()

    marked = [list(each.resident.alerts.values_list("drill")) for each in (flat, next_door)]
    assert marked == [[(True,), (True,)], [(False,), (False,)]]
    rose = risings([flat.resident.pk, next_door.resident.pk], NIGHT, later(300))
    assert [len(times) for times in rose.values()] == [0, 1]
    lines = handover.lines(home.ward, NIGHT, later(10), now=flat.now)
    assert [line.in_bed_s for line in lines] == [1, 10]


def test_pages_offer_no_lesson_or_pictures_for_room_sensors(client, home, flat):
    client.force_login(home.staff("manager"))

    page = client.get(f"/residents/{flat.resident.pk}/stay/").text

    assert "Take back" in page
    assert "Pictures" not in page
    assert "Teach this room" not in page


@pytest.mark.parametrize(
    ("minutes", "outage", "in_bed"), [(10, False, True), (10, True, False), (70, False, False)]
)
def test_someone_admitted_while_on_their_mat_is_in_bed_unless_its_word_may_be_stale(
    home, flat, minutes, outage, in_bed
):
    admissions.discharge(flat.resident, by=home.nurse, now=flat.now)
    flat.says(flat.mat, "on", 1)
    flat.wait(120, heartbeat=not outage)
    flat.wait(60 * minutes)
    flat.resident = Resident.objects.create(ward=home.ward, name="Newcomer")

    start_stay(flat.resident, flat.room, at=flat.now)
    flat.wait(1)
    assert (flat.tile["headline"] == "In bed") == in_bed

    flat.says(flat.mat, "off", 5)
    assert flat.resident.alerts.filter(kind="bed_exit").count() == 1


def test_an_exit_from_the_queue_of_a_gateway_that_has_gone_alerts_and_shows_no_life(home, flat):
    flat.wait(300, heartbeat=False)
    batch = {"sensor": flat.mat.serial, "start": later(200), "time_s": [0], "states": ["off"]}

    raw = msgspec.Raw(msgspec.json.encode(batch))
    ingest(home.gateway, [raw], now=flat.now, proves_life=False)
    recognise_pending(now=flat.now)

    assert "bed_exit" in home.kinds()
    assert flat.tile["status"] != "live"


def test_a_mat_that_has_been_silent_for_a_day_is_not_brought_back_by_its_neighbours(home, flat):
    flat.says(flat.motion, "same", 27 * 3600)

    flat.says(flat.motion, "on", 1)

    assert RoomTrack.objects.get().sensors == [flat.motion.pk]


def test_an_occupied_mat_says_nothing_of_someone_who_has_refused(home, flat):
    admissions.discharge(flat.resident, by=home.nurse, now=flat.now)
    newcomer = home.resident(signal=None)
    home.agree(newcomer, monitoring=False, now=later(1))

    admissions.move(newcomer, flat.room, now=later(2))
    flat.wait(30)

    assert not newcomer.episodes.exists()
