"""Getting up, and not coming back."""

from harweb.alerts.rules.base import HIGH, LOG, MEDIUM, MINUTES, NIGHT, OFF, Risks, Rule, Setting
from pipeline.conditions import Kind

_EXIT = Risks(low=Setting(LOG), standard=Setting(MEDIUM), high=Setting(HIGH))

SITTING_UP = Rule(
    "sitting_up",
    "Sitting up",
    Kind.SAT_UP,
    "No longer sitting up",
    Risks(low=Setting(OFF), standard=Setting(OFF), high=Setting(MEDIUM)),
    on_onset=True,
    latched=False,
    unit_s=1,
    gravity=1,
    scored=True,
)
BED_EXIT = Rule(
    "bed_exit",
    "Bed exit",
    Kind.OUT_OF_BED,
    "Seems back in bed",
    _EXIT,
    on_onset=True,
    unit_s=1,
    gravity=2,
    scored=True,
    teaches=True,
)
CHAIR_EXIT = Rule(
    "chair_exit",
    "Chair exit",
    Kind.OUT_OF_CHAIR,
    "Seems settled",
    _EXIT,
    on_onset=True,
    unit_s=1,
    gravity=2,
    scored=True,
    teaches=True,
)
NOT_BACK = Rule(
    "not_back_in_bed",
    "Not back in bed",
    Kind.OUT_OF_BED,
    "Seems back in bed",
    Risks(
        low=Setting(MEDIUM, 30 * MINUTES, *NIGHT),
        standard=Setting(MEDIUM, 20 * MINUTES, *NIGHT),
        high=Setting(HIGH, 10 * MINUTES, *NIGHT),
    ),
    on_onset=True,
    least_delay_s=60,
    gravity=3,
)
