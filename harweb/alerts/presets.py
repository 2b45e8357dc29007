"""Care plans to start from, by the risk of falling."""

from datetime import time
from typing import NamedTuple

from harweb.alerts.rules import Priority, Setting

Settings = dict[str, Setting]

_NIGHT = {"start": time(22), "end": time(7)}

_STANDARD: Settings = {
    "sitting_up": Setting(Priority.OFF),
    "bed_exit": Setting(Priority.MEDIUM),
    "chair_exit": Setting(Priority.MEDIUM),
    "not_back_in_bed": Setting(Priority.MEDIUM, 20 * 60, **_NIGHT),
    "fall": Setting(Priority.HIGH),
    "still_down": Setting(Priority.HIGH, 5 * 60),
    "no_movement": Setting(Priority.OFF, 120 * 60),
    "not_repositioned": Setting(Priority.OFF, 4 * 3600),
    "unusual_activity": Setting(Priority.LOW),
    "not_monitored": Setting(Priority.MEDIUM, 15 * 60),
}


class Preset(NamedTuple):
    title: str
    summary: str
    settings: Settings


PRESETS = {
    "low": Preset(
        "Low risk",
        "Walks safely alone. Exits are only logged; you hear if they stay out of bed at night.",
        _STANDARD
        | {
            "bed_exit": Setting(Priority.LOG),
            "chair_exit": Setting(Priority.LOG),
            "not_back_in_bed": Setting(Priority.MEDIUM, 30 * 60, **_NIGHT),
            "not_monitored": Setting(Priority.LOW, 30 * 60),
        },
    ),
    "standard": Preset("Standard", "You hear of every bed and chair exit.", _STANDARD),
    "high": Preset(
        "High risk",
        "Should not get up alone. You hear as soon as they sit up.",
        _STANDARD
        | {
            "sitting_up": Setting(Priority.MEDIUM),
            "bed_exit": Setting(Priority.HIGH),
            "chair_exit": Setting(Priority.HIGH),
            "not_back_in_bed": Setting(Priority.HIGH, 10 * 60, **_NIGHT),
            "still_down": Setting(Priority.HIGH, 2 * 60),
            "not_monitored": Setting(Priority.MEDIUM, 10 * 60),
        },
    ),
}
DEFAULT = PRESETS["standard"].settings
