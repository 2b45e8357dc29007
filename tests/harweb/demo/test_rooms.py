"""The demo's rooms, acted on a test's clock."""

from datetime import timedelta

import pytest
from django.db.models import Max

from devices.clock import as_us
from devices.models import Fault, Sensor
from harweb.accounts.models import User
from harweb.demo import history, homes, rooms
from harweb.gateway.client import batch_of
from harweb.reports import handover
from pipeline.signals import STATE
from pipeline.simulation.routines import Habits
from recognition.models import Resident
from tests.home import NIGHT, later


def act(home, cast, seconds):
    for second in seconds:
        said = {serial: own.samples(as_us(later(second))) for serial, own in cast.items()}
        batches = [batch_of(serial, STATE, own) for serial, own in said.items() if len(own)]
        assert home.deliver(*batches, now=later(second)).errors == []
        home.sweep(later(second))


@pytest.fixture
def life(home):
    resident = home.resident(signal=None)
    rooms.fit(resident, resident.stay.room, home.gateway, rooms.KIT, "sim", at=home.since)
    life = rooms.SimulatedLife("sim", ("in_bed", 600), (600, 900), "low", as_us(NIGHT))
    life.resident = resident
    return life


def test_a_long_stay_needs_no_wait_and_the_tile_and_the_past_agree_with_its_alert(home, life):
    User.objects.create_user(history.COLLEAGUE)
    mat, habits = Sensor.objects.get(kind="bed"), Habits(7, 21, 1)
    history.make_up(mat, lambda day: habits, since=home.since, now=NIGHT)
    act(home, life.cast, [0, 1])
    assert not history.lengthen_stay(life.resident.pk, now=later(1))

    assert life.cue("bathroom")
    act(home, life.cast, range(2, 16, 4))
    assert history.lengthen_stay(life.resident.pk, now=later(15))
    act(home, life.cast, [16])

    tile = home.tile(life.resident, later(16))
    assert (tile["headline"], tile["detail"]) == ("In the bathroom", "for 30 min")
    assert "long_in_bathroom" in home.kinds()
    before = life.resident.episodes.exclude(activity="in_bathroom").aggregate(at=Max("ended_at"))
    assert before["at"] == later(15, minutes=-30)
    [line] = handover.lines(home.ward, NIGHT - timedelta(hours=20), NIGHT, now=later(16))
    assert (line.monitored, line.shows_posture) == (1, False)


def test_after_an_outage_the_mat_is_heard_again_and_an_old_press_is_not(home, life):
    act(home, life.cast, [0])
    assert life.cue("call")
    act(home, life.cast, [1])
    home.sweep(later(100), heartbeat=False)

    for switch in life.cast.values():
        switch.went_unheard()
    act(home, life.cast, [101, 102])

    assert home.kinds().count("call") == 1
    assert home.tile(life.resident, later(102))["headline"] == "In bed"


@pytest.mark.parametrize("name", ["ordonez-a", "kasteren-c"])
def test_a_recorded_home_starts_in_bed_and_soon_gets_up(home, dataset, name):
    recorded = homes.Homes(dataset("homes") / name)
    recorded.build(home.ward, now=later(-1))
    home.gateway = home.ward.gateways.get(name="Replay")
    cast = recorded.cast(speed=1, now=NIGHT)

    act(home, cast, [0, 10])
    assert home.tile(Resident.objects.get(), later(10))["headline"] == "In bed"
    act(home, cast, [21, 26])

    assert (home.kinds(), Fault.objects.count()) == (["bed_exit"], 0)
