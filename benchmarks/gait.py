"""Steps, cadence and sit-to-stands against references, as recorded and in changed copies.

    python benchmarks/gait.py FOLDER

FOLDER holds ``gait/``, ``hapt/`` and ``sisfall/``. The changed copies are simulated: they stand in
for slow and weak walkers, of whom there is no recording here.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal
from scipy.spatial.transform import Rotation

from pipeline.activities import LYING, SIT_TO_STAND, SITTING
from pipeline.formats import reader_named
from pipeline.recording import US_PER_S, Recording, Samples, to_us
from pipeline.wearable import gait


class Change(NamedTuple):
    slower: float = 1
    bounce: float = 1
    sway: float = 1
    rate_hz: float = 0
    turned: bool = False
    noise_g: float = 0


CHANGES = {
    "as recorded": Change(),
    "turned at random": Change(turned=True),
    "at 50 Hz": Change(rate_hz=50),
    "at 20 Hz": Change(rate_hz=20),
    "with 10 mg of noise": Change(noise_g=0.01),
    "half as strong": Change(1, 0.5, 0.5),
    "1.3 times slower": Change(1.3, 0.6, 0.6),
    "1.6 times slower": Change(1.6, 0.4, 0.4),
    "2 times slower": Change(2, 0.25, 0.25),
    "shuffling": Change(0.9, 0.3, 0.6),
}


def changed(samples: Samples, change: Change) -> Samples:
    """Moving n times slower divides acceleration by n squared, and leaves gravity as it was."""
    rng, time_s = np.random.default_rng(0), samples.time_us / US_PER_S
    values = samples.values[:, :3].astype(float)
    slow = signal.butter(2, 0.4, fs=1 / np.median(np.diff(time_s)), output="sos")
    up = signal.sosfiltfilt(slow, values, axis=0)
    up /= np.linalg.norm(up, axis=1, keepdims=True)
    bounce = up * ((values * up).sum(axis=1, keepdims=True) - 1)
    values = up + change.bounce * bounce + change.sway * (values - up - bounce)
    time_s = time_s * change.slower
    if change.rate_hz:
        grid_s = np.arange(0, time_s[-1], 1 / change.rate_hz)
        time_s, values = grid_s, np.column_stack([np.interp(grid_s, time_s, v) for v in values.T])
    if change.turned:
        values = Rotation.random(1, rng).apply(values)
    values += rng.normal(0, change.noise_g, values.shape)
    return Samples(to_us(time_s), values.astype(np.float32))


def recordings(name: str, *paths: Path) -> Iterator[Recording]:
    reader = reader_named(name, {})
    return (reader.read(path, labels=True) for path in reader.find(paths))


def walking(recording: Recording, change: Change) -> tuple[int, int, float, float]:
    """Return our steps and the reference's, and our mean cadence and the reference's."""
    bouts = Path(recording.name).with_suffix(".bouts.txt")
    reference = np.loadtxt(bouts, delimiter=",", skiprows=1, ndmin=2)
    walks = gait.measure(changed(recording.samples, change)).walks
    cadence = float(np.mean([walk.cadence_spm for walk in walks] or [0]))
    steps = sum(walk.steps for walk in walks)
    return steps, int(reference[:, 2].sum()), cadence, reference[:, 3].mean() / change.slower


def postures(recording: Recording, change: Change) -> tuple[Counter[str], list[float]]:
    """Count labelled sit-to-stands, those found, and what was found while sitting or lying."""
    found, time_s = gait.measure(changed(recording.samples, change)), recording.time_s

    def labelled(*labels: str) -> np.ndarray:
        edges = np.diff(np.isin(recording.given_labels, labels), prepend=False, append=False)
        return time_s[np.flatnonzero(edges).reshape(-1, 2) - [0, 1]] * change.slower

    counts, durations = Counter[str](), []
    for start, end in labelled(SIT_TO_STAND):
        own = [r for r in found.rises if start <= r.start_s + r.duration_s / 2 <= end]
        counts.update(labelled=1, found=bool(own))
        durations += [rise.duration_s for rise in own]
    for start, end in labelled(SITTING, LYING):
        for walk in found.walks:
            steps_s = np.linspace(walk.start_s, walk.end_s, walk.steps)
            counts["steps at rest"] += int(((start <= steps_s) & (steps_s <= end)).sum())
    counts["all rises"] = len(found.rises)
    return counts, durations


def older_people(folder: Path) -> None:
    """SisFall's older people, by trial. Their steps were not counted, so a spectrum stands in."""
    errors = []
    for trial in recordings("sisfall", *sorted(folder.glob("SE*/D01_*"))):
        size_g = np.linalg.norm(trial.samples.values[:, :3], axis=1)
        hertz, power = signal.welch(size_g, 200, nperseg=4000, nfft=2**15)
        expected = hertz[np.argmax(power * ((hertz > 0.7) & (hertz < 2.5)))] * trial.time_s[-1]
        errors.append(sum(w.steps for w in gait.measure(trial.samples).walks) / expected - 1)
    print(f"Slow walks of {len(errors)} older people: {min(errors):+.0%} to {max(errors):+.0%}")
    kinds = {"chair": "D0[789]|D10", "bed": "D1[24]", "squat": "D15", "bend": "D16"}
    for kind, names in kinds.items():
        paths = [path for name in names.split("|") for path in folder.glob(f"SE*/{name}_*")]
        found = [gait.measure(trial.samples) for trial in recordings("sisfall", *paths)]
        rises = Counter(len(own.rises) for own in found)
        steps = sum(walk.steps for own in found for walk in own.walks)
        print(f"  {kind}: trials by sit-to-stands counted {dict(rises)}, {steps} steps")


def a_day(recording: Recording, rests: int) -> None:
    """Repeat a recording all day, each time followed by a rest ``rests`` times as long."""
    values = changed(recording.samples, Change(rate_hz=50)).values
    rest = values[-1] + np.random.default_rng(0).normal(0, 0.005, (rests * len(values), 3))
    values = np.resize(np.concatenate([values, rest], dtype=np.float32), (50 * 86_400, 3))
    began = time.process_time()
    found = gait.measure(Samples(np.arange(len(values)) * 20_000, values))
    steps = sum(walk.steps for walk in found.walks)
    print(f"A day at 50 Hz, with {steps} steps: {time.process_time() - began:.1f} s of CPU")


def main(folder: Path) -> None:
    walkers = list(recordings("imu-csv", *sorted((folder / "gait").glob("*.csv"))))
    print("Steps / reference, and cadence / reference:", *(Path(r.name).stem for r in walkers))
    for name, change in CHANGES.items():
        cells = ("{:3} /{:3} {:5.1f} /{:5.1f}".format(*walking(r, change)) for r in walkers)
        print(f"{name:20}", *cells, sep=" | ")
    people = list(recordings("hapt", folder / "hapt"))
    # A weaker bounce at the same speed would be a lower chair, and not a weaker person.
    for name, change in CHANGES.items():
        if change.bounce * change.slower**2 < 0.9:
            continue
        counts, durations = zip(*(postures(person, change) for person in people), strict=True)
        median_s = np.median(np.concatenate(durations)) if any(durations) else np.nan
        print(f"HAPT {name:20} {dict(sum(counts, Counter()))}, median {median_s:.1f} s")
    older_people(folder / "sisfall")
    for rests in (7, 0):
        a_day(walkers[0], rests)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
