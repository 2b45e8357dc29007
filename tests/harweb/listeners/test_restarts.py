"""What a bridge sends again raises nothing, and what is new in the same seconds is not lost."""

import pytest

from devices.clock import as_us
from devices.models import Sensor
from tests.zigbee import STATE, told

PRESS = {"action": "emergency", "battery": 100, "linkquality": 90}


def last_heard():
    return list(Sensor.objects.order_by("pk").values_list("track__seen_at"))


def test_a_restart_raises_nothing_and_proves_no_life(home, room, radar, mat):
    button, door = room.place("button"), room.place("door")
    room.says("button", **PRESS)
    room.says("radar", fall_down_status="fall")
    room.says("door", contact=True)
    room.wait(400)
    heard, raised = last_heard(), home.kinds()

    room.restart_bridge()
    # Once from its cache, and 2 s later once more if they are retained.
    for _ in range(2):
        room.says("button", 0.1, battery=100)
        room.says("radar", 0.1, fall_down_status="fall")
        room.says("door", 0.1, contact=True)
        room.says("mat", 0.1, occupancy=True)
        room.send("zigbee2mqtt/button/availability", {"state": "online"}, 0.1)
        room.send(STATE, {"state": "online"}, 1.5)
    room.wait(10)

    assert (home.kinds(), last_heard()) == (raised, heard)
    assert (told(button), told(door), told(mat)) == (["on"], ["off"], ["on"])


def test_a_retained_message_raises_nothing_and_proves_no_life(home, room, radar, mat):
    button = room.place("button")
    room.wait(400)
    heard = last_heard()

    room.reconnect()
    room.says("button", retained=True, **PRESS)
    room.says("radar", retained=True, fall_down_status="fall")
    room.says("mat", retained=True, occupancy=False)
    room.send("zigbee2mqtt/button/availability", {"state": "online"}, retained=True)
    room.wait(10)

    assert (home.kinds(), last_heard()) == ([], heard)
    assert (told(button), told(mat)) == ([], ["on", "unknown"])
    assert (room.headline != "In bed", room.counts["presses ignored as replays"]) == (True, 1)


def test_a_fall_that_came_retained_is_raised_when_the_radar_says_it_again(home, room, radar):
    room.says("radar", retained=True, fall_down_status="fall")

    room.says("radar", fall_down_status="fall")

    assert home.kinds() == ["fall"]


@pytest.mark.parametrize(
    ("name", "fields", "kind"),
    [
        ("button", PRESS, "call"),
        ("cord", {"sos": True}, "call"),
        ("radar", {"fall_down_status": "fall"}, "fall"),
        ("mat", {"occupancy": False}, "bed_exit"),
    ],
)
def test_news_is_raised_though_it_is_the_first_message_after_the_bridge_connects(
    home, room, radar, mat, name, fields, kind
):
    room.place("button"), room.place("cord")
    room.says("cord", battery=100)
    room.restart_bridge()

    room.says(name, **fields)
    room.wait(5)

    assert home.kinds() == [kind]


@pytest.mark.parametrize(("retains", "after_s", "calls"), [(0, 2, 2), (1, 2, 1), (1, 8, 2)])
def test_a_press_just_like_the_last_is_a_copy_only_if_the_bridge_retains_it(
    home, room, retains, after_s, calls
):
    room.place("button")
    room.says("button", **PRESS)
    if retains:
        room.says("button", retained=True, **PRESS)
    room.restart_bridge()

    room.says("button", after_s, **PRESS)

    assert home.kinds() == ["call"] * calls


def test_a_cache_that_was_saved_minutes_before_a_crash_raises_nothing(home, room, radar):
    mat = room.place("mat")
    for fall, occupied in [("fall", False), ("none", True)]:
        room.says("radar", fall_down_status=fall)
        room.says("mat", occupancy=occupied)
        room.wait(60)
    raised = home.kinds()

    room.send(STATE, {"state": "offline"})
    room.send(STATE, {"state": "online"}, 20)
    room.says("radar", fall_down_status="fall")
    room.says("mat", occupancy=False)
    room.wait(5)

    assert (home.kinds(), told(radar)[-1], told(mat)[-1]) == (raised, "unknown", "unknown")


@pytest.mark.parametrize("written", [lambda at: at.isoformat(), lambda at: as_us(at) // 1000])
def test_last_seen_tells_a_new_message_from_a_cached_one(home, room, written):
    button = room.place("button")
    room.restart_bridge()
    pressed_at = written(room.now)
    room.says("button", action="emergency", last_seen=pressed_at)

    room.restart_bridge()
    for after_s in (2, 600):
        room.says("button", after_s, action="emergency", last_seen=pressed_at)

    assert (home.kinds(), told(button)) == (["call"], ["on"])
