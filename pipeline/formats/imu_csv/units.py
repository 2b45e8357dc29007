"""Units of acceleration and turning: as stated, or else as the readings' size shows."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pipeline.errors import InputError
from pipeline.formats.tables import Table, words
from pipeline.recording import FloatArray

STANDARD_GRAVITY = 9.80665
G_PER_UNIT = {"g": 1.0, "mg": 0.001, "m/s2": 1 / STANDARD_GRAVITY}
RAD_S_PER_UNIT = {"rad/s": 1.0, "deg/s": np.pi / 180, "mdps": np.pi / 180_000, "mrad/s": 0.001}
RAD_S_PER_UNIT |= {"rpm": np.pi / 30}
SPELLINGS = {
    "m/s2": r"\bm ?(s|sec) ?[2s\x80-\uffff]|\bmps ?2|\bmss\b",
    "mg": r"\bm ?g$|milli ?g",
    "g": r"\bg( s)?$",
    "rad/s": r"\brad|\brps\b",
    # Whatever a code page has made of the °.
    "deg/s": r"\bdeg|\bdps\b|°|[\x80-\uffff] s",
    "mdps": r"\bmd(ps|eg)",
    "mrad/s": r"\bmrad",
    "rpm": r"\brpm\b",
}
WHOLE_FILE = re.compile(r"total ?acc|accelerometer ?uncal", re.IGNORECASE)
# A worn sensor turns by about 2 rad/s, or 100 deg/s, for each g by which it shakes.
MOST_RAD_S_PER_G = 18
MOVING_G, ENOUGH_MOVEMENT_G_S = 0.05, 100


def stated(table: Table, places: list[int], units: dict[str, float]) -> float | None:
    """Return the factor of the unit that the headings state, if they do."""
    headings = [words(table.heading(place)) for place in places]
    said = {next((u for u in units if re.search(SPELLINGS[u], h)), "") for h in headings} - {""}
    if len(said) > 1:
        raise InputError(f"The axes in {table.path} are in {' and '.join(sorted(said))}; use one.")
    return units[said.pop()] if said else None


def g_per_unit(path: Path, time_s: FloatArray, values: FloatArray, scale: float | None) -> float:
    """Return what turns ``values`` into g, or say why they cannot hold gravity."""
    pulls = np.linalg.norm(_by_second(time_s, values)[0], axis=1)
    gravity = float(np.median(pulls))
    scales = [scale] if scale else [G_PER_UNIT["g"], G_PER_UNIT["m/s2"]]
    # m/s² comes first: what a swing leaves of 9.8 can look like 1.
    for factor in reversed(scales):
        values_g, pulls_g = values * factor, pulls * factor
        is_held = 0.6 < gravity * factor < 1.5
        if is_held or _is_swung(time_s, values_g, pulls_g, unit_is_known=bool(scale)):
            return factor
    if not scale and np.array_equal(values, np.rint(values)):
        raise counts_refusal(path)
    if gravity * scales[0] <= 0.6:
        raise no_gravity_refusal(path)
    raise InputError(
        f"Gravity measures {gravity * scales[0]:.3g}{' g' if scale else ''} in {path}, so it "
        "holds counts, has gravity removed or is in another unit; give --format-option "
        "acceleration_unit=g, mg or m/s2, or counts_per_g=N."
    )


def _is_swung(
    time_s: FloatArray, values_g: FloatArray, pulls_g: FloatArray, *, unit_is_known: bool
) -> bool:
    """Say whether gravity is there, though an arm's swing cancels or outweighs it in most seconds.

    With gravity, a sensor never comes to rest at zero, and some seconds still pull one way.
    """
    sizes_g = _by_second(time_s, np.linalg.norm(values_g, axis=1, keepdims=True))[0]
    weak_g, strong_g = np.percentile(pulls_g, [10, 90])
    # Gentle movement in m/s² with gravity removed has the same sizes, but it averages to nothing.
    leans = unit_is_known or np.linalg.norm(values_g.mean(axis=0)) > 0.08
    return bool(np.percentile(sizes_g, 10) > 0.6 and weak_g < 1.5 and strong_g > 0.4 and leans)


def no_gravity_refusal(path: Path) -> InputError:
    whole = (f for f in sorted(path.parent.iterdir()) if WHOLE_FILE.match(f.name) and f != path)
    way_out = next((f"use {file}" for file in whole), "export total acceleration, with gravity")
    return InputError(
        f"{path} holds acceleration with gravity removed, so posture cannot be told; {way_out}."
    )


def counts_refusal(path: Path) -> InputError:
    return InputError(
        f"{path} holds counts, not acceleration; export raw acceleration in g, or for a "
        "sensor's raw counts give --format-option counts_per_g=N."
    )


def rad_s_per_unit(pieces: Iterable[tuple[FloatArray, FloatArray, FloatArray]]) -> float:
    """Judge by the times, turning and acceleration in g, as far as the first real movement."""
    turning = shaking = 0.0
    for time_s, values, acceleration_g in pieces:
        shakes_g = _by_second(time_s, acceleration_g)[1]
        turning, shaking = turning + _by_second(time_s, values)[1].sum(), shaking + shakes_g.sum()
        if shakes_g[shakes_g > MOVING_G].sum() > ENOUGH_MOVEMENT_G_S:
            break
    return RAD_S_PER_UNIT["deg/s" if turning > MOST_RAD_S_PER_G * shaking else "rad/s"]


def _by_second(time_s: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the mean deviation of ``values`` in each second."""
    _, starts, counts = np.unique(
        np.floor(time_s - time_s[0]), return_index=True, return_counts=True
    )
    means = np.add.reduceat(values, starts) / counts[:, None]
    deviations = np.abs(values - np.repeat(means, counts, axis=0))
    return means, np.add.reduceat(deviations, starts) / counts[:, None]
