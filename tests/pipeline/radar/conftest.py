from functools import cache

import pytest

from pipeline import bundles
from pipeline.simulation.radar import RadarRoom


@pytest.fixture(scope="session")
def taught():
    """Return a function that gives a simulated room and a bundle trained on its lesson."""

    @cache
    def room_and_bundle(method, signal, **options):
        room = RadarRoom(signal, seed=5)
        return room, bundles.train(method, [room.lesson()], options, simulated=True)

    return room_and_bundle
