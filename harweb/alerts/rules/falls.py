"""Falling, and staying down. No pause holds these back."""

from django.utils.translation import gettext_lazy as _

from harweb.alerts.rules.base import HIGH, MEDIUM, MINUTES, Group, Risks, Rule, Setting
from pipeline.conditions import Kind

FALL = Rule(
    "fall",
    _("Fall"),
    Kind.DOWN,
    _("Seems up again"),
    Risks.all(Setting(HIGH)),
    group=Group.FALLS,
    purpose=_("So that help comes quickly. No pause holds it back."),
    sentence=_("%(alarm)s when they fall and stay down for %(delay)s, %(hours)s."),
    sentence_at_once=_("%(alarm)s when they fall, %(hours)s."),
    on_onset=True,
    paused_by=(),
    unit_s=1,
    gravity=4,
    emergency=True,
    needs_no_name=True,
    scored=True,
    teaches=True,
)
POSSIBLE_FALL = Rule(
    "possible_fall",
    _("Possible fall"),
    Kind.DOWN,
    _("Seems up again"),
    Risks.all(Setting(MEDIUM)),
    group=Group.FALLS,
    purpose=_(
        "A wearable felt something like a fall, and then rest. Off, softer falls are missed."
    ),
    sentence=_("%(alarm)s when they may have fallen and stay down for %(delay)s, %(hours)s."),
    sentence_at_once=_("%(alarm)s when they may have fallen, %(hours)s."),
    on_onset=True,
    paused_by=(),
    unit_s=1,
    gravity=4,
    emergency=True,
    scored=True,
    teaches=True,
)
FALLS = (FALL.name, POSSIBLE_FALL.name)
STILL_DOWN = Rule(
    "still_down",
    _("Still down after a fall"),
    Kind.DOWN,
    _("Seems up again"),
    Risks.all(Setting(HIGH, 5 * MINUTES))._replace(high=Setting(HIGH, 2 * MINUTES)),
    group=Group.FALLS,
    purpose=_("A second alarm, so that nobody is left on the floor."),
    sentence=_("%(alarm)s when they are still down %(delay)s after a fall, %(hours)s."),
    on_onset=True,
    paused_by=(),
    least_delay_s=60,
    gravity=5,
    emergency=True,
    needs_no_name=True,
)
