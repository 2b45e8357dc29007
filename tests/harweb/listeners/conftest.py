import pytest

from tests.zigbee import KIT, LIST, Hearing


@pytest.fixture
def room(home):
    (hearing := Hearing(home)).announce(LIST, KIT)
    return hearing


@pytest.fixture
def mat(room):
    sensor = room.place("mat")
    room.says("mat", occupancy=True)
    room.wait(30)
    assert room.headline == "In bed"
    return sensor


@pytest.fixture
def radar(room):
    sensor = room.place("radar")
    room.says("radar", fall_down_status="none")
    return sensor
