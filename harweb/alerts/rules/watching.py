"""Too little movement, a strange one, and no sight of them at all."""

from django.utils.translation import gettext_lazy as _

from harweb.alerts.rules.base import (
    HOURS,
    LOW,
    MEDIUM,
    MINUTES,
    OFF,
    Group,
    Reason,
    Risks,
    Rule,
    Setting,
)
from pipeline.conditions import Kind

# The spell that the sweep finds, beside those that recognition finds.
UNMONITORED = "unmonitored"

NO_MOVEMENT = Rule(
    "no_movement",
    _("No movement"),
    Kind.STILL,
    _("Moving again"),
    Risks.all(Setting(OFF, 2 * HOURS)),
    group=Group.WATCHING,
    purpose=_("Lying very still for long can mean that they are unwell."),
    sentence=_("%(alarm)s when their worn sensor has felt no movement for %(delay)s, %(hours)s."),
    latched=False,
    least_delay_s=300,
    reminds=True,
)
NOT_REPOSITIONED = Rule(
    "not_repositioned",
    _("Not repositioned"),
    Kind.UNTURNED,
    _("Has changed position"),
    Risks.all(Setting(OFF, 4 * HOURS)),
    group=Group.WATCHING,
    purpose=_("For someone who is at risk of pressure sores."),
    sentence=_("%(alarm)s when they have lain in one position for %(delay)s, %(hours)s."),
    latched=False,
    unit_s=HOURS,
    least_delay_s=1800,
    reminds=True,
)
UNUSUAL = Rule(
    "unusual_activity",
    _("Unusual activity"),
    Kind.UNUSUAL,
    _("Usual again"),
    Risks.all(Setting(LOW)),
    group=Group.WATCHING,
    purpose=_("The sensor sees something that it was never taught. It is worth a look."),
    sentence=_("%(alarm)s when their movements have been unusual for %(delay)s, %(hours)s."),
    sentence_at_once=_("%(alarm)s when their movements are unusual, %(hours)s."),
    latched=False,
)
NOT_MONITORED = Rule(
    "not_monitored",
    _("Not monitored"),
    UNMONITORED,
    _("Monitored again"),
    Risks(
        low=Setting(LOW, 30 * MINUTES),
        standard=Setting(MEDIUM, 15 * MINUTES),
        high=Setting(MEDIUM, 10 * MINUTES),
    ),
    group=Group.WATCHING,
    purpose=_("So that silence is never taken to mean that all is well."),
    sentence=_("%(alarm)s when no sensor has seen them for %(delay)s, %(hours)s."),
    latched=False,
    paused_by=(Reason.AWAY, Reason.IN_PERSON),
    least_delay_s=60,
    reminds=True,
)
