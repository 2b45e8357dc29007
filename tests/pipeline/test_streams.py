import numpy as np

from pipeline import streams
from pipeline.recogniser import Feed
from pipeline.recording import Samples, to_us
from pipeline.rfid.posture import Posture
from pipeline.signals import RFID
from tests import tagging

UPRIGHT = np.array([0, 1, 0, 1, -60, 0, 920], np.float32)


def advance(state, *time_s):
    samples = Samples(to_us(np.array(time_s)), np.tile(UPRIGHT, (len(time_s), 1)))
    [(decisions, state)] = streams.advance(Posture(), RFID, [Feed(state, samples)])
    return list(zip(decisions.time_us / 1e6, decisions.activity, strict=True)), state


def test_a_long_silence_is_unknown_within_a_feed_and_between_feeds():
    first, state = advance({}, 0, 30, 100)
    second, _ = advance(state, 200)

    assert first == [(0, "upright"), (30, "upright"), (60, "unknown"), (100, "upright")]
    assert second == [(130, "unknown"), (200, "upright")]


def test_repeated_and_late_readings_are_decided_once():
    first, state = advance({}, 0, 1, 1, 2)
    second, _ = advance(state, 1.5, 2, 3)

    assert [time_s for time_s, _ in first + second] == [0, 1, 2, 3]


def test_a_feed_with_nothing_new_keeps_the_state():
    _, state = advance({}, 5)

    assert advance(state, 4) == ([], state)


def test_a_long_recording_is_decided_in_pieces_without_seams(monkeypatch):
    whole = streams.predict(tagging.model(), tagging.trial(9))
    monkeypatch.setattr(streams, "PIECE_SAMPLES", 37)

    tagging.assert_same(streams.predict(tagging.model(), tagging.trial(9)), whole)


def test_a_stored_state_keeps_its_arrays_exactly():
    state = {"sums": np.float32([[0.1, 0.2]]), "more": [{"on": np.True_, "at": np.int64(2**60)}]}

    restored = streams.unpack_state(streams.pack_state(state))

    np.testing.assert_array_equal(restored["sums"], state["sums"], strict=True)
    assert restored["more"] == [{"on": True, "at": 2**60}]
