"""After a power cut the meter, the gateways and the sensors come back one by one."""

from contextlib import ExitStack
from itertools import permutations
from types import SimpleNamespace

import pytest
from django.urls import reverse

from devices import metering
from devices.models import Fault, Gateway, Listener
from harweb.demo import director, supply
from harweb.faults.states import States
from harweb.monitoring.ingest import ingest
from pipeline.power.plugs import Reading
from tests.harweb.faults.test_faults import board, going_on, heard
from tests.harweb.faults.wiring import circuit, listener, reads
from tests.home import NIGHT, acted, later

BACK_S = 1200


class Cut:
    """Two gateways on one circuit, each with a resident. The power goes at 02:00."""

    def __init__(self, home, meter):
        self.home, self.fed = home, circuit(home, "pmu" if meter != "plug" else "tasmota")
        self.residents = heard(home, 2)
        self.other = Gateway.objects.create(ward=home.ward, name="Other", circuit=self.fed)
        self.residents[1].sensor.gateway = self.other
        self.residents[1].sensor.save()
        self.alive = {"meter", "one", "two"}
        self.tick(-1)
        self.alive = set()
        if meter == "reads the cut":
            reads(self.fed, 0, 0, NIGHT)
        if meter == "plug":
            metering.record(self.fed.pk, Reading(offline=True), now=later(15))
        self.tick(90)

    def tick(self, second):
        now = later(second)
        if "meter" in self.alive:
            reads(self.fed, 230, 2, now)
        for name, resident in zip(("one", "two"), self.residents, strict=True):
            if name in self.alive:
                self.home.send(resident.sensor, acted([("lying", 1)], later(second - 1)), now)
            elif f"{name}'s gateway" in self.alive:
                ingest(resident.sensor.gateway, [], now=now)
        self.home.sweep(now, heartbeat=False)
        return board(self.home, now)

    def unmonitored(self, card):
        names = zip(("one", "two"), self.residents, strict=True)
        return {name for name, resident in names if resident.name in card["detail"]}


ORDERS = list(permutations(["meter", "one", "two"]))
METERS = ["reads the cut", "dies with it", "plug"]
DELAYS_S = [3, 10, 80]


@pytest.mark.parametrize("meter", METERS)
@pytest.mark.parametrize("order", ORDERS, ids=" ".join)
def test_in_any_order_it_is_one_fault_that_keeps_its_cause_and_its_rooms(home, meter, order):
    cut = Cut(home, meter)
    reason = Fault.objects.get().reason
    # Every order meets every delay, over the three kinds of meter.
    delay_s = DELAYS_S[(ORDERS.index(order) + METERS.index(meter)) % 3]

    for n, device in enumerate(order):
        cut.alive.add(device)
        for second in (BACK_S + n * delay_s, BACK_S + (n + 1) * delay_s - 1):
            [card] = cut.tick(second)
            assert cut.unmonitored(card) == {"one", "two"} - cut.alive
            assert not (card["over"] and cut.unmonitored(card))
    [card] = cut.tick(BACK_S + 900)

    fault = Fault.objects.get()
    assert (fault.kind, fault.reason, fault.times) == ("interruption", reason, 1)
    assert (fault.served, fault.closed_at) == (["Room 1", "Room 2"], None)
    assert (home.kinds(), card["over"]) == (["power_fault"], "Power is normal again")


def test_sensors_that_wake_after_their_gateways_are_still_part_of_it(home):
    cut = Cut(home, "reads the cut")
    cut.alive = {"meter", "one's gateway", "two's gateway"}

    cut.tick(BACK_S)
    [card] = cut.tick(BACK_S + 100)

    assert (cut.unmonitored(card), card["sounds"]) == ({"one", "two"}, True)
    assert "devices are starting" in card["detail"]
    states = States([home.ward], now=later(BACK_S + 100))
    assert [states.of(d).state for d in (cut.fed, cut.residents[0].sensor)] == ["unknown"] * 2
    cut.alive = {"meter", "one", "two"}
    [card] = cut.tick(BACK_S + 110)
    assert (Fault.objects.count(), "starting" in card["detail"]) == (1, False)


@pytest.mark.parametrize(("lost", "kind"), [("two", "offline"), ("meter", "meter_silent")])
def test_what_never_comes_back_gets_a_fault_of_its_own(home, lost, kind):
    cut = Cut(home, "dies with it")
    cut.alive = {"meter", "one", "two"} - {lost}

    cut.tick(BACK_S)
    cut.tick(BACK_S + 181)

    assert going_on() == [kind]
    assert [fault.kind for fault in Fault.objects.order_by("pk")] == ["interruption", kind]


def test_a_second_cut_while_devices_are_starting_is_the_same_fault_again(home):
    cut = Cut(home, "reads the cut")
    cut.alive = {"meter", "one"}
    cut.tick(BACK_S)

    cut.alive = set()
    reads(cut.fed, 0, 0, later(BACK_S + 2))
    [card] = cut.tick(BACK_S + 600)

    assert (Fault.objects.get().times, cut.unmonitored(card)) == (2, {"one", "two"})
    assert "starting" not in card["detail"]


def test_a_broker_that_goes_down_meanwhile_does_not_show_that_the_power_is_back(home):
    cut = Cut(home, "plug")
    cut.fed.listener = listener(home, "mqtt", 1, ok_at=later(100))
    cut.fed.save(update_fields=["listener"])

    cards = cut.tick(BACK_S)

    assert sorted(going_on()) == ["interruption", "listener_down"]
    assert not any(card["over"] for card in cards)


def test_a_broker_that_is_back_before_its_plug_and_gateway_stays_one_fault(home):
    home.gateway.listener = broker = listener(home, "mqtt", 1, ok_at=NIGHT)
    home.gateway.save()
    reads(circuit(home, "tasmota", listener=broker), 230, 2, NIGHT)
    [resident] = heard(home, 1)
    home.sweep(later(BACK_S - 1), heartbeat=False)

    for second in (BACK_S, BACK_S + 90, BACK_S + 100, BACK_S + 300):
        Listener.objects.update(ok_at=later(second))
        if second > BACK_S + 90:
            home.send(resident.sensor, acted([("lying", 1)], later(second - 1)))
        home.sweep(later(second), heartbeat=False)

    assert (Fault.objects.get().kind, going_on()) == ("listener_down", [])


def test_a_gateway_that_is_back_before_its_sensors_is_one_fault_and_names_its_rooms(home, client):
    heard(home, 2)
    home.sweep(later(BACK_S), heartbeat=False)

    home.sweep(later(BACK_S + 1))

    assert Fault.objects.get().kind == "offline"
    client.force_login(home.staff("manager"))
    for page in ("devices", "alerts"):
        assert "Room 1, Room 2" in client.get(reverse(page, args=[home.ward.pk])).text


def test_the_demos_meter_gateway_and_sensors_return_at_different_times(home, monkeypatch):
    serials = [home.resident(signal="imu").sensor.serial for _ in range(2)]
    actor = SimpleNamespace(samples=lambda until_us: acted([("lying", 1)], NIGHT, "imu"))
    clock, first_heard = SimpleNamespace(monotonic=lambda: 0), {}
    monkeypatch.setattr(director, "time", clock)
    monkeypatch.setattr(director, "current", None)
    show = director.Director(home.ward, "http://127.0.0.1", dict.fromkeys(serials, actor))

    def send(batches):
        for name in ("gateway", *(batch["sensor"] for batch in batches)):
            first_heard.setdefault(name, clock.monotonic())

    show.uplinks = {home.gateway: SimpleNamespace(send=send)}
    with ExitStack() as stack:
        stack.push(show.supply.pmu)
        show.cue("outage")
        show.supply.timer.cancel()
        for second in range(90):
            clock.monotonic = lambda second=second: second
            show.step()

    assert len({supply.CUES["outage"][0], *first_heard.values()}) == 4


def test_a_plug_that_tripped_says_so_until_it_is_switched_on_again(home):
    fed, reasons = circuit(home, "shelly1"), []
    off, on = Reading(on=False), Reading(on=True)

    for n, reading in enumerate([on, Reading(on=False, tripped=True), off, on, on, off]):
        metering.record(fed.pk, reading, now=later(10 * n))
        fed.refresh_from_db()
        reasons.append(fed.reason)

    assert reasons[1] == reasons[2] == "The plug switched itself off on overload"
    assert reasons[5] == "The plug is switched off"
