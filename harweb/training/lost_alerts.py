"""Which alerts a room would lose with another model."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from devices.models import Room
from harweb.alerts.rules import PLAN_RULES
from recognition.models import Deployment, ModelVersion
from recognition.training import registry


def lost_by_promoting(version: ModelVersion, rooms: Iterable[Room]) -> list[str]:
    """Return a line for each set of rooms that would lose the same alerts."""
    losing = defaultdict(list)
    for room, spells in registry.lost_by_promoting(version, rooms).items():
        losing[_titles(spells)].append(str(room))
    return [f"{', '.join(names)}: {titles}" for titles, names in losing.items() if titles]


def lost_by_rolling_back(deployment: Deployment, running: Iterable[Deployment] = ()) -> str:
    """``running`` spares a query, where the caller has the room's deployments already."""
    running = running or deployment.room.deployments.filter(ended_at=None)
    return _titles(registry.lost_by_rolling_back(deployment, running))


def _titles(spells: Collection[str]) -> str:
    return ", ".join(str(rule.title) for rule in PLAN_RULES if rule.spell in spells)
