"""Which of a meter's channels are phases, and which current belongs to which voltage."""

import re
from collections.abc import Sequence

from pipeline.power.c37118 import Channel

# VA, VALPM, L1, UL2, "VB P", "PHS 3", "Phase A voltage".
_PHASE = re.compile(
    r"^[VUI][ _-]?([ABC])(?![A-Z]{4})|^(?:[VUI][ _-]?L|[LC])([123])\b"
    r"|\bPH(?:ASE)?[ _-]?([ABC123])\b|^[VUI]([123])$"
)
_NEUTRAL = re.compile(r"^[VUIL][ _-]?[N0]\b|NEUTRAL|ZERO|NEG")


def _phase(name: str) -> int | None:
    found = _PHASE.search(name.upper())
    return "ABC123".index(found[found.lastindex or 0]) % 3 if found else None


def phases(channels: Sequence[Channel]) -> list[tuple[int, int | None]]:
    """Return the place of each phase's voltage, and of its current if there is one.

    Neutral and sequence components are left out: they read about 0 V on a healthy circuit.
    """
    live = [(n, c) for n, c in enumerate(channels) if not _NEUTRAL.search(c.name.upper())]
    volts = [(n, _phase(c.name)) for n, c in live if not c.is_current]
    amps = [(n, _phase(c.name)) for n, c in live if c.is_current]
    named = [(n, phase) for n, phase in volts if phase is not None]
    # V1 and V2 without a V3 are the positive and negative sequences.
    names = {channels[n].name.upper() for n, _ in named}
    if "V3" not in names and "V1" in names:
        named = [(n, p) for n, p in named if channels[n].name.upper() not in ("V1", "V2")]
        volts = [(n, p) for n, p in volts if channels[n].name.upper() != "V2"]
        amps = [
            (n, p) for n, p in amps if not named or channels[n].name.upper() not in ("I1", "I2")
        ]
    if not named or all(phase is None for _, phase in amps):
        chosen = named or volts
        return [(n, amps[k][0] if k < len(amps) else None) for k, (n, _) in enumerate(chosen)]
    return [(n, next((m for m, its in amps if its == phase), None)) for n, phase in named]
