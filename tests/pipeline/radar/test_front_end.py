import numpy as np
import pytest
from scipy import signal as scipy_signal
from scipy import stats

from pipeline.radar.frames import point_frame
from pipeline.radar.mmwave import front_end, tracking
from pipeline.radar.mmwave.antennas import Antennas
from pipeline.radar.mmwave.fusion.sources import offsets
from pipeline.radar.mmwave.time_frequency import IMAGES, stft
from pipeline.radar.uwb.alignment import align, needs_alignment
from pipeline.simulation.echoes import FmcwRadar, UwbRadar

RADAR = FmcwRadar(chirps=64, samples=128, range_bin_m=0.05, height_m=0)


@pytest.mark.parametrize(
    ("distance", "speed", "azimuth_deg", "elevation_deg"),
    [(2.0, 0.8, 20, 10), (4.37, -1.3, -35, -15), (1.03, 0.2, 0, 0)],
)
def test_a_known_target_is_found_to_within_one_bin(distance, speed, azimuth_deg, elevation_deg):
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    level = np.cos(elevation)
    towards = np.array([level * np.sin(azimuth), level * np.cos(azimuth), np.sin(elevation)])
    places = np.array([[distance * towards, (1, 3, 0)]])
    velocities = np.array([[speed * towards, (0, 0, 0)]])
    [frame] = RADAR.frames(places, velocities, np.array([0.1, 5]), np.random.default_rng(0))

    points = front_end.point_cloud(frame, RADAR.scales, Antennas.usual(12))

    found = points[points[:, 4].argmax()]
    reach = np.linalg.norm(found[:3])
    assert reach == pytest.approx(distance, abs=RADAR.scales.range_bin_m)
    assert found[3] == pytest.approx(speed, abs=RADAR.scales.speed_bin_m_s)
    assert found[[0, 2]] / reach == pytest.approx(towards[[0, 2]], abs=2 / front_end.ANGLE_BINS)
    assert (np.linalg.norm(points[:, :3] - (1, 3, 0), axis=1) > 0.3).all(), "furniture is dropped"


def test_cfar_finds_nothing_in_noise_and_matches_a_loop():
    rng = np.random.default_rng(0)
    frame = rng.normal(size=(4, 32, 128)).astype(np.float32)
    assert len(front_end.point_cloud(frame, RADAR.scales, Antennas.usual(4))) == 0

    cells = rng.exponential(size=(32, 40))
    ring = (cells[2:19, 12:29].sum() - cells[8:13, 18:23].sum()) / (17**2 - 5**2)
    assert front_end.cfar_ratio(cells)[10, 20] == pytest.approx(cells[10, 20] / ring)


@pytest.mark.parametrize("name", IMAGES)
def test_each_time_frequency_image_follows_a_chirp(name):
    time = np.arange(2400)
    chirp = np.exp(2j * np.pi * (-0.4 * time + 0.4 * time**2 / 2400))

    image = IMAGES[name](chirp, 50, 128, 127)

    expected = 64 + 128 * np.linspace(-0.4, 0.4, 50)
    assert np.abs(image.argmax(axis=0) - expected)[2:-2].max() <= 1


def test_the_spectrogram_agrees_with_scipy():
    values = np.random.default_rng(0).normal(size=(300, 2)) @ [1, 1j]
    theirs = scipy_signal.ShortTimeFFT(np.hamming(127), 1, 1, fft_mode="centered", mfft=128)
    np.testing.assert_allclose(stft(values, 300), theirs.spectrogram(values, p0=0, p1=300))


def test_the_six_offsets_of_a_real_signal_agree_with_scipy():
    x = np.random.default_rng(0).gamma(2, size=500)
    expected = [x.mean(), x.std(), stats.skew(x), stats.kurtosis(x, fisher=False), x.var()]
    assert offsets(x, 0 * x) == pytest.approx([*expected, stats.moment(x, 2)])
    assert offsets(x, -1j * x)[0] == pytest.approx(0, abs=1e-9)


def test_alignment_removes_each_packets_own_delay_and_phase():
    places = np.tile([[0.5, 2, 1]], (40, 1, 1))
    frames = UwbRadar(noise=0).frames(places, 0 * places, np.array([9]), np.random.default_rng(0))

    aligned = align(frames)

    assert frames.std(axis=0).max() > 0.5
    assert aligned.std(axis=0).max() < 0.02
    assert needs_alignment([frames])


def test_the_track_follows_the_person_past_furniture_and_ghosts():
    def frame(step):
        person = [[0.05 * step + side, 2, 0, 0.5, 20] for side in (-0.1, 0, 0.1)]
        return point_frame(np.array([*person, [-3, 5, 0, 0.5, 20], [1, 1, 0, 0, 30]]))

    frames = np.stack([frame(step) for step in range(40)])

    places, _ = tracking.follow(frames, 0.1, [])

    assert places[-1] == pytest.approx([1.95, 2, 0], abs=0.2)
    assert np.flatnonzero(tracking.clutter(frames[1:], frames[0])[-1]).tolist() == [4]
