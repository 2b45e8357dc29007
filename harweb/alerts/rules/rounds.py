"""What staff do in person, at intervals. `harweb.care` times these from what they record."""

from django.utils.translation import gettext_lazy as _

from harweb.alerts.rules.base import HOURS, MINUTES, NIGHT, OFF, Group, Reason, Risks, Rule, Setting

CHECK = Rule(
    "check_overdue",
    _("Check overdue"),
    over=_("No longer due"),
    presets=Risks.all(Setting(OFF, 2 * HOURS, *NIGHT)),
    group=Group.ROUNDS,
    purpose=_("Puts them on the Rounds list, so that someone looks in on them."),
    sentence=_("Check on them every %(delay)s, %(hours)s. %(alarm)s if that is late."),
    latched=False,
    paused_by=(Reason.AWAY,),
    least_delay_s=10 * MINUTES,
    is_round=True,
)
CHECK_UNMONITORED = Rule(
    "unmonitored_check_overdue",
    _("Check overdue while not monitored"),
    over=_("No longer due"),
    presets=Risks.all(Setting(OFF, 30 * MINUTES)),
    group=Group.ROUNDS,
    purpose=_("Visits take the place of a sensor that is off or out of reach."),
    sentence=_(
        "While no sensor sees them, check on them every %(delay)s, %(hours)s. "
        "%(alarm)s if that is late."
    ),
    latched=False,
    paused_by=(Reason.AWAY,),
    least_delay_s=10 * MINUTES,
    is_round=True,
)
REPOSITIONING = Rule(
    "repositioning_overdue",
    _("Repositioning overdue"),
    over=_("No longer due"),
    presets=Risks.all(Setting(OFF, 4 * HOURS)),
    group=Group.ROUNDS,
    purpose=_("For someone who is at risk of pressure sores, and needs help to turn."),
    sentence=_("Reposition them every %(delay)s, %(hours)s. %(alarm)s if that is late."),
    latched=False,
    paused_by=(Reason.AWAY,),
    unit_s=HOURS,
    least_delay_s=30 * MINUTES,
    is_round=True,
)
OBSERVATION = Rule(
    "observation_overdue",
    _("Observation after a fall overdue"),
    over=_("No longer due"),
    latched=False,
    paused_by=(Reason.AWAY,),
    is_round=True,
)
