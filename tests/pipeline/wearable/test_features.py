"""Saved models were trained on these numbers, so each must keep its meaning and its place."""

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from pipeline.wearable import features


@pytest.mark.parametrize("width", [3, 6])
def test_features_are_what_their_names_say(width):
    values = np.random.default_rng(0).normal(0.5, 0.3, (3, width, 256)).astype(np.float32)
    found = dict(zip(features.names(width), features.describe(values)[1], strict=True))

    whole = values[1].astype(float)
    recent = uniform_filter1d(whole[:3, 128:], 3, mode="nearest")
    x, y, z = ((own - own.mean()) / (own.std() + 0.02) for own in recent)
    slope = np.diff(z) / (np.sqrt(np.mean(np.diff(z) ** 2)) + 0.05)
    spectrum = np.fft.rfft(y * np.hanning(130)[1:-1])
    expected = {
        "ax_gravity_now": uniform_filter1d(whole[0], 3, mode="nearest")[-32:].mean(),
        "az_spread": np.log(recent[2].std() + 0.01),
        "ay_0.4_0.8_hz": abs(spectrum[1]),
        "ay_6.2_7.8_hz": np.linalg.norm(spectrum[16:20]),
        "ax_skew": np.mean(x**3),
        "az_slope_skew": np.mean(slope**3),
        "ax_with_ay": np.mean(x * y),
        "ay_with_az_slope": np.mean(y[1:] * slope),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("width", [3, 6])
def test_a_window_s_features_do_not_depend_on_its_neighbours(width):
    values = np.random.default_rng(0).normal(0.5, 0.3, (70, 6, 256)).astype(np.float32)[:, :width]

    alone = [features.describe(window[None].copy())[0] for window in values]

    np.testing.assert_array_equal(alone, features.describe(values))
