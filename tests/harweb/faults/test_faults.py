from datetime import timedelta

import msgspec
import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from devices.models import Fault, Gateway, ReadingBatch
from devices.readings import usable_batches
from harweb.alerts.actions import resolve_alert
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import Priority
from harweb.alerts.states import Outcome, WrongMoveError
from harweb.board.state import View, live_state
from harweb.board.tiles import Roster
from harweb.faults import actions
from harweb.faults.states import States
from harweb.gateway.client import batch_of
from harweb.inventory import drills, enrolment
from harweb.monitoring import payloads
from harweb.monitoring.ingest import ingest
from harweb.monitoring.recognise import recognise_pending
from harweb.reports.timeline import timelines
from harweb.residents import admissions
from pipeline.recording import Samples
from pipeline.signals import SIGNALS
from recognition.models import Correction, Stay
from tests.harweb.faults.wiring import circuit, listener, reads
from tests.home import FALLS, GETS_UP, IN_BED, NIGHT, acted, cut, later


def board(home, now):
    return home.cards(now)


def tile(now):
    [only] = Roster(Stay.objects.all(), now=now).tiles(now=now)
    return only["headline"], only["detail"]


def going_on():
    return list(Fault.objects.filter(ended_at=None).values_list("kind", flat=True))


def post(home, sensor, samples, now, **more):
    batch = batch_of(sensor.serial, SIGNALS[sensor.signal], samples) | more
    ingest(home.gateway, payloads.split(msgspec.json.encode({"batches": [batch]})), now=now)


def heard(home, count):
    residents = [home.resident(f"Resident {n}", taught=False) for n in range(count)]
    for resident in residents:
        home.send(resident.sensor, acted([("lying", 3)], later(-3)))
    return residents


def test_a_tripped_circuit_is_one_fault_and_one_alert_that_lists_who_is_unmonitored(home):
    fed, residents = circuit(home), heard(home, 30)
    reads(fed, 230, 2, later(-1))

    reads(fed, 50, 160, NIGHT)
    reads(fed, 0, 0, later(1))
    for minutes in (0.1, 2, 20, 21):
        home.sweep(later(minutes=minutes), heartbeat=False)
        [card] = board(home, later(minutes=minutes))
        assert all(f"{resident.name}," in card["detail"][:-1] + "," for resident in residents)

    assert (Fault.objects.get().state, home.kinds()) == ("short_circuit", ["power_fault"])
    assert States([home.ward], now=later(9)).of(residents[0].sensor).state == "no_power"


def test_an_outage_never_looks_like_sleep_and_its_end_raises_no_second_alert(home):
    fed, resident = circuit(home), home.resident()
    home.act(resident, [IN_BED], later(-20))

    reads(fed, 0, 0, NIGHT)
    assert tile(later(1)) == ("Not monitored", "No power")
    reads(fed, 230, 2, later(minutes=20))
    home.sweep(later(minutes=20, seconds=20), heartbeat=False)
    home.sweep(now := home.act(resident, [IN_BED], later(minutes=20, seconds=25)))

    [card] = board(home, now)
    assert (card["over"], card["sounds"]) == ("Power is normal again", False)
    assert tile(now)[0] == "Lying"
    [gap] = timelines([resident.pk], later(60), later(600), now=now)[resident.pk]
    assert gap.why == "power"


def test_someone_who_comes_after_an_outages_alert_gets_their_own(home):
    reads(circuit(home), 0, 0, NIGHT)
    home.since = later(minutes=5)
    home.resident(taught=False)

    home.sweep(later(minutes=21), heartbeat=False)

    assert home.kinds() == ["power_fault", "not_monitored"]


def test_a_gateway_on_a_battery_gets_its_own_alert_when_it_dies_later(home):
    fed, resident = circuit(home), home.resident()
    reads(fed, 0, 0, NIGHT)
    now = home.act(resident, [IN_BED])
    assert tile(now)[0] == "Lying"
    assert resident.name not in board(home, now)[0]["detail"]

    home.sweep(later(minutes=2), heartbeat=False)

    assert home.kinds() == ["power_fault", "gateway_offline"]


def test_a_slow_meter_turns_a_gateways_fault_into_the_circuits(home):
    fed = circuit(home)
    heard(home, 1)
    home.sweep(later(70), heartbeat=False)

    reads(fed, 0, 0, later(200))

    assert [card["kind"] for card in board(home, later(201))] == ["power_fault"]
    assert Fault.objects.filter(closed_at=None).count() == 1


@pytest.mark.parametrize(("heartbeat", "state"), [(True, "unknown"), (False, "no_power")])
def test_a_silent_meter_is_unknown_until_its_gateways_confirm_it(home, heartbeat, state):
    fed = circuit(home, "pmu")
    heard(home, 1)
    reads(fed, 230, 2, NIGHT)

    home.sweep(later(15), heartbeat=heartbeat)
    home.sweep(later(70), heartbeat=heartbeat)

    assert Fault.objects.get().state == state
    assert len(home.kinds()) == (not heartbeat)


def test_a_supply_that_comes_and_goes_is_one_fault_that_sounds_again(home):
    fed = circuit(home)
    for n in range(5):
        reads(fed, 230, 2, later(20 * n))
        reads(fed, 0, 0, later(20 * n + 10))

    [card] = board(home, later(100))
    assert (Fault.objects.get().times, card["sounds"]) == (5, True)

    resolve_alert(card["id"], Outcome.REAL, by=home.nurse, now=later(101))
    reads(fed, 230, 2, later(110))
    reads(fed, 0, 0, later(120))
    assert len(board(home, later(121))) == 1


def test_a_listener_that_nothing_runs_is_one_fault_for_all_behind_it(home):
    home.gateway.listener = broker = listener(home, "mqtt", 1, ok_at=NIGHT)
    home.gateway.save()
    reads(circuit(home, "tasmota", listener=broker), 230, 2, NIGHT)
    [resident] = heard(home, 1)

    home.sweep(later(minutes=20), heartbeat=False)

    [card] = board(home, later(minutes=20))
    assert going_on() == ["listener_down"]
    assert resident.name in card["detail"]


def test_maintenance_shows_on_the_board_and_what_is_still_wrong_alerts_when_it_expires(home):
    fed, technician = circuit(home), home.staff("technician")
    heard(home, 1)
    actions.start_maintenance(fed, 30, "Rewiring", by=technician, now=NIGHT)

    reads(fed, 0, 0, later(1))
    home.sweep(later(minutes=29), heartbeat=False)
    state = live_state(View((home.ward.pk,)), now=later(minutes=29))
    assert "East is under maintenance until 02:30 (Rewiring)" in state["warning"]
    assert "a resident who is not monitored still does" in state["warning"]
    assert home.kinds() == ["not_monitored"]

    home.sweep(later(minutes=30), heartbeat=False)
    assert home.kinds() == ["not_monitored", "power_fault"]


def test_the_sweep_and_the_board_take_as_many_queries_for_many_as_for_few(home):
    fed = circuit(home)

    def queries(now):
        reads(fed, 0, 0, now)
        home.sweep(now, heartbeat=False)
        with CaptureQueriesContext(connection) as taken:
            home.sweep(now, heartbeat=False)
            board(home, now)
        return len(taken)

    heard(home, 1)
    few = queries(later(400))
    heard(home, 12)
    assert queries(later(430)) == few


def stuck(start, seconds):
    samples = acted([("lying", seconds)], start)
    return Samples(samples.time_us, np.tile(acted([IN_BED], NIGHT).values[0], (len(samples), 1)))


def test_a_frozen_sensor_makes_its_resident_unknown_and_is_never_learnt_from(home):
    resident = home.resident()
    start = home.act(resident, [IN_BED])
    healthy = ReadingBatch.objects.count()

    for samples in cut(stuck(start, 90), 10):
        home.sweep(now := home.send(resident.sensor, samples))

    assert tile(now) == ("Not monitored", "Sensor frozen")
    assert usable_batches(resident.sensor.pk).count() == healthy
    home.sweep(later(minutes=20))
    assert (going_on(), home.kinds()) == (["frozen"], ["device_fault"])
    home.sweep(now := home.act(resident, [IN_BED], later(minutes=20)))
    assert (going_on(), tile(now)[0]) == ([], "Lying")


def test_a_frozen_radar_is_one_fault_and_no_resident_alert(home):
    radar = home.sensor("uwb", room=home.room())
    time_us = stuck(NIGHT, 70).time_us
    samples = Samples(time_us, np.ones((len(time_us), 2, 8), np.float32))

    ReadingBatch.of(radar.pk, samples, now=later(70)).save()
    recognise_pending(now=later(70))
    home.sweep(later(71))
    home.sweep(later(minutes=30))

    assert (going_on(), home.kinds()) == (["frozen"], ["device_fault"])


def test_a_shared_rooms_radar_that_is_swapped_for_one_never_heard_is_a_fault(home):
    room, by = home.resident(signal=None).stay.room, home.staff("technician")
    home.plan(room.stays.get().resident, not_monitored=(Priority.OFF,))
    home.plan(admissions.admit("Another", room, at=home.since), not_monitored=(Priority.OFF,))
    enrolment.swap_sensor(home.sensor("uwb", room=room), "mistyped", by=by, now=NIGHT)
    enrolment.swap_sensor(home.sensor("uwb", room=home.room()), "in-empty-room", by=by, now=NIGHT)

    home.sweep(later(minutes=4))
    assert going_on() == []
    home.sweep(later(minutes=6))

    [card] = board(home, later(minutes=6))
    assert (card["who"], card["priority"]) == ("UWB radar mistyped", "medium")


def says(home, radar, activities, start_s, every_s=5):
    """Have a closed radar send its decisions one by one, and return when it is done."""
    for n, activity in enumerate(activities):
        now = later(start_s + n * every_s)
        own = {"can_say": ["lying", "walking", "no_activity"], "activity": [activity]}
        batch = {"sensor": radar.serial, "start": now, "time_s": [0]}
        body = msgspec.json.encode({"batches": [batch | {"decisions": own | {"confidence": [1]}}]})
        assert ingest(home.gateway, payloads.split(body), now=now).errors == []
        recognise_pending(now=now)
    home.sweep(now)
    return now


def test_a_closed_radar_that_sticks_on_its_last_state_is_one_fault(home):
    radar = home.sensor("uwb", room=home.room())

    says(home, radar, ["lying"] * 22, 0, every_s=180)
    assert going_on() == []
    says(home, radar, ["walking"] * 22, 4000, every_s=180)

    assert (going_on(), home.kinds()) == (["frozen"], ["device_fault"])


def test_a_radar_whose_presence_flaps_is_one_fault_until_it_settles(home):
    radar = home.sensor("uwb", room=home.room())

    says(home, radar, ["lying", "no_activity"] * 8, 0)
    assert (going_on(), home.kinds()) == (["flapping"], ["device_fault"])
    says(home, radar, ["lying"] * 9, 80, every_s=9)

    assert going_on() == []


def test_a_radar_that_sends_data_but_sees_nobody_fails_its_drill(home):
    radar, by = home.sensor("uwb", room=home.room()), home.staff("technician")
    drill = drills.start(radar, radar.room, by=by, now=NIGHT)

    drills.check(drill.pk, "bed", by=by, now=says(home, radar, ["lying"] * 12, 0, 1))
    now = says(home, radar, ["no_activity"] * 12, 12, 1)

    spots = drills.check(drill.pk, "door", by=by, now=now).spots
    assert (spots["bed"]["passed"], spots["door"]["passed"]) == (True, False)


def test_a_flapping_sensor_is_one_fault_and_no_storm(home):
    resident = home.resident()

    now = home.act(resident, [IN_BED, *[("walking", 7), ("lying", 7)] * 5])
    home.sweep(now)
    home.sweep(now := home.act(resident, [("walking", 7), ("lying", 7)] * 4, now))

    assert going_on() == ["flapping"]
    assert sorted(card["kind"] for card in board(home, now)) == ["bed_exit", "device_fault"]


def test_a_low_battery_warns_once_and_never_hides_a_fall(home):
    resident = home.resident(signal="imu")
    for n, percent in enumerate([14, 17, 13]):
        samples = acted([("walking", 5)], later(5 * n - 15), "imu")
        post(home, resident.sensor, samples, NIGHT, battery_percent=percent)
        recognise_pending(now=NIGHT)
        home.sweep(NIGHT)

    home.sweep(now := home.act(resident, FALLS))

    assert (Fault.objects.get().times, home.kinds()) == (1, ["device_fault", "fall"])
    assert [card["priority"] for card in board(home, now)] == ["high", "low"]


def test_a_gateways_wrong_clock_is_one_fault_and_not_one_for_each_sensor(home):
    residents = heard(home, 4)

    for resident in residents:
        post(home, resident.sensor, acted([("lying", 2)], later(hours=1)), later(40))
    home.sweep(later(41))

    [card] = board(home, later(41))
    assert (Fault.objects.get().device, going_on()) == (home.gateway, ["wrong_clock"])
    assert all(resident.name in card["detail"] for resident in residents)


def test_a_sensor_heard_through_another_gateway_is_not_listed_as_unmonitored(home):
    [resident] = heard(home, 1)
    resident.sensor.gateway = Gateway.objects.create(ward=home.ward, name="Other")

    home.sweep(now := home.send(resident.sensor, acted([IN_BED], later(60))), heartbeat=False)

    assert resident.name not in board(home, now)[0]["detail"]


def test_a_fault_cannot_be_closed_while_it_is_going_on(home):
    fed, technician = circuit(home), home.staff("technician")
    reads(fed, 0, 0, NIGHT)

    with pytest.raises(WrongMoveError, match="still going on"):
        actions.close_fault(Fault.objects.get(), "", by=technician, now=later(1))


def test_commissioning_records_bed_chair_and_door_and_marks_its_alerts(home):
    resident, by = home.resident(), home.staff("technician")
    drill = drills.start(resident.sensor, resident.stay.room, by=by, now=NIGHT)

    drills.check(drill.pk, "bed", by=by, now=(now := home.act(resident, [IN_BED])))
    with pytest.raises(WrongMoveError, match="ten seconds"):
        drills.check(drill.pk, "chair", by=by, now=now)
    drills.check(drill.pk, "door", by=by, now=(now := home.act(resident, GETS_UP, now)))
    drill = drills.check(drill.pk, "chair", by=by, now=(now := now + timedelta(seconds=15)))
    assert [drill.spots[spot]["passed"] for spot in drill.SPOTS] == [True, False, True]
    now = home.act(resident, [("sitting_on_chair", 15)], now)
    assert drills.check(drill.pk, "chair", by=by, now=now).passed

    resolve_alert(Alert.objects.get().pk, Outcome.FALSE, by=home.nurse, now=now)
    home.act(resident, [("sitting_on_chair", 5), ("walking", 10)], now)
    assert [str(alert) for alert in Alert.objects.all()] == ["Chair exit", "Bed exit (drill)"]
    assert not Correction.objects.exists()
