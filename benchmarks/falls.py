"""The figures on falls in docs/falls.md: python benchmarks/falls.py --help.

DATA holds fall-labs, sisfall, hapt and wrist-day. The built-in weights are fitted to everyone, so
each table fits them again without the people, or the laboratory, that it scores.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import click
import numpy as np
from wearables import (
    FOLDER,
    Change,
    at_rate,
    clipped,
    read,
    rotated,
    row,
    seeded,
    with_dropouts,
    with_values,
)

from pipeline import streams
from pipeline.activities import FALL, POSSIBLE
from pipeline.placements import Placement
from pipeline.recogniser import Feed, State, quietly
from pipeline.recording import US_PER_S, Recording, Samples
from pipeline.signals import IMU
from pipeline.wearable import fall_training
from pipeline.wearable.fall_signs import Signs
from pipeline.wearable.falls import ARM, TRUNK, WEIGHTS, Falls


class Source(NamedTuple):
    title: str
    folder: str
    placement: Placement
    format: str = "imu-csv"

    @property
    def lab(self) -> str:
        return self.title.split(",")[0]


TRIALS = (
    Source("FallAllD, waist", "fall-labs/fallalld-waist", Placement.WAIST),
    Source("SmartFallMM, waist", "fall-labs/smartfall-waist", Placement.WAIST),
    Source("SisFall, waist", "sisfall", Placement.WAIST, "sisfall"),
    Source("FallAllD, neck", "fall-labs/fallalld-neck", Placement.NECK),
    Source("FallAllD, wrist", "fall-labs/fallalld-wrist", Placement.WRIST),
    Source("SmartFallMM, wrist", "fall-labs/smartfall-wrist", Placement.WRIST),
    Source("WEDA-FALL, wrist", "fall-labs/weda-wrist", Placement.WRIST),
)
DAYS = (
    Source("HAPT, waist", "hapt", Placement.WAIST, "hapt"),
    Source("An ordinary day, wrist", "wrist-day", Placement.WRIST),
)
FOLDS = 4
HEADER = ("Sensitivity", "Specificity", "Sure: sensitivity", "Sure: specificity")


@cache
def _read(data: Path, source: Source) -> list[Recording]:
    found = read(source.format, data / source.folder)
    return [replace(recording, placement=source.placement) for recording in found]


def in_fold(data: Path, source: Source, fold: int) -> list[Recording]:
    """A fold is every fourth person of a laboratory, by name, wherever they wore a sensor."""
    same_lab = (other for other in TRIALS + DAYS if other.lab == source.lab)
    people = sorted({r.group for other in same_lab for r in _read(data, other)})[fold::FOLDS]
    return [r for r in _read(data, source) if r.group in people]


def fell(recording: Recording) -> bool:
    return bool(recording.given_labels[0] == FALL)


def noisy(recording: Recording) -> Recording:
    values = recording.samples.values
    return with_values(recording, values + seeded(recording).normal(0, 0.012, values.shape))


def evenly(recording: Recording) -> Recording:
    """Undo WEDA-FALL's bursts, so that nothing is learnt from its radio."""
    time_us = recording.samples.time_us
    if len(time_us) > 10_000:
        return recording
    even_us = np.linspace(time_us[0], time_us[-1], len(time_us)).astype(np.int64)
    return replace(recording, samples=Samples(even_us, recording.samples.values))


def slowed(hertz: float) -> Change:
    return lambda recording: at_rate(hertz)(evenly(recording))


def as_recorded(recording: Recording) -> Recording:
    return recording


FITTED_AS = (as_recorded, evenly, slowed(20), clipped(2), noisy)


def alarms(model: Falls, recording: Recording) -> list[tuple[float, bool]]:
    """Return when each fall is said, and whether it is sure."""
    said = streams.predict(model.worn_at[Placement(recording.placement)], recording)
    said = said[said.activity == FALL]
    times_s = (said.time_us - recording.samples.time_us[0]) / US_PER_S
    return list(zip(times_s.tolist(), (said.note != POSSIBLE).tolist(), strict=True))


def rates(trials: Sequence[Recording], said: Sequence[list[tuple[float, bool]]]) -> list[float]:
    falls = np.array(list(map(fell, trials)))
    levels = (np.array([any(sure >= least for _, sure in own) for own in said]) for least in (0, 1))
    return [rate for called in levels for rate in (called[falls].mean(), 1 - called[~falls].mean())]


def scored(model: Falls, trials: Sequence[Recording]) -> list[float]:
    return rates(trials, [alarms(model, trial) for trial in trials])


@cache
def _examples(data: Path, source: Source, fold: int) -> list[fall_training.Example]:
    own = in_fold(data, source, fold)
    return [one for change in FITTED_AS for r in own for one in fall_training.examples(change(r))]


def _shares(data: Path, source: Source, folds: Sequence[int]) -> dict[bool, float]:
    """Each set weighs alike, with its other trials three times as heavy as its falls."""
    if source in DAYS:
        return {False: 0.6}
    falls = [fell(trial) for fold in folds for trial in in_fold(data, source, fold)]
    return {True: 150 / falls.count(True), False: 450 / falls.count(False)}


def fitted(data: Path, like: Signs, without: str | int | None = None) -> Signs:
    """Fit the signs that ``like`` uses, to everyone but one laboratory or one fold."""
    folds = [fold for fold in range(FOLDS) if fold != without]
    found, shares = [], []
    for source in TRIALS + DAYS:
        if WEIGHTS[source.placement] == like and source.lab != without:
            own = [one for fold in folds for one in _examples(data, source, fold)]
            share = _shares(data, source, folds)
            found += own
            shares += [share[one.fell] / len(FITTED_AS) for one in own]
    leeway = np.array([10, *(abs(weight) > 0 for weight in like[1:])], float)
    start = np.sign(like)
    weights = fall_training.refined(start, found, leeway=leeway, shares=np.array(shares))
    return Signs(*weights.round(1).tolist())


def held_out(data: Path) -> Iterator[tuple[Source, list[Recording]]]:
    """Yield each set, while the built-in weights are those fitted without its laboratory."""
    for source in TRIALS:
        weights = fitted(data, WEIGHTS[source.placement], without=source.lab)
        click.echo(f"Without {source.lab}: {weights}", err=True)
        with patch.dict(WEIGHTS, {source.placement: weights}):
            yield source, _read(data, source)


@cache
def _without_fold(data: Path, like: Signs, fold: int) -> Signs:
    return fitted(data, like, without=fold)


def cross_validated(
    data: Path, source: Source, change: Change = as_recorded
) -> tuple[list[Recording], list[list[tuple[float, bool]]]]:
    """Return every trial, and what is said in it by weights that were fitted without its person."""
    trials, said = [], []
    for fold in range(FOLDS):
        own = in_fold(data, source, fold)
        weights = _without_fold(data, WEIGHTS[source.placement], fold)
        with patch.dict(WEIGHTS, {source.placement: weights}):
            said += [alarms(Falls(source.placement), change(trial)) for trial in own]
        trials += own
    return trials, said


@click.group()
def main() -> None:
    """Measure falls from a wearable. Set OMP_NUM_THREADS=1 for comparable times."""


def on_data(command: Callable[[Path], None]) -> click.Command:
    return main.command()(click.argument("data", type=FOLDER)(command))


@on_data
def choose(data: Path) -> None:
    """Fit the built-in weights, and score each laboratory with weights fitted to the others."""
    click.echo(f"TRUNK = {fitted(data, TRUNK)}\nARM = {fitted(data, ARM)}")
    row("Held out", *HEADER)
    for source, trials in held_out(data):
        row(source.title, *scored(Falls(), trials))


@on_data
def learn(data: Path) -> None:
    """Give a held-out laboratory 36 outcomes from half its people, and score the other half."""
    row("New laboratory", "Before", "After", "Errors a hundred trials", "Sure falls lost")
    for source, trials in held_out(data):
        said = {trial.name: alarms(Falls(), trial) for trial in trials}
        people, before, after, lost = sorted({trial.group for trial in trials}), [], [], 0
        for seed in range(10):
            rng = np.random.default_rng(seed // 2)
            half = set(rng.permutation(people)[seed % 2 :: 2])
            # Staff give an outcome for each alert, and record the falls that raised none.
            known = [t for t in trials if t.group in half and (fell(t) or said[t.name])]
            tested = [t for t in trials if t.group not in half]
            if not any(map(fell, known)) or not any(map(fell, tested)):
                continue
            model = Falls.fit([known[i] for i in rng.permutation(len(known))[:36]], {}, quietly)
            now = {t.name: alarms(model, t) for t in tested}
            before += [(t, said[t.name]) for t in tested]
            after += [(t, now[t.name]) for t in tested]
            sure = [t for t in tested if fell(t) and any(level for _, level in said[t.name])]
            lost += sum(not now[t.name] for t in sure)
        both = [rates(*zip(*own, strict=True)) for own in (before, after)]
        wrong = [100 * np.mean([fell(t) != bool(a) for t, a in own]) for own in (before, after)]
        pairs = (f"{own[0]:.3f} / {own[1]:.3f}" for own in both)
        row(source.title, *pairs, f"{wrong[0]:.1f} to {wrong[1]:.1f}", lost)


@on_data
def score(data: Path) -> None:
    """Score everyone by weights fitted to other people, as recorded and through poorer sensors."""
    model, delays_s = Falls(), defaultdict(list)
    row("Set", "Falls, others", *HEADER, "Built-in weights: false in older people")
    for source in TRIALS:
        trials, said = cross_validated(data, source)
        older = [t for t in trials if t.group.startswith(("old", "SE")) and not fell(t)]
        false = f"{sum(bool(alarms(model, t)) for t in older)} of {len(older)}" if older else ""
        falls = sum(map(fell, trials))
        row(source.title, f"{falls}, {len(trials) - falls}", *rates(trials, said), false)
        for trial, own in zip(trials, said, strict=True):
            for at_s, sure in own[:1] if fell(trial) else ():
                delays_s[sure].append(at_s - _impact_s(trial, at_s))
    for sure, own_s in delays_s.items():
        level = "Sure" if sure else "Possible"
        click.echo(
            f"{level}: after {np.percentile(own_s, [50, 95, 100]).round(1)} s (50, 95, 100%)"
        )
    for source in DAYS:
        own = [alarm for recording in _read(data, source) for alarm in alarms(model, recording)]
        click.echo(f"{source.title}: {sum(sure for _, sure in own)} sure of {len(own)} falls")
    changes = {
        "20 Hz": slowed(20),
        "15 Hz": slowed(15),
        "Clipped at 2 g": clipped(2),
        "Axes rotated": rotated,
        "12 mg of noise": noisy,
        "A tenth of the half seconds lost": with_dropouts,
    }
    row("Signal", *(source.title for source in TRIALS))
    for name, change in changes.items():
        found = (rates(*cross_validated(data, source, change)) for source in TRIALS)
        row(name, *(f"{own[0]:.2f} / {own[1]:.3f}" for own in found))


def _impact_s(recording: Recording, until_s: float) -> float:
    """The last reading within a fifth of the largest, which may itself be a jogger's step."""
    time_s = recording.time_s[recording.time_s <= until_s]
    size_g = np.linalg.norm(recording.samples.values[: len(time_s), :3], axis=1)
    return float(time_s[size_g >= 0.8 * size_g.max()][-1])


@on_data
def speed(data: Path) -> None:
    """Time a second of one sensor among 300, and of one long recording."""
    for source in DAYS:
        model, days = Falls(source.placement), _read(data, source)
        hertz = round(US_PER_S / np.median(np.diff(days[0].samples.time_us)))
        starts = [
            (days[n % len(days)], n * 997 % (len(days[n % len(days)].samples) - 60 * hertz))
            for n in range(300)
        ]
        states: list[State] = [{}] * len(starts)
        rounds = [[day.samples[at + n * hertz :][:hertz] for day, at in starts] for n in range(60)]
        began_s = time.process_time()
        for pieces in rounds:
            results = streams.advance(model, IMU, list(map(Feed, states, pieces)))
            states = [result.state for result in results]
        live_s = time.process_time()
        for day in days:
            streams.predict(model, day)
        seconds = sum(len(day.samples) for day in days) / hertz
        each_ms = (live_s - began_s) / 18, 1000 * (time.process_time() - live_s) / seconds
        row(source.title, *each_ms)


if __name__ == "__main__":
    main()
