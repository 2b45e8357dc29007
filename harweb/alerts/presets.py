"""Care plans to start from, by the risk of falling."""

from typing import NamedTuple

from harweb.alerts.rules import PLAN_RULES
from harweb.alerts.rules.base import Setting

Settings = dict[str, Setting]


class Preset(NamedTuple):
    title: str
    summary: str
    settings: Settings


def _settings(risk: str) -> Settings:
    return {rule.name: getattr(rule.presets, risk) for rule in PLAN_RULES}


PRESETS = {
    "low": Preset(
        "Low risk",
        "Walks safely alone. Exits are only logged; you hear if they stay out of bed at night.",
        _settings("low"),
    ),
    "standard": Preset("Standard", "You hear of every bed and chair exit.", _settings("standard")),
    "high": Preset(
        "High risk", "Should not get up alone. You hear as soon as they sit up.", _settings("high")
    ),
}
DEFAULT = PRESETS["standard"].settings
