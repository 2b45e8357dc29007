import pytest

from pipeline.rooms.whereabouts import Event
from tests.pipeline.rooms.night import FLAT, HOUR, KIT, MINUTE, NO_MAT, Night, S


def test_a_sound_mat_is_believed_at_once_and_so_is_its_exit():
    night = Night(KIT).on("mat")
    assert (night.says, night.state.mat_is_occupied) == ("in_bed", True)

    assert night.wait(HOUR).off("mat").exits == [HOUR]
    assert (night.says, night.state.mat_is_occupied) == ("in_room", False)


def test_a_mat_that_blinks_as_they_turn_over_misleads_once_and_is_no_fault():
    night = Night(KIT).on("mat")
    for _ in range(50):
        night.wait(2 * MINUTE).off("mat").wait(2).on("mat").fire("pir")

    assert (night.exits, night.state.faults) == ([2 * MINUTE], {})


@pytest.mark.parametrize(("days", "waits_s"), [(6, 3), (8, 0)])
def test_a_mat_that_has_blinked_is_waited_for_until_it_has_a_clean_week(days, waits_s):
    night = Night(KIT).on("mat").wait(HOUR).off("mat").wait(1).on("mat").wait(HOUR).off("mat")
    left_s = night.wait(days * 24 * HOUR).on("mat").wait(HOUR).off("mat").now_s

    assert night.wait(5).exits[-1] == left_s + waits_s


def test_someone_still_beside_an_empty_mat_is_never_taken_to_be_in_bed():
    night = Night(KIT).on("mat").wait(HOUR).off("mat").fire("pir").wait(30 * HOUR)

    assert night.says == "probably in_room"
    assert night.state.due_us is None


def test_someone_who_gets_up_after_many_tries_is_out_of_bed():
    night = Night(KIT).on("mat").wait(HOUR).off("mat").wait(1)
    for _ in range(6):
        night.on("mat").wait(5).off("mat").wait(1)

    assert night.wait(HOUR).state.where == "in_room"


def test_rolling_from_one_mat_to_the_other_is_no_exit():
    night = Night("mat mat2").on("mat").wait(HOUR).on("mat2").off("mat").wait(HOUR)
    assert night.exits == []
    assert night.use("mat2").off("mat2").wait(5).says == "in_room"


def test_moving_from_the_bed_to_the_chair():
    night = Night("mat chair").on("mat").wait(HOUR).off("mat").wait(10).on("chair").wait(HOUR)
    assert night.says == "in_chair"
    assert night.off("chair").wait(5).says == "in_room"


def test_a_chattering_mat_is_reported_and_another_sensor_ends_the_stay():
    night = Night(KIT).chatter("mat").chatter("mat").wait(2 * MINUTE)
    exits, life_us = night.exits, night.state.last_life_us
    for _ in range(10):
        night.chatter("mat").wait(30 * MINUTE)

    assert (night.says, night.exits) == ("probably in_bed", exits)
    assert night.state.faults == {"mat": "chattering"}
    assert night.state.last_life_us == life_us
    assert not night.on("mat").state.mat_is_occupied
    assert night.fire("wc").says == "in_bathroom"


def test_an_empty_bed_that_chatters_does_not_hide_a_stay_in_the_bathroom():
    night = Night(KIT).chatter("mat").fire("pir", "wc").wait(MINUTE).chatter("mat").wait(HOUR)

    assert night.state.where == "in_bathroom"


def test_a_mat_that_stops_chattering_is_believed_again_after_two_clean_stays():
    night = Night(KIT).chatter("mat")
    for _ in range(2):
        assert night.on("mat").state.faults == {"mat": "chattering"}
        night.wait(7 * HOUR).off("mat").fire("pir", "wc").wait(HOUR)

    assert (night.on("mat").says, night.state.faults) == ("in_bed", {})


def test_a_mat_that_stays_on_while_someone_moves_in_another_room_is_stuck():
    night = Night(KIT).on("mat").wait(HOUR).fire("wc")
    assert night.says == "probably in_bed"
    for _ in range(9):
        night.wait(MINUTE).fire("wc")

    assert (night.says, night.state.faults) == ("in_bathroom", {"mat": "stuck"})
    assert not night.state.mat_is_occupied
    assert (night.off("mat").wait(5 * MINUTE).says, night.state.faults) == ("in_bathroom", {})
    assert len(night.exits) == 1


def test_a_mat_that_is_on_for_a_whole_day_is_stuck_but_its_exit_still_counts():
    night = Night(KIT).on("mat").wait(23 * HOUR).fire("pir")
    assert night.wait(HOUR).state.faults == {"mat": "stuck"}
    assert night.says == "probably in_bed"
    assert (night.off("mat").wait(5).says, night.state.faults) == ("in_room", {})


def test_a_flapping_radar_is_one_fault_which_ends_when_it_calms():
    night = Night("pir wc_radar").chatter("wc_radar").fire("pir").chatter("wc_radar")
    assert (night.says, night.state.faults) == ("in_room", {"wc_radar": "chattering"})
    assert night.wait(HOUR).on("wc_radar").says == "in_bathroom"


@pytest.mark.parametrize("say_off", [True, False])
def test_with_no_mat_stillness_in_the_bedroom_is_probably_bed(say_off):
    night = Night(NO_MAT, say_off=say_off)
    fire = night.fire if say_off else night.on
    assert fire("pir").wait(4 * MINUTE).says == "in_room"
    assert night.wait(2 * MINUTE).says == "probably in_bed"
    assert fire("pir").wait(HOUR).exits == []
    assert fire("wc").says == "in_bathroom"
    assert fire("pir").wait(6 * MINUTE).says == "probably in_bed"
    assert night.wait(12 * HOUR).says == "probably unknown"


def test_with_no_mat_walking_about_the_room_is_an_exit():
    firing, held = (Night(NO_MAT).fire("pir").wait(HOUR) for _ in range(2))
    for _ in range(7):
        firing.fire("pir").wait(MINUTE)

    assert firing.state.where == held.on("pir").wait(7 * MINUTE).state.where == "in_room"


def test_nobody_is_guessed_to_be_in_bed_after_a_fall_or_by_presence_alone():
    assert Night("pir fall").fire("pir").wait(HOUR).on("fall").wait(HOUR).says == "in_room"
    assert Night("radar").on("radar").wait(HOUR).says == "in_room"


def test_one_stray_firing_does_not_wake_a_sleeper_but_a_walk_does():
    night = Night(FLAT).fire("pir").wait(HOUR)

    assert night.fire("hall").wait(HOUR).says == "probably in_bed"
    assert night.fire("pir", "hall").says == "elsewhere"


def test_one_stray_firing_does_not_put_someone_who_is_out_to_bed():
    night = Night(FLAT).fire("hall", "front", "hall").wait(HOUR)

    assert night.fire("pir").wait(HOUR).says == "probably outside"
    assert night.fire("front").wait(10 * MINUTE).says == "elsewhere"


def test_the_door_and_then_silence_means_that_they_left_the_room():
    night = Night(KIT).fire("pir", "door")
    assert night.wait(3 * MINUTE).says == "probably elsewhere"
    assert night.fire("door", "pir").wait(3 * MINUTE).says == "in_room"


@pytest.mark.parametrize(("moves_s", "where"), [(0, "elsewhere"), (600, "in_room")])
def test_a_sensor_that_is_kept_on_tells_which_side_of_the_door_they_are(moves_s, where):
    night = Night(KIT).on("pir").wait(90).off("pir").on("pir").wait(30 * MINUTE).fire("door")

    assert night.wait(moves_s + 85).off("pir").wait(5 * MINUTE).state.where == where


def test_a_radar_that_still_sees_them_outweighs_the_door():
    night = Night("mat radar door").on("radar").fire("door").wait(HOUR)
    assert night.says == "in_room"
    assert night.off("radar").wait(3 * MINUTE).says == "probably elsewhere"


@pytest.mark.parametrize("known_staff", [True, False])
def test_someone_who_looks_in_on_a_sleeper_is_no_exit(known_staff):
    night = Night(NO_MAT).fire("pir").wait(HOUR).fire("pir").wait(HOUR)
    night.staff = known_staff
    night.fire("door", "pir", "pir", "door").wait(HOUR)

    assert (night.says, night.exits) == ("probably in_bed", [])


@pytest.mark.parametrize(
    ("names", "way"),
    [(KIT, "pir wc"), ("mat wc", "wc"), ("pir wc_door", "pir wc_door"), (FLAT, "hall wc_door wc")],
)
def test_someone_who_goes_still_in_the_bathroom_stays_there(names, way):
    assert Night(names).fire(*way.split()).wait(20 * HOUR).state.where == "in_bathroom"


def test_in_a_flat_the_bathroom_door_and_then_silence_is_no_long_stay():
    assert Night(FLAT).fire("hall", "wc", "wc_door").wait(25 * MINUTE).state.where == "unknown"


@pytest.mark.parametrize(("comes_back", "where"), [(True, "in_room"), (False, "in_bathroom")])
def test_a_visit_shorter_than_the_bedroom_sensors_hold(comes_back, where):
    night = Night(KIT).on("pir").wait(90).off("pir").wait(HOUR).on("pir").wait(5).on("wc").wait(85)
    if not comes_back:
        night.off("pir")

    assert night.wait(30).off("wc").wait(20).off("pir").wait(HOUR).state.where == where


def test_staff_are_not_the_resident_nor_a_sign_of_life():
    night = Night(KIT).on("mat").wait(HOUR)
    night.staff = True
    for _ in range(15):
        night.fire("door", "pir", "wc").wait(MINUTE)

    assert (night.says, night.state.faults, night.state.last_life_us) == ("in_bed", {}, 0)
    assert night.off("mat").wait(5).says == "in_room"


def test_staff_who_come_to_the_bathroom_end_the_stay():
    night = Night(KIT).fire("pir", "wc").wait(HOUR)
    night.staff = True

    assert night.fire("door", "pir").state.where == "unknown"


def test_repeated_states_and_sensors_that_clear_are_no_sign_of_life():
    night = Night(KIT + " button").on("pir").on("mat").wait(HOUR)

    assert night.on("pir").on("mat").off("wc").off("pir").state.last_life_us == 0
    assert night.on("button").state.last_life_us == HOUR * S


def test_a_lost_mat_leaves_them_unknown_until_it_says_its_state_again():
    night = Night(KIT).on("mat").wait(HOUR).use(NO_MAT)
    assert (night.state.where, night.state.mat_is_occupied) == ("unknown", False)
    assert night.verdicts[-1].time_us == HOUR * S
    assert night.use(KIT).on("mat").says == "in_bed"


def test_a_guess_at_the_bed_does_not_outlive_a_mat_that_returns_empty():
    assert Night(NO_MAT).fire("pir").wait(HOUR).use(KIT).off("mat").state.where == "unknown"


def test_a_late_event_is_not_dated_in_the_past():
    night = Night(KIT).wait(HOUR)

    [verdict] = night.state.step(night.devices, [Event(0, "mat", True)], HOUR * S)

    assert verdict.time_us == HOUR * S
