"""What holds whatever the sensors say."""

from itertools import pairwise

import msgspec
import numpy as np
import pytest

from pipeline.rooms.sensors import KINDS, PLACES
from pipeline.rooms.whereabouts import Device, Event, Whereabouts
from pipeline.simulation.rooms import STARTER_KIT

S = 1_000_000
GAPS_S = [0, 1, 1, 3, 3, 10, 10, 60, 120, 300, 1200, 3600, 86_400]
seeds = pytest.mark.parametrize("seed", range(40))


def drawn(seed, count=250):
    """Return devices, events and company. Events often fall just when a timer is due."""
    rng = np.random.default_rng(seed)
    devices = [device for device in STARTER_KIT if rng.random() < 0.7]
    for number in range(rng.integers(1, 5)):
        devices.append(Device(f"d{number}", str(rng.choice(KINDS)), str(rng.choice(PLACES))))
    gaps_s = rng.choice(GAPS_S[: rng.integers(6, len(GAPS_S) + 1)], count)
    events = [
        Event(time_us, devices[rng.integers(len(devices))].id, bool(rng.random() < 0.55))
        for time_us in (np.cumsum(gaps_s) * S).tolist()
    ]
    starts_us = [events[index].time_us for index in rng.integers(count, size=3)]
    return devices, events, [(start_us, start_us + 300 * S) for start_us in starts_us]


def stored(state):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=Whereabouts)


@seeds
def test_verdicts_are_the_same_however_the_events_are_cut(seed):
    devices, events, company = drawn(seed)
    end_us, whole = events[-1].time_us + 200_000 * S, Whereabouts()
    expected = whole.step(devices, events, end_us, company=company)
    rng, state, verdicts = np.random.default_rng(seed), Whereabouts(), []
    cuts = sorted(rng.integers(1, len(events), 80).tolist())

    for first, stop in pairwise([0, *cuts, len(events)]):
        after_us = max(state.now_us or 0, events[stop - 1].time_us)
        next_us = events[stop].time_us if stop < len(events) else end_us
        until_us = int(rng.choice([after_us, (after_us + next_us) // 2, next_us]))
        said = state.step(devices, events[first:stop], until_us, company=company)
        assert all(verdict.time_us <= until_us for verdict in said)
        verdicts, state = verdicts + said, stored(state)
    verdicts += state.step(devices, [], end_us)

    assert verdicts == expected
    assert state == whole
    assert all(a.time_us <= b.time_us and a[1:] != b[1:] for a, b in pairwise(verdicts))


@seeds
def test_nothing_changes_before_it_is_due_and_an_idle_room_comes_to_rest(seed):
    devices, events, _ = drawn(seed, count=60)
    state = Whereabouts()
    for event in events:
        state.step(devices, [event], event.time_us)
        idle = stored(state)
        for _ in range(20):
            if (due_us := idle.due_us) is None:
                break
            faults = idle.faults
            assert due_us > idle.now_us
            assert (idle.step(devices, [], due_us - 1), idle.faults) == ([], faults)
            idle.step(devices, [], due_us)
        assert idle.due_us is None


@seeds
def test_nobody_is_in_bed_while_every_mat_is_sound_and_empty(seed):
    devices, events, company = drawn(seed)
    mats, state = {device.id for device in devices if device.kind == "bed"}, Whereabouts()
    for event in events:
        state.step(devices, [event], event.time_us, company=company)
        if mats and not mats & state.faults.keys():
            assert (state.where == "in_bed") == state.mat_is_occupied


def test_the_state_stays_small():
    devices, events, _ = drawn(3, count=5_000)
    state = Whereabouts()
    state.step(devices, events, events[-1].time_us)

    assert len(msgspec.msgpack.encode(state)) < 300 + 250 * len(devices)
