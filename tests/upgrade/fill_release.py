"""Fill an installation with a bit of everything, and stop it in the middle of a night.

This runs inside a checkout of the release, so every import but ``tables`` is the release's own.
Do not bring it up to date when today's code changes.
"""
# ruff: noqa: E402

import pickle
import sys
import threading
from collections import defaultdict
from datetime import timedelta
from pathlib import Path

import msgspec
import numpy as np
import time_machine
from tables import every_row

from harweb.commands import server

server.set_up_django()
server.migrate()

from django.test import Client

from harweb.access import stations
from harweb.alerts import actions
from harweb.alerts.rules import Reason
from harweb.alerts.states import Outcome
from harweb.faults import actions as upkeep
from harweb.faults import drills
from harweb.gateway.client import Uplink, batch_of
from harweb.gateway.edge import Edge
from harweb.gateway.outbox import Outbox
from harweb.integrations.models import AllowedNetwork
from harweb.monitoring import admissions
from harweb.operations.backup import back_up
from harweb.records import holdings
from harweb.reports import days
from pipeline import bundles
from pipeline.radar.frames import point_frame
from pipeline.recording import Recording, Samples, to_us
from pipeline.signals import FMCW, IMU, POINTS, SIGNALS, UWB
from pipeline.simulation.radar import RadarRoom
from recognition import labels
from tests.harweb.faults.wiring import circuit, listener, reads
from tests.home import GETS_UP, NIGHT, Home, acted, cut, end_of, later, starting

FOLDER, RECEIVER = Path(sys.argv[1]), sys.argv[2]
STOPS_AT = later(60)
LESSON = [("lying", 12), ("walking", 12)] * 3
RISES_LATER = [("lying", 80), ("sitting_on_bed", 6), ("walking", 94)]
RADAR_RISES_LATER = [("lying", 80), ("walking", 100)]
NIGHTS = {
    "Tag in bed": ("rfid", RISES_LATER),
    "Tag out of bed": ("rfid", [*GETS_UP, ("walking", 144)]),
    "Tag with a nurse": ("rfid", RISES_LATER),
    "Wearer down": ("imu", [("walking", 30), ("fall", 150)]),
    "Wearer walking": ("imu", [("walking", 90), ("fall", 90)]),
    "UWB": ("uwb", RADAR_RISES_LATER),
    "mmWave": ("fmcw", RADAR_RISES_LATER),
    "Point cloud": ("points", RADAR_RISES_LATER),
}


def point_clouds(script):
    doing = np.repeat([name for name, _ in script], [10 * seconds for _, seconds in script])
    rng, middle = np.random.default_rng(0), {"lying": (0, 3, -1, 0, 9), "walking": (0, 2, 0, 1, 15)}
    frames = np.stack([point_frame(rng.normal(middle[name], 0.2, (12, 5))) for name in doing])
    return Recording(POINTS, Samples(to_us(np.arange(len(doing)) / 10), frames), "clouds", doing)


def with_radar(home, name, signal):
    resident = home.resident(name, signal=None)
    resident.sensor = home.sensor(signal, room=resident.stay.room)
    admissions.assign_sensor(resident, resident.sensor, at=home.since)
    method, lesson = {
        "uwb": ("uwb", lambda: RadarRoom(UWB, 0).recording(LESSON)),
        "fmcw": ("mmwave", lambda: RadarRoom(FMCW, 0).recording(LESSON)),
        "points": ("point-cloud", lambda: point_clouds(LESSON)),
    }[signal]
    home.deploy(bundle := bundles.train(method, [lesson()], {}, simulated=True), resident.stay.room)
    (FOLDER / f"{method}.harweb").write_bytes(bundles.pack(bundle))
    return resident


def fill_the_past(home, by):
    """An answered alert, a correction, a move, a pause, a drill, and a closed fault."""
    resident = home.resident("Zoë O'Neill")
    now = home.act(resident, GETS_UP, later(hours=-12))
    alert = actions.claim_alert(resident.alerts.get().pk, by=home.nurse, now=now)
    actions.resolve_alert(alert.pk, Outcome.FALSE, "Only turning over", by=home.nurse, now=now)
    labels.correct(resident, "lying", later(hours=-12), now, by=home.nurse, now=now)
    actions.record_missed_fall(resident, later(hours=-11), "By the door", by=by, now=NIGHT)
    drills.start(resident.sensor, resident.stay.room, by=by, now=now)
    admissions.move(resident, home.room(), now=later(hours=-10))
    actions.pause_alerts(resident, Reason.AWAY, timedelta(days=2), by=by, now=later(hours=-9))
    days.bring_up_to_date(resident, now=NIGHT)
    fed = circuit(home)
    reads(fed, 0, 0, later(hours=-8))
    reads(fed, 230, 2, later(hours=-7))
    upkeep.start_maintenance(listener(home, "mqtt", 1, enabled=False), 60, "", by=by, now=NIGHT)
    # A second ward, which is without power now.
    oak = Home("Oak")
    oak.resident("In the dark", taught=False)
    reads(circuit(oak), 0, 0, later(-30))


def fill_the_night(home):
    """Return what the gateway has yet to send, by when it will."""
    batches = defaultdict(list)
    for name, (signal, script) in NIGHTS.items():
        worn = signal in ("rfid", "imu")
        resident = home.resident(name, signal) if worn else with_radar(home, name, signal)
        home.plan(resident, still_down=("high", 120), not_back_in_bed=("medium", 120))
        if name == "Tag with a nurse":
            pause = (Reason.WITH_THEM, timedelta(hours=1))
            actions.pause_alerts(resident, *pause, by=home.nurse, now=NIGHT)
        if signal == "points":
            night = starting(point_clouds(script).samples, NIGHT)
        else:
            night = acted(script, NIGHT, signal)
        for number, samples in enumerate(cut(night, 10), 1):
            batches[later(10 * number + 1)].append((resident.sensor, samples))
    for now in sorted(now for now in batches if now < STOPS_AT):
        for sensor, samples in batches.pop(now):
            home.send(sensor, samples, now)
    return batches


def fill_an_edge(home):
    """It has seen a fall that the server has not heard of. Return the samples that come next."""
    serial = home.resident("Behind an edge", "imu").sensor.serial
    edge = Edge(serial, IMU, Uplink(RECEIVER, home.key), Outbox(FOLDER / "edge.sqlite3"))
    *fed, last = cut(acted([("walking", 35), ("fall", 35)], NIGHT, "imu"), 10)
    for samples in fed:
        with time_machine.travel(end_of(samples)):
            edge.feed(samples)
    return serial, last.time_us, last.values


def main():
    home = Home()
    manager = home.staff("administrator")
    AllowedNetwork.objects.create(network="127.0.0.1", reason="The nurse-call system")
    home.ward.webhooks.create(name="Nurse call", url=f"{RECEIVER}/webhook")
    pager = RECEIVER.replace("http", "json")
    home.ward.contacts.create(name="Pager", address=f"{pager}/pager", after_s=0)
    home.ward.contacts.create(name="On call", address="a@example.org", after_s=60)
    fill_the_past(home, manager)
    batches, edge = fill_the_night(home), fill_an_edge(home)
    # The newest resident, so that only the sequence remembers their number.
    erased = home.resident("Erased", signal=None)
    admissions.discharge(erased, now=NIGHT)
    erased_id = erased.pk
    holdings.erase(erased, "Erased", by=manager, now=NIGHT)
    (browser := Client()).force_login(manager)
    station = stations.pair(stations.add_station(home.ward, "Corridor", now=NIGHT), now=NIGHT)
    token = home.bearer(manager)
    home.sweep(STOPS_AT)
    for thread in threading.enumerate():
        if thread.name in ("delivery", "webhook"):
            thread.join()
    # These are stored and answered with 202, but not recognised yet.
    for sensor, samples in batches.pop(now := min(batches)):
        home.post(sensor, samples, now=now)
    back_up(FOLDER / "backup.zip", lambda *progress: None)
    requests = {
        now: msgspec.msgpack.encode(
            {"batches": [batch_of(s.serial, SIGNALS[s.signal], own) for s, own in sent]}
        )
        for now, sent in sorted(batches.items())
    }
    left = {
        "rows": every_row(),
        "stopped_at": now,
        "requests": requests,
        "edge": edge,
        "erased_id": erased_id,
        "manager_id": manager.pk,
        "session": browser.cookies["sessionid"].value,
        "station": station,
        "token": token,
        "gateway_key": home.key,
    }
    (FOLDER / "left.pickle").write_bytes(pickle.dumps(left))


assert Path(server.__file__).is_relative_to(Path.cwd()), "This is not the release's code."
with time_machine.travel(STOPS_AT):
    main()
