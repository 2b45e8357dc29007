"""What buttons, doors and motion sensors can raise."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from harweb.alerts.rules.base import (
    HIGH,
    HOURS,
    MEDIUM,
    MINUTES,
    NIGHT,
    OFF,
    Group,
    Risks,
    Rule,
    Setting,
)
from pipeline.conditions import Kind

CALL = Rule(
    "call",
    pgettext_lazy("a resident's call for help", "Call"),
    Kind.CALLED,
    presets=Risks.all(Setting(HIGH)),
    group=Group.ROOM,
    purpose=_("They are asking for help. No pause holds it back."),
    sentence_at_once=_("%(alarm)s when they press their call button, %(hours)s."),
    on_onset=True,
    instant=True,
    paused_by=(),
    emergency=True,
    needs_no_name=True,
    needs_room_sensors=True,
)
LONG_IN_BATHROOM = Rule(
    "long_in_bathroom",
    _("Long in the bathroom"),
    Kind.IN_BATHROOM,
    _("Seems out of the bathroom"),
    Risks(
        low=Setting(MEDIUM, 45 * MINUTES),
        standard=Setting(MEDIUM, 30 * MINUTES),
        high=Setting(HIGH, 20 * MINUTES),
    ),
    group=Group.ROOM,
    purpose=_("They may have fallen there, or be unable to get up."),
    sentence=_("%(alarm)s when they have been in the bathroom for %(delay)s, %(hours)s."),
    latched=False,
    least_delay_s=5 * MINUTES,
    gravity=3,
    reminds=True,
    needs_room_sensors=True,
)
LEFT_ROOM = Rule(
    "left_room",
    _("Left the room"),
    Kind.OUT_OF_ROOM,
    _("Seems back in the room"),
    Risks(
        low=Setting(OFF, 0, *NIGHT),
        standard=Setting(MEDIUM, 5 * MINUTES, *NIGHT),
        high=Setting(HIGH, 0, *NIGHT),
    ),
    group=Group.ROOM,
    purpose=_("For someone who may not find their way back."),
    sentence=_("%(alarm)s when they have been out of their room for %(delay)s, %(hours)s."),
    sentence_at_once=_("%(alarm)s when they leave their room, %(hours)s."),
    on_onset=True,
    latched=False,
    gravity=3,
    needs_room_sensors=True,
)
EXIT_DOOR = Rule(
    "exit_door",
    _("Exit door opened"),
    Kind.EXIT_OPENED,
    presets=Risks.all(Setting(MEDIUM, 0, *NIGHT))._replace(high=Setting(HIGH, 0, *NIGHT)),
    group=Group.ROOM,
    purpose=_("For someone who is not safe outside alone."),
    sentence_at_once=_("%(alarm)s when their door to the outside opens, %(hours)s."),
    on_onset=True,
    instant=True,
    same_for_s=5 * MINUTES,
    needs_no_name=True,
    needs_room_sensors=True,
)
NO_SIGN_OF_LIFE = Rule(
    "no_sign_of_life",
    _("No sign of life"),
    Kind.NO_LIFE,
    _("Moving again"),
    Risks.all(Setting(MEDIUM, 12 * HOURS)),
    group=Group.WATCHING,
    purpose=_("A last safety net, for someone who is seldom visited."),
    sentence=_("%(alarm)s when no room sensor has noticed them for %(delay)s, %(hours)s."),
    latched=False,
    unit_s=HOURS,
    least_delay_s=HOURS,
    reminds=True,
    needs_room_sensors=True,
)
