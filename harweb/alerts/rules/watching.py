"""Too little movement, a strange one, and no sight of them at all."""

from harweb.alerts.rules.base import HOURS, LOW, MEDIUM, MINUTES, OFF, Reason, Risks, Rule, Setting
from pipeline.conditions import Kind

# The spell that the sweep finds, beside those that recognition finds.
UNMONITORED = "unmonitored"

NO_MOVEMENT = Rule(
    "no_movement",
    "No movement",
    Kind.STILL,
    "Moving again",
    Risks.all(Setting(OFF, 2 * HOURS)),
    latched=False,
    least_delay_s=300,
    reminds=True,
)
NOT_REPOSITIONED = Rule(
    "not_repositioned",
    "Not repositioned",
    Kind.UNTURNED,
    "Has changed position",
    Risks.all(Setting(OFF, 4 * HOURS)),
    latched=False,
    unit_s=HOURS,
    least_delay_s=1800,
    reminds=True,
)
UNUSUAL = Rule(
    "unusual_activity",
    "Unusual activity",
    Kind.UNUSUAL,
    "Usual again",
    Risks.all(Setting(LOW)),
    latched=False,
)
NOT_MONITORED = Rule(
    "not_monitored",
    "Not monitored",
    UNMONITORED,
    "Monitored again",
    Risks(
        low=Setting(LOW, 30 * MINUTES),
        standard=Setting(MEDIUM, 15 * MINUTES),
        high=Setting(MEDIUM, 10 * MINUTES),
    ),
    latched=False,
    paused_by=(Reason.AWAY, Reason.IN_PERSON),
    least_delay_s=60,
    reminds=True,
)
