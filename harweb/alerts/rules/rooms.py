"""What buttons, doors and motion sensors can raise."""

from harweb.alerts.rules.base import HIGH, HOURS, MEDIUM, MINUTES, NIGHT, OFF, Risks, Rule, Setting
from pipeline.conditions import Kind

CALL = Rule(
    "call",
    "Call",
    Kind.CALLED,
    presets=Risks.all(Setting(HIGH)),
    on_onset=True,
    instant=True,
    paused_by=(),
    emergency=True,
    needs_no_name=True,
    needs_room_sensors=True,
)
LONG_IN_BATHROOM = Rule(
    "long_in_bathroom",
    "Long in the bathroom",
    Kind.IN_BATHROOM,
    "Seems out of the bathroom",
    Risks(
        low=Setting(MEDIUM, 45 * MINUTES),
        standard=Setting(MEDIUM, 30 * MINUTES),
        high=Setting(HIGH, 20 * MINUTES),
    ),
    latched=False,
    least_delay_s=5 * MINUTES,
    gravity=3,
    reminds=True,
    needs_room_sensors=True,
)
LEFT_ROOM = Rule(
    "left_room",
    "Left the room",
    Kind.OUT_OF_ROOM,
    "Seems back in the room",
    Risks(
        low=Setting(OFF, 0, *NIGHT),
        standard=Setting(MEDIUM, 5 * MINUTES, *NIGHT),
        high=Setting(HIGH, 0, *NIGHT),
    ),
    on_onset=True,
    latched=False,
    gravity=3,
    needs_room_sensors=True,
)
EXIT_DOOR = Rule(
    "exit_door",
    "Exit door opened",
    Kind.EXIT_OPENED,
    presets=Risks.all(Setting(MEDIUM, 0, *NIGHT))._replace(high=Setting(HIGH, 0, *NIGHT)),
    on_onset=True,
    instant=True,
    same_for_s=5 * MINUTES,
    needs_no_name=True,
    needs_room_sensors=True,
)
NO_SIGN_OF_LIFE = Rule(
    "no_sign_of_life",
    "No sign of life",
    Kind.NO_LIFE,
    "Moving again",
    Risks.all(Setting(MEDIUM, 12 * HOURS)),
    latched=False,
    unit_s=HOURS,
    least_delay_s=HOURS,
    reminds=True,
    needs_room_sensors=True,
)
