"""Falling, and staying down. No pause holds these back."""

from harweb.alerts.rules.base import HIGH, MINUTES, Risks, Rule, Setting
from pipeline.conditions import Kind

FALL = Rule(
    "fall",
    "Fall",
    Kind.DOWN,
    "Seems up again",
    Risks.all(Setting(HIGH)),
    on_onset=True,
    paused_by=(),
    unit_s=1,
    gravity=4,
    emergency=True,
    needs_no_name=True,
    scored=True,
    teaches=True,
)
STILL_DOWN = Rule(
    "still_down",
    "Still down after a fall",
    Kind.DOWN,
    "Seems up again",
    Risks.all(Setting(HIGH, 5 * MINUTES))._replace(high=Setting(HIGH, 2 * MINUTES)),
    on_onset=True,
    paused_by=(),
    least_delay_s=60,
    gravity=5,
    emergency=True,
    needs_no_name=True,
)
