"""Which of a care plan's rules a resident's sensors cannot raise."""

from collections.abc import Iterable

from django.utils.translation import gettext_lazy as _

from devices.models import Sensor
from harweb.alerts.presets import Settings
from harweb.alerts.rules import PLAN_RULES
from harweb.alerts.rules.base import Priority, Rule
from harweb.alerts.rules.falls import POSSIBLE_FALL
from harweb.alerts.rules.rooms import EXIT_DOOR
from harweb.alerts.rules.watching import UNMONITORED
from pipeline.conditions import Kind
from pipeline.rooms.sensors import MOTION
from recognition.active_models import Lineups

BED_IS_A_GUESS = _(
    "With no bed sensor, lying on the floor looks like lying in bed, and so does leaving with a "
    "visitor. While Bed exit or Not back in bed is on, you are asked to look in after they move."
)


def blind_spots(sensors: Iterable[Sensor], room_id: int, lineups: Lineups) -> list[Rule]:
    """Return the rules that none of ``sensors`` can raise in a room."""
    visible = {UNMONITORED}.union(*(lineups.visible(sensor, room_id) for sensor in sensors))
    return [rule for rule in PLAN_RULES if rule.spell not in visible and not rule.is_round]


def is_bed_a_guess(sensors: Iterable[Sensor], room_id: int, lineups: Lineups) -> bool:
    """Say whether only motion sensors tell of the bed, to which the floor looks the same."""
    telling = [s for s in sensors if Kind.OUT_OF_BED in lineups.visible(s, room_id)]
    return bool(telling) and all(sensor.kind == MOTION for sensor in telling)


def to_warn_of(blind: Iterable[Rule], sensors: Iterable[Sensor], plan: Settings) -> list[Rule]:
    """Return the blind spots that staff may be counting on."""
    has_room_sensors = not all(sensor.streams for sensor in sensors)
    # An exit door is usually the ward's, and alerts without being anyone's sensor.
    # And that falls can't be seen is said once.
    unsaid = (EXIT_DOOR, POSSIBLE_FALL)
    on = (r for r in blind if plan[r.name].priority != Priority.OFF and r not in unsaid)
    return [rule for rule in on if has_room_sensors or not rule.needs_room_sensors]
