"""Getting up, and not coming back."""

from django.utils.translation import gettext_lazy as _

from harweb.alerts.rules.base import (
    HIGH,
    LOG,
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

_EXIT = Risks(low=Setting(LOG), standard=Setting(MEDIUM), high=Setting(HIGH))

SITTING_UP = Rule(
    "sitting_up",
    _("Sitting up"),
    Kind.SAT_UP,
    _("No longer sitting up"),
    Risks(low=Setting(OFF), standard=Setting(OFF), high=Setting(MEDIUM)),
    group=Group.GETTING_UP,
    purpose=_("An early warning, so that you can be there before they stand."),
    sentence=_("%(alarm)s when they have been sitting up in bed for %(delay)s, %(hours)s."),
    sentence_at_once=_("%(alarm)s when they sit up in bed, %(hours)s."),
    on_onset=True,
    latched=False,
    unit_s=1,
    gravity=1,
    scored=True,
)
BED_EXIT = Rule(
    "bed_exit",
    _("Bed exit"),
    Kind.OUT_OF_BED,
    _("Seems back in bed"),
    _EXIT,
    group=Group.GETTING_UP,
    purpose=_("For someone who should not walk without help."),
    sentence=_("%(alarm)s when they have been out of bed for %(delay)s, %(hours)s."),
    sentence_at_once=_("%(alarm)s when they leave the bed, %(hours)s."),
    on_onset=True,
    unit_s=1,
    gravity=2,
    scored=True,
    teaches=True,
)
CHAIR_EXIT = Rule(
    "chair_exit",
    _("Chair exit"),
    Kind.OUT_OF_CHAIR,
    _("Seems settled"),
    _EXIT,
    group=Group.GETTING_UP,
    purpose=_("For someone who should not stand up without help."),
    sentence=_("%(alarm)s when they have been out of their chair for %(delay)s, %(hours)s."),
    sentence_at_once=_("%(alarm)s when they leave their chair, %(hours)s."),
    on_onset=True,
    unit_s=1,
    gravity=2,
    scored=True,
    teaches=True,
)
NOT_BACK = Rule(
    "not_back_in_bed",
    _("Not back in bed"),
    Kind.OUT_OF_BED,
    _("Seems back in bed"),
    Risks(
        low=Setting(MEDIUM, 30 * MINUTES, *NIGHT),
        standard=Setting(MEDIUM, 20 * MINUTES, *NIGHT),
        high=Setting(HIGH, 10 * MINUTES, *NIGHT),
    ),
    group=Group.GETTING_UP,
    purpose=_("They may be lost, unwell, or on the floor where no sensor sees it."),
    sentence=_("%(alarm)s when they got up and are not back in bed after %(delay)s, %(hours)s."),
    on_onset=True,
    least_delay_s=60,
    gravity=3,
)
