"""Sort a circuit's readings into device states, by rules that give their reason.

The voltage bands are IEEE 1159's. No public data is labelled with these states, so the rules
claim no accuracy.
"""

import math
from enum import StrEnum
from typing import NamedTuple

import msgspec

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
    reason: str


NORMAL = Verdict(State.WORKING, "", "Normal")
UNHEARD = Verdict(State.UNKNOWN, "meter_silent", "No usable readings")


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
            why = f"{self.surge[1]:.0f} A on a {rated:g} A circuit, and the voltage collapsed"
            return Verdict(State.SHORT_CIRCUIT, "short_circuit", f"Short circuit: {why}")
        if dead_s >= OUTAGE_S:
            return Verdict(State.NO_POWER, "interruption", f"Supply interruption: {_of(share)}")
        if loaded_s >= OVERLOAD_S:
            why = f"Overcurrent: {amps:.1f} A on a {rated:g} A circuit"
            return Verdict(State.FAULTY, "overcurrent", why)
        if low_s >= SUSTAINED_S:
            return Verdict(State.FAULTY, "undervoltage", f"Sustained undervoltage: {_of(share)}")
        if high_s >= SUSTAINED_S:
            return Verdict(State.FAULTY, "overvoltage", f"Sustained overvoltage: {_of(share)}")
        if idle_s >= IDLE_S:
            return Verdict(State.FAULTY, "no_load", "Powered, but drawing nothing")
        return None


def _passing(share: float) -> Verdict:
    if share < INTERRUPTED:
        return Verdict(State.WORKING, "dropout", f"Momentary interruption: {_of(share)}")
    if share < SAGGING:
        return Verdict(State.WORKING, "sag", "Voltage sag: under 90% of nominal")
    if share > SWELLING:
        return Verdict(State.WORKING, "swell", "Voltage swell: over 110% of nominal")
    return NORMAL


def _of(share: float) -> str:
    return f"{share:.0%} of nominal voltage"
