"""What holds for every wearable method."""

import subprocess
import sys

import numpy as np
import pytest

from pipeline import bundles, streams
from pipeline.recogniser import Decisions, Feed
from pipeline.recording import Samples
from pipeline.signals import IMU
from pipeline.wearable.windows import Windower
from tests.wearing import DAY, said, with_values, without, worn

every_method = pytest.mark.parametrize("method", ["falls", "untrained", "imu", "wgf-ln", "sd-hmm"])


def rough_day(rate_hz):
    day = worn([("walking", 12), ("fall", 14), ("standing", 24)], rate_hz=rate_hz, jitter=0.9)
    return without(without(without(day, 5, 5.4), 20, 21.6), 30, 42)


def assert_same(first, second):
    for name, column in vars(first).items():
        np.testing.assert_array_equal(column, getattr(second, name), err_msg=name)


@every_method
@pytest.mark.parametrize("rate_hz", [17, 110])
def test_decisions_do_not_depend_on_batches_neighbours_or_the_clock(models, method, rate_hz):
    model, day, other = models(method), rough_day(rate_hz), worn(DAY, seed=9).samples
    origin_us = 1_800_000_000_123_457
    samples = Samples(day.samples.time_us + origin_us, day.samples.values)
    cuts = np.random.default_rng(0).integers(1, len(samples), 50)
    cuts = np.unique([0, 1, 2, *cuts, *cuts[:9] + 1, len(samples)])

    state, other_state, parts = b"", {}, []
    for nth in range(len(cuts) - 1):
        mine = Feed(streams.unpack_state(state), samples[cuts[nth] : cuts[nth + 1]])
        beside, result = streams.advance(
            model, IMU, [Feed(other_state, other[60 * nth :][:60]), mine]
        )
        state, other_state = streams.pack_state(result.state), beside.state
        parts.append(result.decisions)

    live = Decisions.join(parts)
    live.time_us[:] -= origin_us
    assert_same(live, streams.predict(model, day))
    assert len(live) > 40
    assert np.all(np.diff(live.time_us) > 0)
    assert len(state) < 5000


@every_method
def test_a_dead_or_far_too_slow_sensor_is_unknown_and_never_rest(models, method):
    day = worn(DAY)
    dead = with_values(day, day.samples.values * (day.time_s < 30)[:, None])

    assert said(streams.predict(models(method), dead), 33) == {"unknown"}
    assert said(streams.predict(models(method), worn(DAY, rate_hz=2))) == {"unknown"}


@pytest.mark.parametrize("method", ["imu", "wgf-ln", "sd-hmm"])
@pytest.mark.parametrize("gyroscope", [1, np.nan])
def test_a_trained_model_knows_a_new_day_at_another_rate(models, method, gyroscope):
    day = worn(DAY[::-1], seed=7, rate_hz=20, jitter=0.5)
    day = with_values(day, day.samples.values * np.repeat([1, gyroscope], 3))

    decisions = streams.predict(models(method), day)

    for nth, (activity, _) in enumerate(DAY[::-1]):
        assert said(decisions, 20 * nth + 7, 20 * nth + 20) == {activity}


def test_serving_imports_no_training_library(models, tmp_path):
    for method in ("falls", "imu", "wgf-ln", "sd-hmm"):
        (tmp_path / method).write_bytes(
            bundles.pack(bundles.Bundle(method, IMU, {"": models(method)}))
        )
    program = (
        "import sys, pathlib; from pipeline import bundles;"
        "print(len([bundles.read(path) for path in pathlib.Path(sys.argv[1]).iterdir()]),"
        "{'torch', 'sklearn', 'hmmlearn', 'plotly'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", program, tmp_path]) == b"4 set()\n"


def test_the_grid_follows_a_slow_signal_and_does_not_alias_a_fast_one():
    time_us = np.arange(0, 4_000_000, 2500)
    slow, fast = np.sin(2 * np.pi * time_us / 1e6), np.cos(2 * np.pi * 50 * time_us / 1e6)
    samples = Samples(time_us, np.column_stack([slow, fast, slow]).astype(np.float32))

    windows, _ = Windower(length=100, hop=100, columns=3).cut([Feed({}, samples)])

    centres_s = np.arange(100, 200) / 50 - 0.0075
    np.testing.assert_allclose(windows.values[1, 0], np.sin(2 * np.pi * centres_s), atol=2e-3)
    np.testing.assert_allclose(windows.values[1, 1], 0, atol=2e-3)
    assert windows.time_us.tolist() == [1_980_000, 3_980_000]


def test_a_lone_feed_that_completes_no_grid_point_cuts_no_window():
    windower, samples = Windower(length=100, hop=25), worn(DAY, rate_hz=200).samples
    _, [state] = windower.cut([Feed({}, samples[:1])])

    windows, _ = windower.cut([Feed(state, samples[1:2])])

    assert windows.values.shape == (0, 6, 100)
