import json
from dataclasses import replace

import numpy as np
import pytest

from pipeline import streams
from pipeline.errors import TooFewLabels
from pipeline.evaluation.windows import window_score
from pipeline.recogniser import Decisions, quietly
from pipeline.trials import Trial
from pipeline.wearable.imu import Imu
from tests.wearing import DAY, said, turned, with_values, without, worn


def plain(recording):
    return streams.predict(Imu.untrained(), recording)


@pytest.mark.parametrize("degrees", [(0, 0, 0), (90, 0, 0), (0, 0, 180), (40, 170, -65)])
def test_untrained_it_learns_which_way_is_up_from_walking(degrees):
    decisions = plain(turned(worn(DAY), degrees))

    assert said(decisions, 4, 20) == {"walking"}
    assert said(decisions, 23, 60) == {"upright"}
    assert said(decisions, 62) == {"lying"}


def test_posture_is_unknown_until_up_has_been_seen():
    assert said(plain(worn([("lying", 20), ("sitting_on_chair", 20)]))) == {"unknown"}


@pytest.mark.parametrize("sign", [1, -1])
def test_rising_from_a_seat_or_sinking_into_one_shows_which_way_is_up(sign):
    day = worn([*[("sitting_on_chair", 10), ("standing", 10)][::sign], ("lying", 10)])
    surge = 1 - sign * 0.2 * np.sin(np.pi * np.clip((day.time_s - 10) / 0.7, -1, 1))

    decisions = plain(with_values(day, day.samples.values * surge[:, None]))

    assert said(decisions, 14, 20) == {"upright"}
    assert said(decisions, 22) == {"lying"}


def test_a_tremor_in_bed_is_not_walking():
    day = worn([("walking", 10), ("lying", 30)])
    tremor = 1 + 0.15 * np.sin(2 * np.pi * 5 * day.time_s) * (day.time_s > 15)

    assert said(plain(with_values(day, day.samples.values * tremor[:, None])), 13) == {"lying"}


def test_a_sensor_put_back_another_way_round_is_never_taken_for_lying():
    day = worn([("walking", 10), ("standing", 420), ("walking", 10), ("standing", 10)], rate_hz=20)

    decisions = plain(without(turned(day, (90, 0, 0), from_s=100), 20, 420))

    assert said(decisions, 420, 430) == {"unknown"}
    assert said(decisions, 444) == {"upright"}


def test_a_sensor_that_slips_is_put_right_by_the_next_walk():
    day = turned(worn([("walking", 30), ("standing", 10)]), (90, 0, 0), from_s=10)

    assert said(plain(day), 34) == {"upright"}


def test_a_trained_model_worn_another_way_round_gives_the_plain_posture(models):
    decisions = streams.predict(models("imu"), turned(worn(DAY, seed=5), (90, 0, 0)))

    assert said(decisions, 23, 60) == {"upright"}
    assert said(decisions, 62) == {"lying"}


def test_a_trained_model_knows_lying_on_a_side_that_it_never_saw(models):
    on_one_side = turned(worn([("lying", 20)]), (0, 100, 0))

    assert said(streams.predict(models("imu"), on_one_side), 4) == {"lying"}


def test_it_learns_from_partial_labels_and_leaves_falls_to_their_own_method():
    day = worn([("walking", 10), ("standing", 10), ("lying", 10), ("fall", 10)])
    day = with_values(day, day.samples.values * np.repeat([1, np.nan], 3))
    partly = replace(day, labels=np.where(day.labels == "standing", "", day.labels))

    model = Imu.fit([partly, replace(day, labels=None)], {}, quietly)

    assert model.activities == ("lying", "walking")
    assert said(streams.predict(model, worn(DAY)), 4, 20) == {"walking"}
    assert said(streams.predict(model, worn(DAY)), 64) == {"lying"}
    with pytest.raises(TooFewLabels, match=r"two activities.*only walking"):
        Imu.fit([worn([("walking", 10)])], {}, quietly)


def test_windows_are_judged_at_their_ends():
    day = worn([("standing", 6), ("lying", 6)])
    labels = np.where(np.abs(day.time_s - 6) < 0.5, "stand_to_lie", day.labels)
    late = Decisions.of([0, 9_600_000], ["standing", "lying"], [1, 1])

    score = window_score([Trial(day, late, labels, ())])

    # Standing ends windows at 2.56, 3.84 and 5.12 s, and lying at 9.06, 10.34 and 11.62 s.
    assert score.windows == 7
    assert score.accuracy == pytest.approx(5 / 6)
    assert score.macro_f1 == pytest.approx((6 / 8 + 0 + 4 / 5) / 3)
    assert score.settled_accuracy == pytest.approx(4.9 / 5, abs=0.005)


def test_real_people_who_were_held_out_are_recognised(harweb, dataset):
    files = sorted(dataset("hapt").rglob("acc_*_user0[1-6].txt"))[::2]
    command = ("evaluate", "--method", "imu", "--format", "hapt", "--test-groups", "user02,user04")

    scores = json.loads(harweb(*command, "--json", *files).stdout)["rooms"]["all"]

    assert scores["by_window"]["accuracy"] > 0.85
