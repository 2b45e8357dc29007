"""Simulated wearable recordings, from a script of activities and their seconds."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from pipeline.recording import Recording, Samples, to_us
from pipeline.signals import IMU
from pipeline.simulation.wearable import wearable_samples

DAY = [("walking", 20), ("standing", 20), ("sitting_on_chair", 20), ("lying", 20)]


def worn(script, *, seed=0, rate_hz=50, jitter=0.0):
    rng = np.random.default_rng(seed)
    names, seconds = zip(*script, strict=True)
    starts_s = np.cumsum([0, *seconds])
    ticks = np.arange(int(starts_s[-1] * rate_hz))
    time_s = (ticks + jitter * rng.random(len(ticks))) / rate_hz
    time_s -= time_s[0]
    part = starts_s.searchsorted(time_s, "right") - 1
    labels = np.array(names)[part]
    samples = wearable_samples(to_us(time_s), labels, time_s - starts_s[part], rng)
    return Recording(IMU, samples, f"day{seed}", labels, group=f"person{seed}")


def with_values(recording, values):
    return replace(recording, samples=Samples(recording.samples.time_us, values.astype(np.float32)))


def turned(recording, degrees, from_s=0):
    """Return the recording as if the sensor were worn another way round from ``from_s``."""
    turn = np.kron(np.eye(2), Rotation.from_euler("xyz", degrees, degrees=True).as_matrix())
    values = recording.samples.values
    return with_values(
        recording, np.where(recording.time_s[:, None] < from_s, values, values @ turn)
    )


def softened(recording, most_g):
    values = recording.samples.values.copy()
    values[:, :3] /= np.maximum(np.linalg.norm(values[:, :3], axis=1, keepdims=True) / most_g, 1)
    return with_values(recording, values)


def shaken(recording, start_s, stop_s):
    """Return the recording as if the wearer struggled between two times."""
    time_s = recording.time_s
    bounce = 0.2 * np.sin(2 * np.pi * 2 * time_s) * ((time_s >= start_s) & (time_s < stop_s))
    return with_values(recording, recording.samples.values * (1 + bounce[:, None]))


def flipping(seconds):
    """Return a hand that turns over every four seconds."""
    still = worn([("standing", seconds)], rate_hz=20)
    over = (still.time_s // 4 % 2 == 1)[:, None]
    return with_values(
        still, np.where(over, turned(still, (100, 0, 0)).samples.values, still.samples.values)
    )


def without(recording, start_s, stop_s):
    kept = (recording.time_s < start_s) | (recording.time_s >= stop_s)
    return replace(recording, samples=recording.samples[kept], labels=recording.labels[kept])


def said(decisions, start_s=0, stop_s=np.inf):
    """Return the activities that were decided between two times."""
    time_s = decisions.time_us / 1e6
    return set(decisions.activity[(time_s >= start_s) & (time_s < stop_s)].tolist())


def write_hapt(folder, people):
    """Write a simulated day for each person, in HAPT's layout."""
    codes = {"walking": 1, "standing": 5, "sitting_on_chair": 4, "lying": 6}
    folder.mkdir(parents=True)
    labels = []
    for user in range(1, people + 1):
        values = worn(DAY, seed=user).samples.values
        for sensor, own in (("acc", values[:, :3]), ("gyro", values[:, 3:])):
            np.savetxt(folder / f"{sensor}_exp{user:02}_user{user:02}.txt", own, "%.4f")
        for nth, (activity, _) in enumerate(DAY):
            labels.append((user, user, codes[activity], 1000 * nth + 1, 1000 * (nth + 1)))
    np.savetxt(folder / "labels.txt", labels, "%d")
    return folder
