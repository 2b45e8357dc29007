"""The traps in what Zigbee2MQTT sends, from a message to the alert or the fault."""

import copy
from datetime import timedelta

import pytest

from devices.models import Fault, Gateway, Sensor
from harweb.inventory import connecting, enrolment
from pipeline.errors import InputError
from tests.zigbee import KIT, LIST, STATE, binary, device, told


def faults():
    return [(fault.kind, fault.device) for fault in Fault.objects.filter(ended_at=None)]


def test_a_battery_report_that_repeats_a_fall_or_a_movement_is_neither(home, room, radar):
    motion = room.place("motion")
    for value in (False, True):
        room.says("motion", occupancy=value)
    for value in ("maybe_fall", "fall"):
        room.says("radar", fall_down_status=value)

    room.says("radar", 3600, fall_down_status="fall", linkquality=80)
    room.says("motion", occupancy=True, battery=90)

    assert told(radar) == told(motion) == ["off", "on", "same"]
    assert home.kinds() == ["fall"]


def test_a_fall_that_was_cached_before_it_was_placed_raises_nothing(home, room):
    sensor = room.place("radar")

    room.says("radar", fall_down_status="fall")

    assert (told(sensor), home.kinds()) == (["same"], [])


def test_a_bridge_with_a_wrong_clock_loses_no_press(home, room):
    room.place("button")

    for second in (10, 20):
        room.says("button", 10, action="emergency", last_seen=f"1999-01-01T00:00:{second}Z")

    assert home.kinds() == ["call", "call"]


def test_harwebs_own_restart_neither_loses_a_change_nor_invents_one(home, room, radar, mat):
    room.reconnect()
    room.says("radar", fall_down_status="fall")
    room.reconnect()
    room.says("radar", 20, fall_down_status="fall")
    room.says("mat", occupancy=False)

    assert (told(radar), told(mat)) == (["off", "on"], ["on", "off"])


def test_one_presss_messages_are_one_call_and_the_next_press_is_another(home, room):
    room.place("button")
    for action in ("emergency", "", "emergency"):
        room.says("button", 0.2, action=action)
    room.send("zigbee2mqtt/button/action", "emergency", 0)
    assert home.kinds() == ["call"]

    room.says("button", 5, action="emergency")

    assert home.kinds() == ["call", "call"]


def test_a_button_whose_field_stays_on_calls_once_and_cannot_pass_its_test(home, room):
    cord = room.place("cord")
    for value in (False, True, True):
        room.says("cord", 10, sos=value)

    assert home.kinds() == ["call"]
    with pytest.raises(InputError, match="not reacted"):
        connecting.pass_test(cord, by=room.by, now=room.now)
    for value in (False, True):
        room.says("cord", 10, sos=value)
    connecting.pass_test(cord, by=room.by, now=room.now)


def test_a_button_that_bounces_calls_once(home, room):
    room.place("cord")

    for value in (False, True, False, True):
        room.says("cord", 0.2, sos=value)

    assert home.kinds() == ["call"]


def test_a_retired_sensor_is_no_longer_heard_and_is_heard_again_once_put_back(room, mat):
    for verb, is_heard in [(enrolment.retire_sensor, False), (enrolment.restore_sensor, True)]:
        mat.assignments.update(ended_at=room.now)
        verb(mat, by=room.by, now=room.now)
        room.tick()

        assert ("zigbee2mqtt/mat" in room.bridges.topics) == is_heard


def test_an_idle_second_costs_one_query(room, radar, mat, django_assert_num_queries):
    room.bridges.tick(room.now)

    with django_assert_num_queries(1):
        room.bridges.tick(room.now + timedelta(seconds=1))


@pytest.mark.parametrize("value", [None, "", "Unknown (7)"])
def test_null_empty_and_strange_values_are_unknown_not_empty(home, room, mat, value):
    room.says("mat", occupancy=value)
    room.wait(10)
    assert (told(mat), home.kinds()) == (["on", "unknown"], [])
    assert room.headline != "In bed"
    assert room.counts["unknown values"] == bool(value)

    room.says("mat", occupancy=True)

    assert room.headline == "In bed"


def test_a_motion_sensor_whose_timer_a_restart_lost_is_not_left_on(room):
    motion = room.place("motion")
    for value in (False, True):
        room.says("motion", occupancy=value)

    room.restart_bridge()
    room.says("motion", occupancy=True)

    assert told(motion) == ["off", "on", "unknown"]


def test_a_doors_true_is_closed(room):
    door = room.place("door")

    for value in (True, False):
        room.says("door", contact=value)

    assert told(door) == ["off", "on"]


def test_a_renamed_device_keeps_its_history_and_its_old_name_speaks_for_nobody(home, room, mat):
    kit = copy.deepcopy(KIT)
    kit[1]["friendly_name"] = "First floor/Room 1 bed"
    room.announce(LIST, [*kit, device(9, "mat", binary("occupancy"))])
    room.says("mat", occupancy=False)
    assert told(mat) == ["on"]

    room.says("First floor/Room 1 bed", occupancy=False)
    room.wait(5)

    assert (told(mat), home.kinds(), Sensor.objects.count()) == (["on", "off"], ["bed_exit"], 1)


def test_a_device_that_leaves_the_list_is_a_fault_until_it_is_heard_again(room, mat):
    room.announce(LIST, [])
    room.wait(5)
    assert faults() == [("unreachable", mat)]

    room.announce(LIST, KIT)
    room.says("mat", occupancy=True)
    room.wait(5)

    assert (faults(), room.headline) == ([], "In bed")


@pytest.mark.parametrize("offline", ["offline", {"state": "offline"}])
def test_a_device_that_its_bridge_cannot_reach_is_a_fault(room, mat, offline):
    room.send("zigbee2mqtt/mat/availability", offline)
    room.wait(5)

    assert faults() == [("unreachable", mat)]
    assert room.headline != "In bed"


@pytest.mark.parametrize(
    ("fields", "kind"), [({"battery": 9}, "low_battery"), ({"linkquality": 3}, "weak_link")]
)
def test_a_low_battery_and_a_weak_link_are_faults(room, mat, fields, kind):
    room.says("mat", occupancy=True, **fields)
    room.wait(5)

    assert faults() == [(kind, mat)]


@pytest.mark.parametrize("how", ["last will", "hangs", "retained online"])
def test_a_dead_bridge_is_one_fault_that_says_who_is_uncovered(home, room, radar, mat, how):
    room.answers = False
    if how == "last will":
        room.send(STATE, "offline")
    elif how == "retained online":
        room.reconnect()
        room.send(STATE, {"state": "online"}, retained=True)
        room.send("zigbee2mqtt/mat/availability", {"state": "online"}, retained=True)

    room.wait(110)

    assert faults() == [("offline", Gateway.objects.get(name="Zigbee2MQTT"))]
    assert room.resident.name in str(home.cards(room.now))
    assert room.headline != "In bed"


def test_a_mat_is_believed_again_with_its_first_message_after_the_bridge_is_back(room, mat):
    room.answers = False
    room.wait(120)
    room.answers = True
    room.send(STATE, "online")
    room.says("mat", occupancy=True)
    room.wait(5)
    assert room.headline != "In bed"

    room.says("mat", occupancy=True, battery=80)

    assert room.headline == "In bed"


def test_a_quiet_bridge_that_answers_stays_alive(room, mat):
    room.reconnect()
    room.send(STATE, {"state": "online"}, retained=True)

    room.wait(300)

    assert (faults(), room.headline) == ([], "In bed")


@pytest.mark.parametrize("retained", [False, True])
def test_only_a_mains_device_that_its_bridge_checks_is_alive_while_quiet(
    room, radar, mat, retained
):
    for name in ("radar", "mat"):
        room.send(f"zigbee2mqtt/{name}/availability", "online", retained=retained)

    for _ in range(2):
        room.now += timedelta(minutes=40)
        room.tick()
        room.tick()
    room.bridges.sources.vouch([radar.gateway_id], now=room.now)

    assert (told(radar), told(mat)) == (["off", *["same"] * (not retained)], ["on"])


def test_a_pad_that_reads_the_wrong_way_round_is_put_right_in_its_test(room):
    pad = room.place("door", "bed")
    room.says("door", contact=False)
    assert room.headline == "In bed"

    connecting.reverse(pad, "false", by=room.by, now=room.now)
    room.recognise()
    assert room.headline != "In bed"
    room.says("door", contact=True)

    assert room.headline == "In bed"
    with pytest.raises(InputError, match="meanwhile"):
        connecting.reverse(pad, "false", by=room.by, now=room.now)


def test_a_device_is_placed_once_and_a_new_one_can_replace_it(room, mat):
    with pytest.raises(InputError, match="placed already"):
        room.place("mat")

    new = room.place("door", "bed", instead_of=mat)
    room.says("mat", occupancy=False)

    assert [given.sensor for given in room.resident.assignments.filter(ended_at=None)] == [new]
    assert (told(mat), Sensor.objects.get(pk=mat.pk).replaced_by) == (["on"], new)


def test_junk_is_counted_and_changes_nothing(room, mat):
    for junk in (b"\xff", b"[1]", b"{", b'{"a":' * 9999, b" " * 70_000):
        room.send("zigbee2mqtt/mat", junk)
        room.announce(LIST, junk)

    assert (room.counts["junk"], room.counts["announcements not understood"]) == (5, 5)
    assert (told(mat), len(room.offers)) == (["on"], 6)


def test_a_device_that_only_warns_of_its_battery_is_a_fault_until_it_takes_that_back(room, mat):
    room.says("mat", occupancy=True, battery_low=True)
    room.wait(400)
    assert faults() == [("low_battery", mat)]
    assert Fault.objects.get().reason == "It says that its battery is low"

    room.says("mat", occupancy=True, battery_low=False)
    room.wait(5)

    assert faults() == []


def test_a_radar_whose_firmware_froze_is_a_fault_and_its_reports_are_no_sign_of_life(home, room):
    room.announce(LIST, [device(7, "fp300", binary("presence"))])
    radar = room.place("fp300")
    home.plan(room.resident, no_sign_of_life=["high", 3600])
    room.says("fp300", presence=True)

    def reports_for(hours):
        for _ in range(hours):
            room.now += timedelta(hours=1)
            room.tick()
            room.says("fp300", presence=True, battery=90)
            room.wait(5)

    reports_for(1)
    assert (home.kinds(), faults()) == (["no_sign_of_life"], [])
    reports_for(24)
    assert faults() == [("unchanging", radar)]


def test_a_sensor_goes_by_its_devices_name_until_staff_give_it_one(room):
    def titled(name):
        room.announce(LIST, [device(7, name, binary("occupancy"), model="Aqara P1")])
        return [str(sensor) for sensor in Sensor.objects.all()]

    titled(address := "0x00158d0000000007")
    assert str(room.place(address)) == "Motion sensor Aqara P1 0007"
    assert titled("Room 4") == ["Motion sensor Room 4"]
    Sensor.objects.update(name="by the window")
    assert titled("Room 5") == ["Motion sensor by the window"]
