import csv
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks import gait as benchmark
from harweb.cli import main
from pipeline.recording import Samples
from pipeline.wearable import gait
from pipeline.wearable.gait.totals import seconds, totals, without
from pipeline.wearable.gait.totals import worn as only_worn
from tests.walking import as_csv, rest, rise, walk, worn


@pytest.mark.parametrize("rate_hz", [15, 50, 200])
@pytest.mark.parametrize(
    ("cadence_spm", "bounce_g"), [(45, 0.03), (70, 0.05), (100, 0.2), (150, 0.4)]
)
def test_steps_are_counted_at_any_pace_rate_and_way_round(rate_hz, cadence_spm, bounce_g):
    parts = rest(5, rate_hz), walk(40, cadence_spm, bounce_g, rate_hz), rest(5, rate_hz)
    turned = Rotation.random(1, np.random.default_rng(rate_hz)).apply(np.concatenate(parts))

    [found] = gait.measure(worn(turned, rate_hz=rate_hz)).walks

    assert found.steps == pytest.approx(40, abs=1)
    assert found.cadence_spm == pytest.approx(cadence_spm, abs=2)


def test_a_tremor_a_shuffle_of_the_feet_and_kicking_in_bed_are_no_walks():
    parts = [rest(5), walk(30), rest(9), walk(100, 300, 0.05), rest(9), walk(3), rest(9)]

    found = gait.measure(
        worn(*parts, rest(20, lean_deg=90), walk(9, lean_deg=90), rest(9, lean_deg=90))
    )

    assert [own.steps for own in found.walks] == [30]


def test_standing_up_is_counted_and_timed_but_sitting_down_and_a_lift_are_not():
    moves = [rise(1.5), rise(1.5, -0.4), rise(3), rise(3, -0.4), rise(3, 2, lean_deg=0)]

    quick, slow = gait.measure(worn(*(p for m in moves for p in (rest(20), m)), rest(20))).rises

    assert (quick.start_s, slow.start_s) == pytest.approx((20, 63), abs=0.5)
    assert (quick.duration_s, slow.duration_s) == pytest.approx((1.5, 3), rel=0.25)


def test_a_walk_across_the_hour_is_one_walk_however_the_file_is_read():
    samples = worn(rest(100), walk(300), rest(100), walk(10), rest(5), start_s=3400)
    pieces = [samples[start : start + 999] for start in range(0, len(samples), 999)]

    hours = dict(gait.by_the_hour(pieces))

    assert [len(hour.walks) for hour in hours.values()] == [1, 2]
    assert gait.joined(hours.values()) == gait.measure(samples)
    assert [own.steps for own in gait.measure(samples).walks] == [300, 10]


def test_neither_a_gap_nor_a_table_is_time_without_getting_up():
    table = np.tile([0, 0, 1.0], (20 * 4000, 1))
    before, after = (
        worn(rest(600, 20), rate_hz=20),
        worn(rest(900, 20), table, rate_hz=20, start_s=9000),
    )

    found = only_worn(gait.measure(Samples.join([before, after])))

    assert seconds(found.sensed) == pytest.approx(1500, abs=60)
    assert totals(found).longest_inactive_hours * 3600 == pytest.approx(900, abs=60)


TIMES = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=5)


@given(TIMES, TIMES)
def test_times_without_others_are_what_sets_of_seconds_give(times, holes):
    def each_second(own):
        return [second for start, end in own for second in range(int(start), int(end))]

    assert each_second(without(times, holes)) == sorted(
        {*each_second(times)} - {*each_second(holes)}
    )


def test_the_command_lists_walks_sit_to_stands_or_totals_and_goes_on_past_a_bad_file(tmp_path):
    (tmp_path / "a.csv").write_bytes(as_csv(worn(rest(9), rise(1.5), rest(4), walk(20), rest(9))))
    (tmp_path / "b.csv").write_bytes(as_csv(worn(rest(1))))

    def run(*more):
        done = CliRunner().invoke(main, ["gait", "--format", "imu-csv", *more, str(tmp_path)])
        assert (done.exit_code, "b.csv: It has no three seconds" in done.stderr) == (2, True)
        [row] = csv.DictReader(done.stdout.splitlines())
        return row

    assert list(row := run()) == ["file", "start_s", "end_s", "steps", "cadence_spm"]
    assert (row["steps"], round(float(row["cadence_spm"]))) == ("20", 100)
    assert round(float(run("--list", "sit-to-stands")["start_s"])) == 9
    assert run("--list", "totals").items() >= {"steps": "20", "sit_to_stands": "1"}.items()


@pytest.mark.parametrize(
    "change", ["as recorded", "at 20 Hz", "half as strong", "1.6 times slower"]
)
def test_real_daily_life_is_within_12_percent_of_its_steps_and_5_of_its_cadence(dataset, change):
    paths = sorted(dataset("gait").glob("*test11*.csv"))
    for recording in benchmark.recordings("imu-csv", *paths):
        steps, true_steps, cadence, true = benchmark.walking(recording, benchmark.CHANGES[change])

        assert steps == pytest.approx(true_steps, rel=0.12)
        assert cadence == pytest.approx(true, abs=5)
    assert len(paths) == 2


def test_nine_in_ten_real_sit_to_stands_are_counted_and_no_steps_at_rest(dataset):
    people = benchmark.recordings("hapt", dataset("hapt"))

    counts = sum((benchmark.postures(own, benchmark.Change())[0] for own in people), Counter())

    assert counts["found"] >= 0.9 * counts["labelled"] > 0
    assert counts["steps at rest"] == 0
