"""Shelly's first generation, which publishes a bare value on each topic."""

from pipeline.makes.base import Make
from pipeline.power.plugs import Reading, availability, number, relay

PLUG = Make(
    "shelly1",
    "Shelly plug, first generation",
    {
        "shellies/{}/relay/0": relay,
        "shellies/{}/relay/0/power": lambda text: Reading(watts=number(float(text))),
        "shellies/{}/online": availability,
    },
)
