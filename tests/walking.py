"""A simulated trunk whose steps and rises are known exactly."""

import numpy as np

from pipeline.recording import Samples, to_us


def rest(seconds, rate_hz=50, lean_deg=0):
    """A sitter sways a little, unlike a sensor on a table."""
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    lean = np.radians(lean_deg + 2 * np.sin(2 * np.pi * time_s / 20))
    return np.column_stack([0.03 * np.sin(2 * np.pi * time_s / 20), np.cos(lean), np.sin(lean)])


def walk(steps, cadence_spm=100, bounce_g=0.15, rate_hz=50, lean_deg=0):
    phase = 2 * np.pi * np.arange(round(steps * 60 / cadence_spm * rate_hz)) / rate_hz
    phase *= cadence_spm / 60
    up_g = 1 + bounce_g * (np.sin(phase) + 0.4 * np.sin(2 * phase))
    lean = np.radians(lean_deg)
    return np.column_stack(
        [bounce_g / 2 * np.sin(phase / 2), up_g * np.cos(lean), up_g * np.sin(lean)]
    )


def rise(seconds, height_m=0.4, lean_deg=35, rate_hz=50):
    """A negative height is sitting down."""
    part = np.arange(round(seconds * rate_hz)) / (seconds * rate_hz)
    size_g = 1 + 2 * np.pi * height_m / seconds**2 / 9.81 * np.sin(2 * np.pi * part)
    lean = np.radians(lean_deg) * np.sin(np.pi * part) ** 2
    return np.column_stack([0 * part, size_g * np.cos(lean), size_g * np.sin(lean)])


def worn(*parts, rate_hz=50, start_s=0):
    values = np.concatenate(parts)
    values = values + np.random.default_rng(0).normal(0, 0.003, values.shape)
    values = np.column_stack([values, np.full((len(values), 3), np.nan)])
    return Samples(to_us(start_s + np.arange(len(values)) / rate_hz), values.astype(np.float32))


def as_csv(samples, time=lambda seconds: f"{seconds:.3f}"):
    rows = zip((samples.time_us / 1e6).tolist(), samples.values[:, :3].tolist(), strict=True)
    lines = (f"{time(at)},{x:.4f},{y:.4f},{z:.4f}\n" for at, (x, y, z) in rows)
    return ("time,ax_g,ay_g,az_g\n" + "".join(lines)).encode()
