"""Live workers share the gateways out, so that each keeps its sensors' states and models.

A share is only a preference. Locks keep two workers off one sensor, and what waits is anyone's.
"""

import secrets
from time import monotonic

NAME = secrets.token_hex(8)
# A gateway is in the part that is left when its id is divided by this.
PARTS = 60
GONE_AFTER_S = 3

_heard_s: dict[str, float] = {}


def note_worker(name: str) -> None:
    _heard_s[name] = now_s = monotonic()
    for gone in [name for name, at_s in _heard_s.items() if at_s < now_s - GONE_AFTER_S]:
        del _heard_s[gone]


def own_parts() -> range:
    since_s = monotonic() - GONE_AFTER_S
    workers = sorted({NAME, *(name for name, at_s in _heard_s.copy().items() if at_s > since_s)})
    return range(workers.index(NAME), PARTS, len(workers))
