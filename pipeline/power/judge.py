"""Sort a circuit's readings into device states, by rules that give their reason.

The voltage bands are IEEE 1159's. No public data is labelled with these states, so the rules
claim no accuracy.
"""

import math
from enum import StrEnum
from typing import NamedTuple

import msgspec

from pipeline.phrases import Phrase, say

INTERRUPTED, SAGGING, SWELLING = 0.1, 0.9, 1.1
# A sustained fault ends only well inside the band.
MARGIN = 0.02
OUTAGE_S, SUSTAINED_S, OVERLOAD_S, IDLE_S, RECOVERY_S = 0.1, 60.0, 5.0, 30.0, 0.75
# In ordinary sags current rises about threefold, so a short circuit must show more than that.
SURGE, SHORT, SHORT_JUMP, SHORT_BELOW, SHORT_S = 3.0, 4.0, 3.5, 0.8, 0.015
TRIPS_WITHIN_S = 1.0
USUAL_OVER_S = 10.0


class State(StrEnum):
    """The worst comes first."""

    SHORT_CIRCUIT = "short_circuit"
    NO_POWER = "no_power"
    FAULTY = "faulty"
    UNKNOWN = "unknown"
    WORKING = "working"


RANK = {state: rank for rank, state in enumerate(State)}


class Limits(NamedTuple):
    nominal_volts: float
    rated_amps: float | None = None
    least_watts: float = 0.5


class Verdict(NamedTuple):
    state: State
    kind: str
    """The rule that spoke. For a working circuit, a passing event such as a sag, or nothing."""
    reason: Phrase


NORMAL = Verdict(State.WORKING, "", say("normal"))
UNHEARD = Verdict(State.UNKNOWN, "meter_silent", say("no_usable_readings"))


def worst(verdicts: list[Verdict]) -> Verdict:
    return min(verdicts, key=lambda verdict: (RANK[verdict.state], not verdict.kind))


class Judge(msgspec.Struct):
    """Follows one phase."""

    verdict: Verdict = UNHEARD
    last_s: float | None = None
    usual_amps: float | None = None
    surge: tuple[float, float] | None = None
    """When the current last surged, and its peak."""
    since_s: dict[str, float] = {}
    """When each condition that holds now began."""

    def step(self, time_s: float, volts: float, amps: float, limits: Limits) -> Verdict:
        """Judge one reading. ``amps`` is NaN where it is not measured."""
        share = volts / limits.nominal_volts
        before_s, self.last_s = self.last_s, time_s
        # A reading stands for the time since the one before, so a slow meter need say it only once.
        from_s = time_s - SUSTAINED_S if before_s is None else before_s
        fault = self._fault(time_s, from_s, share, amps, limits)
        if share >= SAGGING and amps == amps:
            usual = amps if self.usual_amps is None else self.usual_amps
            self.usual_amps = usual + (amps - usual) * min((time_s - from_s) / USUAL_OVER_S, 1)
        well = not fault and share >= INTERRUPTED
        recovered = self._lasted("well", well, time_s, from_s) >= RECOVERY_S
        if fault:
            # A breaker that has tripped on a short circuit is still that short circuit.
            tripped = self.verdict.state == State.SHORT_CIRCUIT and fault.state == State.NO_POWER
            if fault.kind != self.verdict.kind and not tripped:
                self.verdict = fault
        elif recovered or self.verdict.state in (State.WORKING, State.UNKNOWN):
            passing = _passing(share)
            if passing.kind != self.verdict.kind:
                self.verdict = passing
        return self.verdict

    def _lasted(self, name: str, holds: bool, time_s: float, from_s: float) -> float:
        if holds:
            return time_s - self.since_s.setdefault(name, from_s)
        self.since_s.pop(name, None)
        return -math.inf

    def _fault(
        self, time_s: float, from_s: float, share: float, amps: float, limits: Limits
    ) -> Verdict | None:
        rated, usual, kind = limits.rated_amps or math.inf, self.usual_amps or 0, self.verdict.kind
        if self.surge and from_s - self.surge[0] > TRIPS_WITHIN_S:
            self.surge = None
        if amps >= max(SURGE * rated, SHORT_JUMP * usual):
            self.surge = (time_s, max(amps, self.surge[1] if self.surge else 0))
        shorted = share < SHORT_BELOW and amps >= max(SHORT * rated, SHORT_JUMP * usual)
        low = INTERRUPTED <= share < SAGGING + MARGIN * (kind == "undervoltage")
        high = share > SWELLING - MARGIN * (kind == "overvoltage")
        loaded = amps > rated * (0.95 if kind == "overcurrent" else 1.1)
        least = limits.least_watts * (2 if kind == "no_load" else 1)
        idle = share >= SAGGING and amps * limits.nominal_volts < least
        short_s = self._lasted("short", shorted, time_s, from_s)
        dead_s = self._lasted("dead", share < INTERRUPTED, time_s, from_s)
        loaded_s = self._lasted("loaded", loaded, time_s, time_s)
        low_s = self._lasted("low", low, time_s, time_s)
        high_s = self._lasted("high", high, time_s, time_s)
        idle_s = self._lasted("idle", idle, time_s, time_s)

        if self.surge and (short_s >= SHORT_S or dead_s >= OUTAGE_S):
            return _verdict(State.SHORT_CIRCUIT, "short_circuit", amps=self.surge[1], rated=rated)
        if dead_s >= OUTAGE_S:
            return _verdict(State.NO_POWER, "interruption", percent=100 * share)
        if loaded_s >= OVERLOAD_S:
            return _verdict(State.FAULTY, "overcurrent", amps=amps, rated=rated)
        if low_s >= SUSTAINED_S:
            return _verdict(State.FAULTY, "undervoltage", percent=100 * share)
        if high_s >= SUSTAINED_S:
            return _verdict(State.FAULTY, "overvoltage", percent=100 * share)
        if idle_s >= IDLE_S:
            return _verdict(State.FAULTY, "no_load")
        return None


def _passing(share: float) -> Verdict:
    if share < INTERRUPTED:
        return _verdict(State.WORKING, "dropout", percent=100 * share)
    if share < SAGGING:
        return _verdict(State.WORKING, "sag", percent=100 * SAGGING)
    if share > SWELLING:
        return _verdict(State.WORKING, "swell", percent=100 * SWELLING)
    return NORMAL


def _verdict(state: State, kind: str, **values: float) -> Verdict:
    figures = {name: round(float(value), 2) for name, value in values.items()}
    return Verdict(state, kind, say(kind, **figures))
