"""The figures on falls in docs/falls.md: python benchmarks/falls.py --help.

DATA holds fall-labs, sisfall, hapt, wrist-day, gait and older-people. The built-in rules are what
fall_choice.py chooses from everyone, so each table chooses them again without the people, or the
laboratory, that it scores.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import click
import numpy as np
from fall_choice import Case, chosen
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
from pipeline.activities import FALL, POSSIBLE, UNKNOWN
from pipeline.formats import reader_named
from pipeline.formats.imu_files import read_numbers
from pipeline.placements import Placement
from pipeline.recogniser import Feed, State, quietly
from pipeline.recording import US_PER_S, FloatArray, IntArray, Recording, Samples
from pipeline.signals import IMU
from pipeline.wearable.fall_rules import ARM, TRUNK, Rule
from pipeline.wearable.fall_signs import WINDOWS, impacts_in, stirring_g
from pipeline.wearable.fall_training import STRETCH_US
from pipeline.wearable.falls import RULES, WAITS_US, Falls
from pipeline.wearable.windows import RATE_HZ


class Source(NamedTuple):
    title: str
    folder: str
    placement: Placement
    format: str = "imu-csv"

    @property
    def lab(self) -> str:
        return self.title.split(",")[0]

    @property
    def wrist(self) -> bool:
        return self.placement == Placement.WRIST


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
# Someone who faints may topple in one plane, and land softly, as actors seldom do. So on a trunk a
# lack of these says little.
TRUNK_FLOORS = dict.fromkeys(("tumble", "roll", "rattle", "jolts", "knock"), -0.5)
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


def _impacts(recording: Recording) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return when each impact is judged, its signs, and the least stirring while it may wait."""
    pieces = [
        (own.time_us, stirring_g(own, slice(None)), own.time_us[found.rows], *found[1:])
        for own in WINDOWS.over(recording)
        for found in [impacts_in(own)]
    ]
    time_us, stirs_g, at_us, ago_us, signs = map(np.concatenate, zip(*pieces, strict=True))
    starts, stops = time_us.searchsorted([at_us, at_us - ago_us + WAITS_US + 1])
    rest_g = [stirs_g[start:stop].min() for start, stop in zip(starts, stops, strict=True)]
    return at_us, signs, np.array(rest_g)


@cache
def _cases(data: Path, source: Source, fold: int) -> list[Case]:
    """Each trial is a case, and so is each stretch of a day."""
    found = []
    for recording in in_fold(data, source, fold):
        for change in FITTED_AS:
            at_us, signs, rest_g = _impacts(change(recording))
            parts = at_us // STRETCH_US * (source in DAYS)
            fall = source in TRIALS and fell(recording)
            found += [Case(signs[parts == n], rest_g[parts == n], fall) for n in np.unique(parts)]
    return found


def _shares(data: Path, source: Source, folds: Sequence[int]) -> dict[bool, float]:
    """Each set weighs alike, with its other trials three times as heavy as its falls.

    A stretch of an ordinary day weighs as much as about five of those trials.
    """
    if source in DAYS:
        return {False: 3}
    falls = [fell(trial) for fold in folds for trial in in_fold(data, source, fold)]
    return {True: 150 / falls.count(True), False: 450 / falls.count(False)}


@cache
def rule(data: Path, wrist: bool, without: str | int | None = None) -> Rule:
    """Choose the wrist's rule or the trunk's, from everyone but one laboratory or one fold."""
    folds = [fold for fold in range(FOLDS) if fold != without]
    cases, others = [], 0
    for source in TRIALS + DAYS:
        if source.wrist == wrist and source.lab != without:
            share = _shares(data, source, folds)
            own = (case for fold in folds for case in _cases(data, source, fold))
            cases += [case._replace(share=share[case.fell] / len(FITTED_AS)) for case in own]
            others += 450 * (source in TRIALS)
    return chosen(cases, most_sure_false=others / 200, floors={} if wrist else TRUNK_FLOORS)


def chosen_without(data: Path, source: Source, without: str | int) -> AbstractContextManager[None]:
    """Put in the place of the built-in rule one that never saw a laboratory, or a fold."""
    return patch.dict(RULES, {source.placement: rule(data, source.wrist, without)})


def held_out(data: Path) -> Iterator[tuple[Source, list[Recording]]]:
    for source in TRIALS:
        with chosen_without(data, source, source.lab):
            yield source, _read(data, source)


def cross_validated(
    data: Path, source: Source, change: Change = as_recorded
) -> tuple[list[Recording], list[list[tuple[float, bool]]]]:
    """Return every trial, and what is said in it by a rule that was chosen without its person."""
    trials, said = [], []
    for fold in range(FOLDS):
        own = in_fold(data, source, fold)
        with chosen_without(data, source, fold):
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
    """Choose the built-in rules, and score each laboratory by rules chosen from the others."""
    for name, wrist, built_in in (("TRUNK", False, TRUNK), ("ARM", True, ARM)):
        own = rule(data, wrist)
        click.echo(f"{name} = {own}  # {'as' if own == built_in else 'NOT as'} built in")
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
    """Score everyone by rules that were chosen from other people."""
    model, delays_s = Falls(), defaultdict(list)
    row("Set", "Falls, others", *HEADER, "Sensitivity by person", "False in older people")
    for source in TRIALS:
        trials, said = cross_validated(data, source)
        caught, older = defaultdict(list), []
        for trial, own in zip(trials, said, strict=True):
            if fell(trial):
                caught[trial.group].append(bool(own))
                for at_s, sure in own[:1]:
                    delays_s["Sure" if sure else "Possible"].append(at_s - _impact_s(trial, at_s))
            elif trial.group.startswith(("old", "SE")):
                older.append((bool(own), bool(alarms(model, trial))))
        falls, each = sum(map(fell, trials)), list(map(np.mean, caught.values()))
        held, built_in = np.reshape(older, (-1, 2)).sum(axis=0, dtype=int)
        counts, spread = f"{falls}, {len(trials) - falls}", f"{min(each):.2f} to {max(each):.2f}"
        false = f"{held} of {len(older)}; built in: {built_in}"
        row(source.title, counts, *rates(trials, said), spread, false)
    for level, own_s in delays_s.items():
        late = f"{np.sum(np.array(own_s) > 3)} of {len(own_s)} over 3 s"
        row(level, f"{np.percentile(own_s, [50, 95, 100]).round(1)} s (50, 95, 100%)", late)
    for source in DAYS:
        built_in = [alarms(model, day) for day in _read(data, source)]
        row(source.title, _tally(cross_validated(data, source)[1]), f"built in: {_tally(built_in)}")


def _tally(said: Sequence[list[tuple[float, bool]]]) -> str:
    levels = [sure for own in said for _, sure in own]
    return f"{levels.count(True)} sure, {levels.count(False)} possible"


@on_data
def poorer(data: Path) -> None:
    """Score everyone as `score` does, through poorer sensors."""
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
def unseen(data: Path) -> None:
    """Score the built-in rules on sensors that had no part in the design."""
    second = []
    for trial in _read(data, TRIALS[2]):
        values = trial.samples.values.copy()
        values[:, :3] = read_numbers(Path(trial.name), 9)[:, 6:] / 1024
        second.append(with_values(trial, values))
    row("SisFall's second accelerometer", *scored(Falls(), second))
    tags = [
        replace(with_values(tag, tag.samples.values[:, :6] * np.repeat([1, np.nan], 3)), signal=IMU)
        for tag in _read(data, Source("", "older-people", Placement.CHEST, "older-people"))
    ]
    reader = reader_named("imu-csv", {})
    backs = [
        replace(reader.read(path, labels=False), placement=Placement.WAIST)
        for path in sorted(data.glob("gait/*.csv"))
    ]
    for title, own in (("Older people's RFID tags, chest", tags), ("Mobilise-D, back", backs)):
        model = Falls(Placement(own[0].placement))
        judged = sum(np.sum(streams.predict(model, r).activity != UNKNOWN) for r in own)
        minutes = judged * WINDOWS.hop / RATE_HZ / 60
        row(title, f"{minutes:.0f} minutes judged", _tally([alarms(model, r) for r in own]))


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
