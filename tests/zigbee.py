"""Devices as Zigbee2MQTT lists them, and a ward that hears them without a broker."""

import json
from collections import Counter
from datetime import timedelta

from devices.models import Discovery, Sensor
from harweb.inventory import connecting
from harweb.listeners.bridges import Bridges
from harweb.monitoring import quiet_rooms
from harweb.monitoring.recognise import recognise_pending
from pipeline.rooms.states import Said
from tests.harweb.faults.wiring import listener
from tests.home import NIGHT

LIST, STATE = "zigbee2mqtt/bridge/devices", "zigbee2mqtt/bridge/state"
ASK, ANSWER = (f"zigbee2mqtt/bridge/{way}/health_check" for way in ("request", "response"))


def binary(name, on=True, off=False, **more):
    own = {"type": "binary", "name": name, "property": name, "access": 1}
    return own | {"value_on": on, "value_off": off} | more


def enum(name, values):
    return {"type": "enum", "name": name, "property": name, "access": 1, "values": values.split()}


def device(number, name, *exposes, model="Tuya TS0601", about="", power="Battery"):
    vendor, _, model = model.partition(" ")
    battery = {"type": "numeric", "name": "battery", "property": "battery", "access": 1}
    own = {"vendor": vendor, "model": model, "description": about, "exposes": [*exposes, battery]}
    return {
        "ieee_address": f"0x00158d00000000{number:02x}",
        "friendly_name": name,
        "power_source": power,
        "definition": own,
    }


COORDINATOR = {"ieee_address": "0x00124b0001", "friendly_name": "Coordinator", "definition": None}
KIT = [
    COORDINATOR,
    device(1, "mat", binary("occupancy"), about="Pressure sensing strap, bed occupancy sensor"),
    device(2, "button", enum("action", "emergency"), model="Tuya TS0215A_sos"),
    device(3, "motion", binary("occupancy"), binary("tamper"), model="Aqara RTCGQ11LM"),
    device(4, "door", binary("contact", False, True), model="SONOFF SNZB-04"),
    device(
        5,
        "radar",
        enum("fall_down_status", "none maybe_fall fall"),
        model="Tuya MIR-HE200-TY",
        power="Mains (single phase)",
    ),
    device(6, "cord", binary("sos")),
]


class Hearing:
    """One resident's room, and what the listener of its broker does with each message."""

    def __init__(self, home):
        self.home, self.now, self.counts = home, NIGHT, Counter()
        self.resident = home.resident(signal=None)
        self.listener = listener(home, "mqtt", 1, enabled=False)
        self.by, self.answers = home.staff("technician"), True
        self.reconnect()

    def reconnect(self):
        """Forget all that is not stored, as a restart of harweb does."""
        self.bridges = Bridges(self.listener.pk, self.counts)
        self.bridges.load(self.now)

    def send(self, topic, payload, after_s=1, retained=False, queued=False):
        self.now += timedelta(seconds=after_s)
        if not isinstance(payload, bytes):
            payload = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        how = {"retained": retained, "queued": queued, "now": self.now}
        self.counts[self.bridges.hear(topic, payload, **how)] += 1
        self.recognise()

    def says(self, name, after_s=1, retained=False, **fields):
        self.send(f"zigbee2mqtt/{name}", fields, after_s, retained)

    def recognise(self):
        while recognise_pending(now=self.now):
            pass

    def tick(self):
        if ASK in self.bridges.tick(self.now) and self.answers:
            self.send(ANSWER, {"status": "ok"}, 0)
            self.bridges.tick(self.now)
        self.recognise()

    def announce(self, topic, payload):
        self.send(topic, payload, retained=True)
        self.tick()

    def restart_bridge(self):
        self.send(STATE, {"state": "offline"})
        self.send(STATE, {"state": "online"}, 10)

    def wait(self, seconds):
        end = self.now + timedelta(seconds=seconds)
        while self.now < end:
            self.now = min(self.now + timedelta(seconds=25), end)
            self.tick()
            quiet_rooms.check_rooms(now=self.now)
        self.home.sweep(self.now, heartbeat=False)

    @property
    def offers(self):
        return Discovery.objects.get().offers

    def place(self, name, kind="", place="bedroom", offer=None, **more):
        origin = ""
        if not offer:
            [(origin, offer)] = [row for row in self.offers if row[1].device == name]
        where = Sensor(kind=kind or offer.kind, place=place, room=self.resident.stay.room)
        sensor = connecting.place(
            self.listener, offer, where, origin=origin, by=self.by, now=self.now, **more
        )
        self.tick()
        return sensor

    @property
    def headline(self):
        return self.home.tile(self.resident, self.now)["headline"]


def told(sensor):
    """Return all that the server has been told of a sensor."""
    batches = sensor.batches.order_by("received_at", "pk")
    return [Said(int(batch.samples.values[-1, 0])).name.lower() for batch in batches]
