"""A simulated person with a simulated sensor, acting out a script."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from pipeline.recording import (
    NO_SAMPLES,
    US_PER_S,
    FloatArray,
    IntArray,
    Recording,
    Samples,
    StrArray,
)
from pipeline.signals import FMCW, IMU, RFID, SIGNALS, UWB, Signal
from pipeline.simulation.radar import RadarRoom
from pipeline.simulation.rfid import rfid_samples
from pipeline.simulation.routines import Step
from pipeline.simulation.wearable import wearable_samples


class Instrument(NamedTuple):
    read: Callable[[IntArray, StrArray, FloatArray, np.random.Generator], Samples]
    rate_hz: int
    answers: float = 1
    """The share of ticks at which it gives a sample."""


def _radar(signal: Signal) -> Instrument:
    room = RadarRoom(signal, seed=0)
    return Instrument(
        lambda time_us, doing, since_s, _: room.samples(time_us, doing, since_s), room.rate_hz
    )


INSTRUMENTS = {
    UWB.name: _radar(UWB),
    FMCW.name: _radar(FMCW),
    RFID.name: Instrument(rfid_samples, 10, answers=0.4),
    IMU.name: Instrument(wearable_samples, 50),
}


class Actor:
    def __init__(self, signal: str, script: Iterable[Step], start_us: int, seed: int) -> None:
        self.instrument, self.rng = INSTRUMENTS[signal], np.random.default_rng(seed)
        self.now_us = start_us
        self.follow(script)

    def follow(self, script: Iterable[Step]) -> None:
        """Drop whatever was planned, and start on ``script`` now."""
        self._script = iter(script)
        self.activity, self._began_us, self._ends_us = "", self.now_us, self.now_us
        self._next_step()

    def _next_step(self) -> None:
        activity, length_s = next(self._script, (self.activity, 1e9))
        if activity != self.activity:
            self.activity, self._began_us = activity, self._ends_us
        self._ends_us += round(length_s * US_PER_S)

    def act(self, until_us: int) -> tuple[Samples, StrArray]:
        """Return the samples up to ``until_us``, and the true activity at each."""
        tick_us = US_PER_S // self.instrument.rate_hz
        time_us = np.arange(self.now_us // tick_us + 1, until_us // tick_us + 1) * tick_us
        time_us = time_us[self.rng.random(len(time_us)) < self.instrument.answers]
        steps = [(self.activity, self._began_us)]
        while self._ends_us <= until_us:
            self._next_step()
            steps.append((self.activity, self._began_us))
        self.now_us = until_us
        activities, began_us = map(np.array, zip(*steps, strict=True))
        which = np.searchsorted(began_us, time_us, "right") - 1
        since_s = (time_us - began_us[which]) / US_PER_S
        truth = activities[which]
        if not len(time_us):
            return NO_SAMPLES, truth
        return self.instrument.read(time_us, truth, since_s, self.rng), truth


def record(signal: str, *scripts: Iterable[Step], seed: int = 0) -> Recording:
    """Return a labelled recording of finite ``scripts``, one after the other."""
    steps = list(chain(*scripts))
    length_us = round(sum(length_s for _, length_s in steps) * US_PER_S)
    samples, labels = Actor(signal, steps, 0, seed).act(length_us)
    return Recording(SIGNALS[signal], samples, f"simulated {seed}", labels, group=str(seed))
