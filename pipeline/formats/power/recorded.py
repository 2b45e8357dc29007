"""Judge a recording of a meter, as the live listener would have."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from pipeline.formats.power.reader import PhaseReading
from pipeline.power.judge import UNHEARD, Judge, Limits, State, Verdict

SILENT_AFTER_S = 5.0
UNUSED = Verdict(State.UNKNOWN, "unused", "Exactly 0 throughout: this block seems to be unused")


@dataclass
class _Phase:
    judge: Judge = field(default_factory=Judge)
    said: Verdict | None = None
    row_s: float | None = None
    step_s: float = math.inf
    """The shortest time between rows, which tells a slow meter from a silent one."""


def changes(
    readings: Iterable[PhaseReading], limits: Limits, unused: Collection[str] = ()
) -> Iterator[tuple[float, str, Verdict]]:
    """Yield the time, channel and verdict whenever a channel's verdict changes."""
    phases: dict[str, _Phase] = {}
    for time_s, channel, volts, amps in readings:
        phase = phases.get(channel) or phases.setdefault(channel, _Phase())
        heard_s, patience_s = phase.judge.last_s, max(SILENT_AFTER_S, 3 * phase.step_s)
        if heard_s is not None and time_s - heard_s > patience_s:
            phase.judge, phase.said = Judge(), UNHEARD
            yield heard_s + patience_s, channel, UNHEARD
        if phase.row_s is not None and time_s > phase.row_s:
            phase.step_s = min(phase.step_s, time_s - phase.row_s)
        phase.row_s = time_s
        if channel in unused:
            verdict = UNUSED
        elif math.isfinite(volts):
            amps = abs(amps) if math.isfinite(amps) else math.nan
            verdict = phase.judge.step(time_s, abs(volts), amps, limits)
        else:
            verdict = phase.judge.verdict
        if verdict != phase.said:
            phase.said = verdict
            yield time_s, channel, verdict
