"""The figures in docs/wearables.md: python benchmarks/wearables.py --help."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from pipeline import bundles, streams
from pipeline.activities import LYING, SITTING, STANDING, UNKNOWN, WALKING
from pipeline.evaluation.windows import window_score
from pipeline.formats import reader_named
from pipeline.recogniser import Feed, Recogniser, State, quietly
from pipeline.recording import Recording, Samples
from pipeline.signals import IMU
from pipeline.trials import Trial
from pipeline.wearable.falls import Falls
from pipeline.wearable.hmm import gaussian, variational
from pipeline.wearable.hmm.discovery import SdHmm, chains_of, first_guess
from pipeline.wearable.hmm.shares import Scale
from pipeline.wearable.imu import Imu

TEST_USERS = {f"user{number:02}" for number in (2, 4, 9, 10, 12, 13, 18, 20, 24)}
FOUR = (LYING, SITTING, STANDING, WALKING)
ABLATIONS = {
    "Whole": {},
    "No MIBA": {"miba": "false"},
    "No E-C-D": {"ecd": "false"},
    "No scattering, so no selection": {"scattering": "false"},
    "All features": {"selection": "all"},
    "Random mask of equal size": {"selection": "random"},
    "No scatter matrix": {"scatter_matrix": "false"},
    "Plain filters": {"filters": "plain"},
    "One global loss": {"loss": "global"},
    "Plain CNN on the raw signal": {
        **dict.fromkeys(("miba", "ecd", "scattering", "scatter_matrix"), "false"),
        "filters": "plain",
        "loss": "global",
    },
}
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


def with_spikes(recording: Recording) -> Recording:
    """Corrupt one gyroscope reading in 200."""
    values = recording.samples.values.copy()
    values[:, 3:][seeded(recording).random((len(values), 3)) < 0.005] = 99
    return with_values(recording, values)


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


@main.command()
@click.argument("hapt", type=FOLDER)
@click.option("--seed", default="0")
def ablation(hapt: Path, seed: str) -> None:
    """wgf-ln with each stage left out in turn."""
    train, test = split(hapt)
    damaged = [with_spikes(with_dropouts(recording)) for recording in test]
    row("Variant", "Accuracy, 6", "Macro F1, 12", "Accuracy, damaged", "KB", "CPU s")
    for name, options in ABLATIONS.items():
        began_s = time.process_time()
        bundle = bundles.train("wgf-ln", train, {**options, "seed": seed})
        spent_s, model = round(time.process_time() - began_s), bundle.models[""]
        size = len(bundles.pack(bundle)) // 1000
        row(name, *scores(model, test)[:2], scores(model, damaged)[0], size, spent_s)
        if not options:
            slow = list(map(at_rate(20), test))
            row("At 20 Hz, with integration", *scores(model, slow)[:2])
            row("At 20 Hz, without", *scores(model, list(map(_taken_for_50_hz, slow)))[:2])


def _taken_for_50_hz(recording: Recording) -> Recording:
    samples = recording.samples
    return replace(recording, samples=Samples(np.arange(len(samples)) * 20_000, samples.values))


@main.command()
@click.argument("hapt", type=FOLDER)
def hmm(hapt: Path) -> None:
    """sd-hmm and its rivals, fitted without labels, on lying, sitting, standing and walking."""
    train, test = split(hapt)
    four = [only(r, np.isin(r.labels, FOUR)) for r in train]
    test = [replace(r, labels=np.where(np.isin(r.labels, FOUR), r.labels, "")) for r in test]
    days = chains_of(four, quietly)
    rows = Scale.of(days.measures).shares(days.measures)
    start = first_guess(rows, 4, 2, 0)
    row("Emissions", "Fitted to the four activities", "To whole recordings", "An iteration")
    for emissions in ("scaled-dirichlet", "dirichlet", "gaussian"):
        cells = []
        for recordings in (four, train):
            unlabelled = [replace(recording, labels=None) for recording in recordings]
            models = (
                SdHmm.fit(unlabelled, {"emissions": emissions, "seed": str(seed)}, quietly)
                for seed in range(5)
            )
            found = [scores(_matched(model, four), test)[0] for model in models]
            cells.append(f"{np.mean(found):.3f} ({min(found):.3f}-{max(found):.3f})")
        spent_s = []
        for iterations in (1, 1, 21):
            began_s = time.process_time()
            if emissions == "gaussian":
                gaussian.fit(rows, days.lengths, start, iterations=iterations, tolerance=-np.inf)
            else:
                scaled = emissions == "scaled-dirichlet"
                variational.fit(
                    rows, days.lengths, start, scaled=scaled, iterations=iterations, tolerance=0
                )
            spent_s.append(time.process_time() - began_s)
        row(emissions, *cells, f"{1000 * (spent_s[2] - spent_s[1]) / 20:.0f} ms")


def _matched(model: SdHmm, recordings: Sequence[Recording]) -> SdHmm:
    """Name the states one to one, by the labels of the people whom it was fitted to."""
    truth, said = np.concatenate([Trial.run(model, r).scored()[:2] for r in recordings], axis=1)
    shared = [
        [np.sum((said == state) & (truth == name)) for name in FOUR] for state in model.states
    ]
    _, labels = linear_sum_assignment(shared, maximize=True)
    return model.named({state: FOUR[i] for state, i in zip(model.states, labels, strict=True)})


if __name__ == "__main__":
    main()
