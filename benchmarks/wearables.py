"""The figures in docs/wearables.md: python benchmarks/wearables.py --help."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from scipy.spatial.transform import Rotation

from pipeline import bundles, streams
from pipeline.activities import LYING, SITTING, STANDING, UNKNOWN, WALKING
from pipeline.evaluation.windows import window_score
from pipeline.formats import reader_named
from pipeline.recogniser import Feed, Recogniser, State
from pipeline.recording import Recording, Samples
from pipeline.signals import IMU
from pipeline.trials import Trial
from pipeline.wearable.falls import Falls
from pipeline.wearable.imu import Imu

TEST_USERS = {f"user{number:02}" for number in (2, 4, 9, 10, 12, 13, 18, 20, 24)}
FOUR = (LYING, SITTING, STANDING, WALKING)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
Change = Callable[[Recording], Recording]


def read(name: str, folder: Path) -> list[Recording]:
    reader = reader_named(name, {})
    return [reader.read(path, labels=True) for path in reader.find([folder])]


def split(hapt: Path) -> tuple[list[Recording], list[Recording]]:
    recordings = read("hapt", hapt)
    return (
        [r for r in recordings if r.group not in TEST_USERS],
        [r for r in recordings if r.group in TEST_USERS],
    )


def row(*cells: object) -> None:
    click.echo(
        "| " + " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells) + " |"
    )


def only(recording: Recording, rows: np.ndarray) -> Recording:
    assert recording.labels is not None
    return replace(recording, samples=recording.samples[rows], labels=recording.labels[rows])


def with_values(recording: Recording, values: np.ndarray) -> Recording:
    return replace(recording, samples=Samples(recording.samples.time_us, values.astype(np.float32)))


def seeded(recording: Recording) -> np.random.Generator:
    return np.random.default_rng(list(Path(recording.name).name.encode()))


def at_rate(hertz: float) -> Change:
    """Keep the first sample of each period, with no filter, as the cheapest sensor would."""
    return lambda r: only(r, np.unique(np.floor(r.time_s * hertz + 1e-6), return_index=True)[1])


def clipped(limit_g: float) -> Change:
    limits = np.repeat([limit_g, np.inf], 3)
    return lambda r: with_values(r, r.samples.values.clip(-limits, limits))


def rotated(recording: Recording) -> Recording:
    turn = Rotation.from_quat(seeded(recording).normal(size=4)).as_matrix()
    values = recording.samples.values
    # Each sensor by itself, or a missing gyroscope would blank the accelerometer.
    return with_values(recording, (values.reshape(-1, 2, 3) @ turn).reshape(values.shape))


def no_gyroscope(recording: Recording) -> Recording:
    return with_values(recording, recording.samples.values * np.repeat([1, np.nan], 3))


def with_dropouts(recording: Recording) -> Recording:
    """Lose a tenth of the half seconds."""
    halves = (recording.time_s * 2).astype(int)
    return only(recording, (seeded(recording).random(halves[-1] + 1) > 0.1)[halves])


def scores(model: Recogniser, recordings: Sequence[Recording]) -> tuple[float, float, float]:
    found = window_score([Trial.run(model, recording) for recording in recordings])
    assert found
    return found.accuracy, found.macro_f1, found.settled_accuracy


@click.group()
def main() -> None:
    """Measure the wearable methods. Set OMP_NUM_THREADS=1 for comparable times."""


@main.command()
@click.argument("hapt", type=FOLDER)
def untrained(hapt: Path) -> None:
    """Untrained imu on the test users, from 3 s into each lasting activity."""
    row("Signal", "Right", "Unknown", "Wrong", "Falsely lying")
    recordings = split(hapt)[1]
    worn_before = [
        replace(
            r,
            samples=Samples(
                np.arange(2 * len(r.samples)) * 20_000, np.tile(r.samples.values, (2, 1))
            ),
            labels=np.append(np.full(len(r.samples), ""), r.labels),
        )
        for r in (only(r, np.arange(np.flatnonzero(r.labels != "")[-1])) for r in recordings)
    ]
    cases = {
        "As recorded": recordings,
        "Axes rotated": list(map(rotated, recordings)),
        "Played twice, scoring the second": worn_before,
    }
    for name, case in cases.items():
        pairs = []
        for recording in case:
            trial = Trial.run(Imu.untrained(), recording)
            labels = np.asarray(recording.labels)
            settled = np.isin(labels, FOUR) & (labels == np.roll(labels, 150))
            pairs.append(replace(trial, truth=np.where(settled, trial.truth, "")).scored()[:2])
        truth, said = np.concatenate(pairs, axis=1)
        wrong = (said != truth) & (said != UNKNOWN)
        shares = (said == truth, said == UNKNOWN, wrong, wrong & (said == LYING))
        row(name, *(share.mean() for share in shares))


@main.command()
@click.argument("method", type=click.Choice(["imu", "wgf-ln"]))
@click.argument("hapt", type=FOLDER)
def trained(method: str, hapt: Path) -> None:
    """A trained model on the test users: scores, size and speed."""
    train, test = split(hapt)
    began_s = time.process_time()
    packed = bundles.pack(bundles.train(method, train, {}))
    click.echo(f"Trained in {time.process_time() - began_s:.0f} CPU s; {len(packed) / 1000:.0f} KB")
    model = bundles.unpack(packed).models[""]
    changes: dict[str, Change] = {
        "As recorded": lambda recording: recording,
        "20 Hz": at_rate(20),
        "15 Hz": at_rate(15),
        "No gyroscope": no_gyroscope,
        "A tenth of half seconds lost": with_dropouts,
    }
    row("Signal", "Accuracy, 6", "Macro F1, 12", "From 3 s, 6", "From 3 s, 4")
    for name, change in changes.items():
        changed = list(map(change, test))
        four = [replace(r, labels=np.where(np.isin(r.labels, FOUR), r.labels, "")) for r in changed]
        row(name, *scores(model, changed), scores(model, four)[2])
    click.echo(f"One window alone: {_feed_ms(model, test[0], 1, 32)[0]:.2f} ms")
    for name, each in {method: model, "untrained imu": Imu(), "falls": Falls()}.items():
        ms, size = _feed_ms(each, test[0], 300, 50)
        click.echo(f"{name}, 300 sensors at once: {ms:.2f} ms a feed of 1 s; state {size} bytes")


def _feed_ms(model: Recogniser, recording: Recording, sensors: int, size: int) -> tuple[float, int]:
    states: list[State] = [{}] * sensors
    began_s, rounds = time.process_time(), 40
    for start in range(0, rounds * size, size):
        pieces = (recording.samples[start + 40 * i :][:size] for i in range(sensors))
        results = streams.advance(model, IMU, list(map(Feed, states, pieces)))
        states = [result.state for result in results]
    spent_ms = 1000 * (time.process_time() - began_s)
    return spent_ms / rounds / sensors, len(streams.pack_state(states[0]))


if __name__ == "__main__":
    main()
