"""What each resident's sensors cannot see, and which of that they could a little while ago.

Cover is lost to a fault, a sensor taken back, a move, or a change of the room's model.
"""

from datetime import datetime
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from devices.models import Sensor
from harweb.alerts.blind_spots import BED_IS_A_GUESS, blind_spots, is_bed_a_guess, to_warn_of
from harweb.alerts.rules.base import Priority, Rule
from harweb.board.people import NEWS_FOR, Person
from harweb.faults.outages import Outages
from recognition.active_models import Lineups

NO_BLIND_SPOTS = {"blind": "", "lost": "", "guess": "", "blind_spots": (), "just_lost": ()}


class Watched(NamedTuple):
    person: Person
    working: list[Sensor]
    worked: list[Sensor]
    """Those that worked lately."""


def watched(
    person: Person, heard: dict[int, datetime | None], outages: Outages, now: datetime
) -> Watched:
    """``heard`` has when each of their sensors last spoke, if it has begun to watch them."""
    working, worked = [], []
    own = [(sensor, heard.get(sensor.pk)) for sensor, _since in person.sensors]
    for sensor, seen_at in own:
        if sensor.pk in heard and not outages.blinding(sensor, seen_at):
            working.append(sensor)
    for sensor, seen_at in own + [(sensor, None) for sensor in person.taken_back]:
        if not (fault := outages.blinding(sensor, seen_at)) or fault.since > now - NEWS_FOR:
            worked.append(sensor)
    return Watched(person, working, worked)


def covers(everyone: list[Watched], *, now: datetime) -> list[dict[str, Any]]:
    """Return each one's part of their tile."""
    lineups = Lineups(one.person.stay.room_id for one in everyone)
    earlier = Lineups((one.person.earlier_room_id for one in everyone), at=now - NEWS_FOR)
    return [_cover(one, lineups, earlier) for one in everyone]


def _cover(one: Watched, lineups: Lineups, earlier: Lineups) -> dict[str, Any]:
    person = one.person
    if person.withdrawn or not person.sensors:
        return NO_BLIND_SPOTS
    # With none that works, the headline says so, and this says what they would miss anyway.
    sensors = one.working or [sensor for sensor, _since in person.sensors]
    unseen = blind_spots(sensors, person.stay.room_id, lineups)
    on = [rule for rule in unseen if person.plan[rule.name].priority != Priority.OFF]
    before = blind_spots(one.worked, person.earlier_room_id, earlier) if on else []
    lost = [rule for rule in on if rule not in before]
    usual = to_warn_of(on, sensors, person.plan)
    blind = [rule for rule in on if rule in usual or rule in lost]
    lost_titles = _titles(lost)
    is_guess = is_bed_a_guess(sensors, person.stay.room_id, lineups)
    return {
        "blind": _titles(blind) or (_("Bed or floor") if is_guess else ""),
        "guess": str(BED_IS_A_GUESS) if is_guess else "",
        "lost": lost_titles and _("Can no longer see: %(rules)s") % {"rules": lost_titles},
        "blind_spots": [rule.name for rule in blind],
        "just_lost": [rule.name for rule in lost],
    }


def _titles(rules: list[Rule]) -> str:
    return ", ".join(str(rule.title) for rule in rules)
