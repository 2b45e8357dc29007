import numpy as np
import pytest

from pipeline.formats import reader_named
from pipeline.live.device_decisions import as_samples
from pipeline.live.sensor_health import Vitals
from pipeline.recogniser import Decisions
from pipeline.recording import Samples
from pipeline.signals import IMU, POINTS, RFID, UWB
from pipeline.simulation.actors import record

NAN = [np.nan] * 3


def problems(signal, samples, skew_s=0):
    """Return every kind of problem that shows, with the samples sent second by second."""
    vitals, seen, last_us = Vitals(), set(), None
    edges = np.flatnonzero(np.diff(samples.time_us // 10**6)) + 1
    for rows in np.split(np.arange(len(samples)), edges):
        end_us = int(samples.time_us[rows[-1]])
        vitals.check(signal, samples[rows], end_us - skew_s * 10**6, last_us)
        seen, last_us = seen | set(vitals.problems), end_us
    return seen


def steady(reading, seconds):
    return Samples(np.arange(seconds) * 10**6, np.array([reading] * seconds, np.float32))


def test_no_real_older_person_is_taken_for_a_faulty_tag(dataset):
    reader = reader_named("older-people", {})
    for file in reader.find([dataset("older-people")]):
        assert problems(RFID, reader.read(file, labels=False).samples) == set(), file


@pytest.mark.parametrize(
    ("signal", "reading", "seconds", "expected"),
    [
        (IMU, [0, 0, 1, *NAN], 3600, set()),
        (IMU, [0, 0, 1, 0, 0, 0], 3600, set()),
        (IMU, [0, 0, 1, *NAN], 7300, {"frozen"}),
        (IMU, [0, 0, 1, 0.01, 0, 0], 70, {"frozen"}),
        (IMU, [0, 0, 0, *NAN], 30, {"out_of_range"}),
        (IMU, [8, 8, 8, *NAN], 30, {"out_of_range"}),
        (RFID, [1, 0, 0, 1, -80, 0, 920], 310, {"weak_antenna"}),
        (UWB, np.ones((2, 8)), 70, {"frozen"}),
        (POINTS, np.full((64, 5), np.nan), 900, set()),
        (POINTS, np.ones((64, 5)), 70, {"frozen"}),
    ],
)
def test_a_still_sleeper_or_an_empty_room_is_not_a_frozen_sensor(
    signal, reading, seconds, expected
):
    assert problems(signal, steady(reading, seconds)) == expected


def test_healthy_data_with_a_fall_leaves_nothing_to_store():
    samples, vitals = record("imu", [("walking", 9), ("fall", 90)]).samples, Vitals()

    vitals.check(IMU, samples, int(samples.time_us[-1]), None)

    assert (vitals, problems(IMU, samples)) == (Vitals(), set())


@pytest.mark.parametrize(("skew_s", "wrong"), [(20, True), (-3600, True), (-3, False)])
def test_a_clock_that_stays_wrong_is_reported(skew_s, wrong):
    assert problems(IMU, steady([0, 0, 1, *NAN], 130), skew_s) == (
        {"wrong_clock"} if wrong else set()
    )


def test_a_link_that_keeps_dropping_is_reported():
    samples = steady([0, 0, 1, *NAN], 200)

    assert problems(IMU, samples[samples.time_us // 10**6 % 40 < 20]) == {"dropouts"}


@pytest.mark.parametrize(
    ("activity", "wobble", "stuck"),
    [("sitting", 0, True), ("lying", 0.01, False), ("no_activity", 0, False)],
)
def test_a_device_may_be_stuck_if_not_even_its_confidence_changes(activity, wobble, stuck):
    vitals = Vitals()

    for n, time_us in enumerate(range(0, 13 * 3600 * 10**6, 240 * 10**6)):
        said = Decisions.of(np.array([time_us]), [activity], [0.9 + wobble * (n % 2)])
        assert vitals.check_decisions(as_samples(said), time_us) == ""

    assert ("unchanging" in vitals.problems) == stuck
