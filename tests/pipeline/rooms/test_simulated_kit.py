from itertools import groupby

import numpy as np
import pytest

from pipeline.rooms.whereabouts import Whereabouts
from pipeline.simulation.rooms import STARTER_KIT, starter_kit_events

S = 1_000_000
NIGHT = [
    ("in_bed", 7200),
    ("in_bathroom", 400),
    ("in_bed", 7200),
    ("in_room", 600),
    ("elsewhere", 3600),
    ("in_room", 300),
    ("in_bed", 3600),
]
END_US = sum(length_s for _, length_s in NIGHT) * S


def followed(devices, seed):
    events = starter_kit_events(NIGHT, np.random.default_rng(seed))
    return Whereabouts().step(devices, events, END_US)


def places(verdicts):
    return [where for where, _ in groupby(v.where for v in verdicts if v.where != "in_room")]


@pytest.mark.parametrize("seed", range(5))
def test_a_simulated_night_is_followed_with_the_mat_and_without(seed):
    story = ["in_bed", "in_bathroom", "in_bed", "elsewhere", "in_bed"]

    assert places(followed(STARTER_KIT, seed)) == story
    assert (7200 * S, "in_room", True, None) in followed(STARTER_KIT, seed)
    assert places(followed(STARTER_KIT[1:], seed)) == story


def test_each_device_gives_its_state_and_then_only_changes():
    events = starter_kit_events(NIGHT, np.random.default_rng(0), start_us=5 * S)

    assert [event.time_us for event in events] == sorted(event.time_us for event in events)
    for device in STARTER_KIT:
        own = [event for event in events if event.device == device.id]
        assert own[0].time_us == 5 * S
        assert 1 < len(own) == len(list(groupby(event.on for event in own)))


def test_a_script_that_names_no_place_is_refused():
    with pytest.raises(ValueError, match="lying"):
        starter_kit_events([("lying", 60)], np.random.default_rng(0))
