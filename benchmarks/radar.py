"""The figures in docs/radar.md: python benchmarks/radar.py --help."""

import resource
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from pipeline import bundles, streams
from pipeline.activities import is_fall
from pipeline.evaluation import run, splits
from pipeline.evaluation.scores import score_trials
from pipeline.formats import reader_named
from pipeline.radar.mmwave import front_end
from pipeline.radar.mmwave.antennas import Antennas
from pipeline.recording import FloatArray, Recording, Samples
from pipeline.simulation.echoes import FmcwRadar
from pipeline.simulation.radar import pair_clips, uwb_clips

PAPER_ROWS, PAPER_FEATURES = 17_063, 2_040
takes_data = click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))


@click.group()
def main() -> None:
    """DATA is a folder that holds the unpacked data sets."""


def read(name: str, path: Path, **options: str) -> list[Recording]:
    reader = reader_named(name, options)
    return [reader.read(file, labels=True) for file in reader.find([path])]


def report(
    title: str, method: str, clips: Sequence[Recording], split: splits.Split, **options: str
) -> None:
    started = time.process_time()
    scores = score_trials(run.held_out(method, clips, split, options)[run.EVERYWHERE])
    last, falls = scores.by_last_decision, scores.falls_by_recording
    assert last is not None
    about_falls = f"; falls {falls.sensitivity:.3f} / {falls.specificity:.3f}" if falls else ""
    spent = f"{time.process_time() - started:.0f} s of CPU"
    click.echo(f"{title}: {last.accuracy:.3f} of {last.clips} clips{about_falls} ({spent})")


@main.command()
@takes_data
def shuffled(data: Path) -> None:
    """Deal the clips' labels out at random. Anything above chance, 0.2, would be a leak."""
    for method, signal in (("cpe-ipca", "uwb"), ("ppsa", "uwb"), ("mmwave-fusion", "fmcw")):
        clips = read(f"{signal}-npy", data / f"{signal}-exercises")
        order = np.random.default_rng(0).permutation(len(clips))
        clips = [
            replace(clip, labels=clips[other].labels, group=str(index % 2))
            for index, (clip, other) in enumerate(zip(clips, order, strict=True))
        ]
        report(method, method, clips, splits.by_group(clips))


@main.command()
@takes_data
def quiet(data: Path) -> None:
    """Count the falls that a model trained on point-cloud-falls calls on other radars."""
    clips = read("points-csv", data / "point-cloud-falls")
    model = bundles.train("point-cloud", clips, {}).models[""]
    parts, start_us = [], 0
    for own in (exercises := read("radhar", data / "radhar")):
        time_us = own.samples.time_us - own.samples.time_us[0] + start_us
        parts.append(Samples(time_us, own.samples.values))
        start_us = time_us[-1] + 33_000
    played = [replace(exercises[0], samples=Samples.join(parts), name="radhar, end to end")]
    folder = data / "radar-captures/ti_tlv_falls"
    for demo in ("people_tracking", "out_of_box"):
        config = str(folder / "config" / demo / "config.cfg")
        played += read("ti-uart", folder / "dataset" / demo, config=config)
    for recording in played:
        down = np.array([is_fall(said) for said in streams.predict(model, recording).activity])
        count = (np.diff(down.astype(int), prepend=0) > 0).sum()
        click.echo(f"{Path(recording.name).name}: {count} in {recording.time_s[-1] / 60:.1f} min")


@main.command()
@click.option("--seed", default=0, help="Features were chosen on seed 1.")
@click.argument("methods", nargs=-1)
def simulated(seed: int, methods: Sequence[str]) -> None:
    """The papers' classes, simulated, with a quarter of the people held out."""
    for method in methods or ("uwb", "cpe-ipca", "ppsa", "mmwave", "mmwave-fusion"):
        clips = list(pair_clips(24, 2, seed) if "mmwave" in method else uwb_clips(24, 8, seed))
        held = splits.named_groups(clips, [f"S{number}" for number in range(18, 24)])
        report(f"{method}, simulated", method, clips, held)


@main.command()
@click.option("--times", default=1, help="Multiply the paper's rows, and feed them in batches.")
def scale(times: int) -> None:
    """Time and peak memory of CPE-IPCA on random correlated features."""
    from pipeline.radar.uwb.reducers import BATCH_ROWS, CpeIpca

    mixing = np.random.default_rng(0).standard_normal((30, PAPER_FEATURES), np.float32)
    making_s = 0.0

    def batches() -> Iterator[FloatArray]:
        nonlocal making_s
        rng = np.random.default_rng(1)
        for start in range(0, PAPER_ROWS * times, BATCH_ROWS):
            began, rows = time.process_time(), min(BATCH_ROWS, PAPER_ROWS * times - start)
            batch = rng.standard_normal((rows, 30), np.float32) @ mixing
            batch += 10 * rng.random(batch.shape, np.float32)
            making_s += time.process_time() - began
            yield batch

    started = time.process_time()
    if times == 1:
        CpeIpca().fit(np.vstack(list(batches())))
    else:
        CpeIpca().fit_batches(batches)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    spent_s = time.process_time() - started - making_s
    click.echo(f"{PAPER_ROWS * times:,} rows: {spent_s:.1f} s of CPU, {peak_mb:.0f} MB at the peak")


def plain_detections(frame: np.ndarray) -> list[tuple[int, int, int]]:
    """The same front end in plain NumPy: each target's speed, range and angle bin."""
    _, chirps, samples = frame.shape
    profiles = np.fft.fft(frame * np.hanning(samples + 2)[1:-1])
    profiles = profiles - profiles.mean(axis=1, keepdims=True)
    cube = np.fft.fftshift(np.fft.fft(profiles * np.hanning(chirps + 2)[1:-1, None], axis=1), 1)
    cells = (np.abs(cube) ** 2).sum(axis=0)
    padded = np.pad(np.pad(cells, ((8, 8), (0, 0)), "wrap"), ((0, 0), (8, 8)), "symmetric")
    around = np.lib.stride_tricks.sliding_window_view(padded, (17, 17))
    ring = (around.sum(axis=(2, 3)) - around[:, :, 6:11, 6:11].sum(axis=(2, 3))) / (17**2 - 5**2)
    peaks = cells >= around[:, :, 7:10, 7:10].max(axis=(2, 3))
    return [
        (speed, reach, int(np.abs(np.fft.fft(cube[:, speed, reach], 64)).argmax()))
        for speed, reach in np.argwhere(peaks & (cells > ring * 10**1.2)).tolist()
    ]


@main.command()
def speed() -> None:
    """Frames a second on one core, from raw samples to points."""
    radar, rng = FmcwRadar(4, 128, 256, range_bin_m=0.04), np.random.default_rng(0)
    places, velocities = rng.uniform(1, 4, (100, 10, 3)), rng.uniform(-1, 1, (100, 10, 3))
    frames = radar.frames(places, velocities, np.ones(10), rng)
    antennas = Antennas.usual(4)
    for name, detect in (
        ("harweb", lambda frame: front_end.point_cloud(frame, radar.scales, antennas)),
        ("Plain NumPy", plain_detections),
    ):
        started = time.process_time()
        points = sum(len(detect(frame)) for frame in frames)
        rate = len(frames) / (time.process_time() - started)
        click.echo(f"{name}: {rate:.0f} frames a second of CPU, {points} points")


if __name__ == "__main__":
    main()
