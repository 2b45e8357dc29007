"""A care home to test in: wards, staff, residents, and readings sent by the real path."""

from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, islice

import msgspec
import numpy as np

from devices.clock import as_us
from devices.models import Gateway, Sensor, Ward
from harweb.access.models import ApiToken
from harweb.accounts.models import User
from harweb.alerts import actions
from harweb.alerts.models import CarePlan
from harweb.alerts.rules.base import Setting
from harweb.alerts.states import Outcome
from harweb.board.cards import cards
from harweb.board.tiles import Roster
from harweb.gateway.client import batch_of
from harweb.inventory.enrolment import save_device
from harweb.monitoring import payloads
from harweb.monitoring.ingest import ingest
from harweb.monitoring.models import Uptime
from harweb.monitoring.recognise import recognise_pending
from harweb.monitoring.sweep import sweep_deadlines
from harweb.residents import admissions
from harweb.residents.agreements import record_agreement
from pipeline import bundles
from pipeline.recording import Samples
from pipeline.signals import SIGNALS
from pipeline.simulation import routines
from pipeline.simulation.actors import record
from recognition.models import Agreement
from recognition.training import registry

# 02:00 in the home's zone.
NIGHT = datetime(2026, 1, 14, 1, tzinfo=UTC)
IN_BED = ("lying", 20)
GETS_UP = [IN_BED, ("sitting_on_bed", 6), ("walking", 10)]
FALLS = [("walking", 15), ("fall", 10)]
_numbers = count(1)


def later(seconds=0, minutes=0, hours=0):
    return NIGHT + timedelta(seconds=seconds, minutes=minutes, hours=hours)


@cache
def simulated_rfid_bundle(seed=0):
    scripts = [routines.rounds("lying", (15, 30), np.random.default_rng(n)) for n in range(4)]
    lessons = [
        record("rfid", [IN_BED], islice(s, 12), seed=seed + n) for n, s in enumerate(scripts)
    ]
    return bundles.train("rfid", lessons, {}, simulated=True)


def acted(script, start, signal="rfid"):
    """Return the simulated samples of someone who follows ``script`` from ``start``."""
    return starting(record(signal, script, seed=99).samples, start)


def starting(samples, start):
    return Samples(samples.time_us + as_us(start), samples.values)


def cut(samples, seconds):
    """Return ``samples`` as batches of that many seconds."""
    ticks = (samples.time_us - samples.time_us[0]) // round(seconds * 1e6)
    rows = np.split(np.arange(len(samples)), np.flatnonzero(np.diff(ticks)) + 1)
    return [samples[own] for own in rows]


def end_of(samples):
    return datetime.fromtimestamp(samples.time_us[-1] / 1e6, UTC) + timedelta(milliseconds=1)


def decided(sensor, script, start, every_s=2):
    """Return the batch of a device that decides for itself, and sees ``script`` from ``start``."""
    words = [word for word, seconds in script for _ in range(max(round(seconds / every_s), 1))]
    can_say = sorted({"lying", "sitting", "sitting_on_bed", "walking", "fall", *words})
    return {
        "sensor": sensor.serial,
        "start": start,
        "time_s": [float(every_s * n) for n in range(len(words))],
        "decisions": {"can_say": can_say, "activity": words, "confidence": [0.9] * len(words)},
    }


class Home:
    """One ward with a gateway."""

    def __init__(self, name="Linden", since=NIGHT - timedelta(days=1)):
        self.ward, self.since = Ward.objects.create(name=name), since
        self.gateway = Gateway.objects.create(ward=self.ward, name=f"{name} gateway")
        self.key = self.gateway.issue_key()
        self.nurse = self.staff("caregiver", "Nurse")

    def staff(self, role, name=""):
        user = User.objects.create_user(f"{role}{next(_numbers)}", role=role, first_name=name)
        user.memberships.create(ward=self.ward)
        return user

    def bearer(self, user):
        return {"Authorization": f"Bearer {ApiToken(user=user, name='test').issue_key()}"}

    def room(self):
        return self.ward.rooms.create(name=str(self.ward.rooms.count() + 1))

    def sensor(self, signal="rfid", simulated=True, **fields):
        fields.setdefault("gateway", self.gateway)
        serial = f"{signal}-{next(_numbers)}"
        return Sensor.objects.create(serial=serial, signal=signal, simulated=simulated, **fields)

    def resident(self, name="Test Resident", signal="rfid", taught=True, bundle=None):
        """Admit someone with a sensor, which is then their ``sensor`` attribute."""
        resident = admissions.admit(name, room := self.room(), at=self.since)
        self.agree(resident)
        if signal:
            resident.sensor = self.sensor(signal, simulated=bundle is None or bundle.simulated)
            admissions.assign_sensor(resident, resident.sensor, at=self.since)
        if bundle or (signal == "rfid" and taught):
            self.deploy(bundle or simulated_rfid_bundle(), room)
        return resident

    def agree(self, resident, monitoring=True, training=True, now=None):
        agreement = Agreement(
            resident=resident,
            monitoring=monitoring,
            training=training and monitoring,
            reason="Has fallen at night.",
            basis="resident",
            decided_by=resident.name,
            review_on=(now or self.since).date() + timedelta(days=3650),
        )
        return record_agreement(agreement, by=self.nurse, now=now or self.since)

    def deploy(self, bundle, room):
        [version] = registry.register(bundle, self.ward, room, "Test", now=self.since)
        registry.promote(version, [room], by=None, now=self.since)
        return version

    def plan(self, resident, now=None, **rules):
        """Change rules of a care plan, each given as a Setting or as its arguments."""
        plan = CarePlan.of(resident.pk)
        changed = {k: v if isinstance(v, Setting) else Setting(*v) for k, v in rules.items()}
        actions.save_plan(resident, plan.settings | changed, by=self.nurse, now=now or self.since)

    def post(self, sensor, *batches, now):
        """Store batches, without recognising them."""
        wire = [batch_of(sensor.serial, SIGNALS[sensor.signal], samples) for samples in batches]
        body = msgspec.json.encode({"batches": wire})
        receipt = ingest(sensor.gateway, payloads.split(body), now=now)
        assert receipt.errors == []

    def send(self, sensor, samples, now=None):
        now = now or end_of(samples)
        self.post(sensor, samples, now=now)
        while recognise_pending(now=now):
            pass
        return now

    def act(self, resident, script, start=NIGHT, now=None):
        """Have a resident follow ``script``, in batches of five seconds. Return when it ended."""
        for samples in cut(acted(script, start, resident.sensor.signal), 5):
            self.send(resident.sensor, samples, now)
        return end_of(samples)

    def deliver(self, *batches, now, gateway=None):
        """Send batches as they are on the wire, and recognise them."""
        body = msgspec.json.encode({"batches": batches})
        receipt = ingest(gateway or self.gateway, payloads.split(body), now=now)
        while recognise_pending(now=now):
            pass
        return receipt

    def say(self, sensor, script, start=NIGHT, now=None, every_s=2):
        """Have a device send its own decisions. Return when the next one would be due."""
        batch = decided(sensor, script, start, every_s)
        end = start + timedelta(seconds=every_s * len(batch["time_s"]))
        assert self.deliver(batch, now=now or end).errors == []
        return end

    def fit(self, room, kind, place="bedroom"):
        """Enrol a room sensor, as a technician would."""
        serial = f"{kind}-{next(_numbers)}"
        own = {"signal": "state", "kind": kind, "place": place, "room": room}
        sensor = Sensor(gateway=self.gateway, serial=serial, **own)
        sensor.full_clean()
        save_device(sensor, by=self.nurse, now=self.since)
        return sensor

    def switch(self, sensor, state, now, **more):
        """Have a room sensor say "on", "off" and so on."""
        batch = {"sensor": sensor.serial, "start": now, "time_s": [0], "states": [state], **more}
        assert self.deliver(batch, now=now).errors == []

    def tile(self, resident, now):
        [tile] = Roster(resident.stays.all(), now=now).tiles(now=now)
        return tile

    def cards(self, now):
        return cards([self.ward.pk], now=now).shown

    def resolve(self, alert, now, outcome="real"):
        actions.resolve_alert(alert.pk, Outcome(outcome), by=self.nurse, now=now)

    def sweep(self, now, heartbeat=True):
        """Sweep as a server would that has been running all along."""
        if heartbeat:
            ingest(self.gateway, [], now=now)
        Uptime.objects.all().delete()
        Uptime.objects.create(started_at=self.since, seen_at=now)
        sweep_deadlines(now=now)

    def kinds(self):
        return list(self.ward.alerts.order_by("pk").values_list("kind", flat=True))
