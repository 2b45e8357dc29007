"""Plugs as they really speak: in changes, through a bridge, and with meters that err."""

import json

import pytest

from devices import metering
from devices.models import Circuit, Fault, Gateway
from harweb.monitoring.device_checks import check_devices
from pipeline.makes import PLUGS
from tests.harweb.faults.test_faults import heard
from tests.harweb.faults.wiring import circuit, listener
from tests.home import NIGHT, later


@pytest.fixture
def plug(home):
    def of(meter):
        fed = circuit(home, meter, listener=listener(home, "mqtt", 1, enabled=False), address="p")

        def says(topic, payload, at_s=0, **how):
            text = payload if isinstance(payload, str) else json.dumps(payload)
            reading = PLUGS[meter].read("p", topic, text.encode())
            metering.record(fed.pk, reading, now=later(at_s), **how)
            return Circuit.objects.get().state

        return says

    return of


def change(**switch):
    return "p/events/rpc", {"method": "NotifyStatus", "params": {"switch:0": switch}}


@pytest.mark.parametrize(
    ("when_off", "then", "state"),
    [
        (0, {"voltage": 229}, "working"),
        (229, {"apower": 4.5}, "working"),
        (229, {"voltage": 231}, "no_power"),
    ],
)
def test_figures_make_up_for_a_missed_on_only_if_they_prove_it(plug, when_off, then, state):
    says = plug("shelly2")

    assert says(*change(output=False, voltage=when_off, apower=0)) == "no_power"
    assert says(*change(**then), 60) == state


def test_any_message_is_life_but_a_retained_one(plug):
    says = plug("shelly2")
    says("p/status/em1:0", {"voltage": 228, "act_power": 12})

    for at_s, message in enumerate([change(aenergy={"total": 5}), ("p/online", "true")], 1):
        assert says(*message, 600 * at_s) == "working"
        assert Circuit.objects.get().seen_at == later(600 * at_s)
    says("p/online", "true", 5000, retained=True)
    assert Circuit.objects.get().seen_at == later(1200)


@pytest.mark.parametrize(
    ("figures", "state"),
    [
        ({"voltage": 0, "current": 0.2, "power": 40}, "unknown"),
        ({"voltage": 0.4}, "unknown"),
        ({"voltage": 2310, "power": 9}, "unknown"),
        ({"voltage": 230, "current": 52, "power": 11}, "unknown"),
        ({"voltage": 230, "current": 0.04, "power": 9000}, "unknown"),
        ({"voltage": 230, "current": 0.09, "power": 2}, "working"),
        ({"voltage": 230, "current": 21, "power": 4700}, "faulty"),
    ],
)
def test_figures_that_rule_each_other_out_are_no_fault_of_the_circuit(plug, figures, state):
    says = plug("zigbee2mqtt")

    assert [says("zigbee2mqtt/p", {"state": "ON"} | figures, s) for s in (0, 90)][1] == state
    assert says("zigbee2mqtt/p", {"state": "ON", "voltage": 230, "power": 9}, 200) == "working"


def test_what_a_bridge_repeats_revives_no_plug(plug):
    says, well = plug("zigbee2mqtt"), {"state": "ON", "voltage": 230, "power": 9}
    says("zigbee2mqtt/p", well)

    says("zigbee2mqtt/p", well | {"last_seen": NIGHT.isoformat()}, 3000)
    assert Circuit.objects.get().seen_at == NIGHT
    says("zigbee2mqtt/p/availability", "offline", 3100)
    assert says("zigbee2mqtt/p", well, 3200) == "unknown"
    assert says("zigbee2mqtt/p/availability", "online", 3300, retained=True) == "unknown"
    assert says("zigbee2mqtt/p", well, 3400) == "working"


def test_tasmotas_first_channel_is_the_circuit(plug):
    says = plug("tasmota")

    assert says("tele/p/SENSOR", {"ENERGY": {"Voltage": [228, 0], "Power": [7, 0]}}) == "working"
    assert says("tele/p/STATE", {"POWER1": "OFF", "POWER2": "ON"}, 5) == "no_power"


def test_a_plug_that_misses_a_small_load_is_believed_only_once_the_gateway_is_silent(plug):
    says, idle = plug("shelly2"), change(output=True, voltage=230, apower=0)
    says(*idle)
    Gateway.objects.update(seen_at=later(55))

    assert says(*idle, 60) == "working"
    assert says(*idle, 180) == "faulty"


def test_a_dead_circuit_stops_blinding_once_its_gateway_is_heard(home, plug):
    says = plug("shelly2")
    heard(home, 1)
    says(*change(output=False), 1)
    check_devices(now=later(1), ward_id=None)
    assert Fault.objects.get(ended_at=None).blinds

    Gateway.objects.update(seen_at=later(15))
    check_devices(now=later(16), ward_id=None)

    assert not Fault.objects.get(ended_at=None).blinds
