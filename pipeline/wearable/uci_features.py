"""The 561 features of UCI HAR (Anguita and others), computed from a wearable's raw windows.

They follow the set's description, in its order. Its code is not published, so these are our
readings: filters run within the 5.12 s window, of which the newest 2.56 s are described; entropy is
of the magnitudes' shares; and nothing is scaled to -1..1. Without a gyroscope there are 348.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from pipeline.recording import FloatArray
from pipeline.wearable.posture import RECENT, WINDOWS
from pipeline.wearable.windows import RATE_HZ

COUNT = 561
NOISE_HZ, GRAVITY_HZ = 20, 0.3
BURG_ORDER = 4
BANDS = [
    *((start, start + 8) for start in range(0, 64, 8)),
    *((start, start + 16) for start in range(0, 64, 16)),
    (0, 24),
    (24, 48),
]
TINY = 1e-12

Named = Iterator[tuple[list[str], FloatArray]]
"""Names, with as many columns."""


def describe(values: FloatArray) -> FloatArray:
    """Map windows, shape (n, 3 or 6, length), to features. A missing channel gives NaN."""
    return np.column_stack([own.reshape(len(values), -1) for _, own in _features(values)])


@cache
def names(width: int = 6) -> tuple[str, ...]:
    features = _features(np.ones((1, width, WINDOWS.length)))
    return tuple(name for own, _ in features for name in own)


def _features(values: FloatArray) -> Named:
    signals = _signals(values.astype(np.float64))
    sizes = {
        f"{name}Mag": np.sqrt((own**2).sum(axis=1, keepdims=True)) for name, own in signals.items()
    }
    for name, own in (signals | sizes).items():
        yield from _in_time(f"t{name}", own)
    for name, own in (signals | sizes).items():
        if not (name.startswith("Gravity") or name == "BodyGyroJerk"):
            yield from _in_frequency(f"f{name}", np.abs(np.fft.rfft(own))[:, :, : RECENT // 2])
    means = {f"t{name}Mean": own.mean(axis=2) for name, own in signals.items()}
    gravity = means.pop("tGravityAccMean")
    for name, mean in (means | dict(zip("XYZ", np.eye(3)[:, None], strict=True))).items():
        yield [f"angle({name},gravityMean)"], _cosine(mean, gravity)


def _signals(values: FloatArray) -> dict[str, FloatArray]:
    from scipy import ndimage

    smooth = _low_pass(ndimage.median_filter(values, (1, 1, 3), mode="nearest"), NOISE_HZ)
    gravity = _low_pass(smooth[:, :3], GRAVITY_HZ)
    body = smooth[:, :3] - gravity
    signals = {"BodyAcc": body, "GravityAcc": gravity, "BodyAccJerk": np.diff(body) * RATE_HZ}
    if values.shape[1] > 3:
        signals |= {"BodyGyro": smooth[:, 3:], "BodyGyroJerk": np.diff(smooth[:, 3:]) * RATE_HZ}
    return {name: np.ascontiguousarray(own[:, :, -RECENT:]) for name, own in signals.items()}


def _low_pass(values: FloatArray, hertz: float) -> FloatArray:
    from scipy import signal

    sections = signal.butter(3, hertz, fs=RATE_HZ, output="sos")
    # Mirrored, as the default padding would pin gravity to the newest sample.
    smooth: FloatArray = signal.sosfiltfilt(sections, values, padtype="even", padlen=RECENT)
    return smooth


def _axes(signal: FloatArray) -> list[str]:
    return ["-X", "-Y", "-Z"] if signal.shape[1] == 3 else [""]


def _statistics(name: str, own: FloatArray) -> Named:
    low, middle, high = np.quantile(own, [0.25, 0.5, 0.75], axis=2)
    shares = np.abs(own) / (np.abs(own).sum(axis=2, keepdims=True) + TINY)
    found = {
        "mean": own.mean(axis=2),
        "std": own.std(axis=2),
        "mad": np.median(np.abs(own - middle[:, :, None]), axis=2),
        "max": own.max(axis=2),
        "min": own.min(axis=2),
        "sma": np.abs(own).mean(axis=2).sum(axis=1),
        "energy": (own**2).mean(axis=2),
        "iqr": high - low,
        "entropy": -(shares * np.log(shares + TINY)).sum(axis=2),
    }
    for statistic, value in found.items():
        axes = [""] if statistic == "sma" else _axes(own)
        yield [f"{name}-{statistic}(){axis}" for axis in axes], value


def _in_time(name: str, own: FloatArray) -> Named:
    yield from _statistics(name, own)
    centred = own - own.mean(axis=2, keepdims=True)
    orders = product(_axes(own), range(1, BURG_ORDER + 1))
    yield [f"{name}-arCoeff(){axis}{',' * bool(axis)}{n}" for axis, n in orders], burg(centred)
    if own.shape[1] == 3:
        pairs = [f"{name}-correlation()-{pair}" for pair in ("X,Y", "X,Z", "Y,Z")]
        yield pairs, _cosine(centred[:, [0, 0, 1]], centred[:, [1, 2, 2]])


def _in_frequency(name: str, own: FloatArray) -> Named:
    yield from _statistics(name, own)
    axes, hertz = _axes(own), np.arange(own.shape[2]) * RATE_HZ / RECENT
    yield [f"{name}-maxInds{axis}" for axis in axes], own.argmax(axis=2).astype(np.float64)
    mean_hz = (own * hertz).sum(axis=2) / (own.sum(axis=2) + TINY)
    yield [f"{name}-meanFreq(){axis}" for axis in axes], mean_hz
    standard = (own - own.mean(axis=2, keepdims=True)) / (own.std(axis=2, keepdims=True) + TINY)
    squares = standard * standard
    shape = np.stack([(squares * standard).mean(axis=2), (squares * squares).mean(axis=2)], axis=2)
    yield [f"{name}-{what}(){axis}" for axis in axes for what in ("skewness", "kurtosis")], shape
    if own.shape[1] == 3:
        energy = np.stack([(own[:, :, a:b] ** 2).mean(axis=2) for a, b in BANDS], axis=2)
        yield [f"{name}-bandsEnergy()-{a + 1},{b}{x}" for x in axes for a, b in BANDS], energy


def burg(centred: FloatArray) -> FloatArray:
    """Return the coefficients that predict a sample from the four before, along the last axis."""
    forward, backward = centred[..., 1:], centred[..., :-1]
    found = np.empty((*centred.shape[:-1], 0))
    for _ in range(BURG_ORDER):
        power = (forward**2 + backward**2).sum(axis=-1, keepdims=True)
        reflection = 2 * (forward * backward).sum(axis=-1, keepdims=True) / (power + TINY)
        found = np.concatenate([found - reflection * found[..., ::-1], reflection], axis=-1)
        forward, backward = forward - reflection * backward, backward - reflection * forward
        forward, backward = forward[..., 1:], backward[..., :-1]
    return found


def _cosine(one: FloatArray, other: FloatArray) -> FloatArray:
    sizes = np.sqrt((one**2).sum(axis=-1) * (other**2).sum(axis=-1))
    cosine: FloatArray = (one * other).sum(axis=-1) / (sizes + TINY)
    return cosine
