"""Have today's code open what ``fill_release`` left, and note what it sees."""
# ruff: noqa: E402

import pickle
import re
import sys
import threading
from collections import Counter, defaultdict
from datetime import timedelta
from pathlib import Path

import msgspec
import time_machine
from tables import every_row

from harweb.core import startup

startup.set_up_django()

from django.test import Client
from django.urls import reverse

from devices.models import ReadingBatch, Room
from harweb.accounts.models import User
from harweb.alerts.models import Alert
from harweb.api.urls import router
from harweb.gateway.client import Uplink
from harweb.gateway.edge import Edge
from harweb.gateway.outbox import Outbox
from harweb.monitoring.recognise import recognise_pending
from harweb.monitoring.sweep import sweep_deadlines
from harweb.operations.backup import restore
from harweb.residents import admissions
from pipeline.recording import Samples
from pipeline.signals import IMU

FOLDER, WAY = Path(sys.argv[1]), sys.argv[2]
LEFT = pickle.loads((FOLDER / "left.pickle").read_bytes())


def browser(**cookies):
    client = Client(SERVER_NAME="localhost", raise_request_exception=False)
    client.cookies.load(cookies)
    return client


def every_page():
    """Follow the links from the first page, to two pages of each kind, and read the API's lists."""
    (client := browser()).force_login(User.objects.get(pk=LEFT["manager_id"]))
    statuses, waiting, opened = {}, {"/"}, Counter()
    while waiting:
        waiting.remove(path := min(waiting))
        opened[kind := re.sub(r"\d+", "", path)] += 1
        if opened[kind] > 2 and kind not in ("/residents//", "/alerts//"):
            continue
        answer = client.get(path)
        statuses[path] = answer.status_code
        html = answer.text if "html" in answer.get("Content-Type", "") else ""
        links = {*re.findall(r'<a [^>]*href="([^"?#]+)', html), answer.get("Location", "")}
        waiting |= {link for link in links if re.match(r"/(?!/|setup|admin)", link)} - {*statuses}
    for *_, name in router.registry:
        path = reverse(f"api:{name}-list")
        statuses[path] = browser().get(path, headers=LEFT["token"]).status_code
    return statuses


def post(body):
    key = {"Authorization": f"Bearer {LEFT['gateway_key']}"}
    return browser().post("/api/v1/ingest/", body, "application/msgpack", headers=key).status_code


def from_the_edge():
    serial, *samples = LEFT["edge"]
    outbox = Outbox(FOLDER / "edge.sqlite3")
    Edge(serial, IMU, Uplink("http://127.0.0.1", "unused"), outbox).feed(Samples(*samples))
    return msgspec.msgpack.encode({"batches": list(outbox.next_request().values())})


def go_on(clock):
    """Return the answers to the gateway's requests."""
    answers, before = [], set(threading.enumerate())
    for now, body in LEFT["requests"].items():
        clock.move_to(now)
        answers += [post(body)] if answers else [post(body), post(from_the_edge())]
        while recognise_pending(now=now):
            pass
        sweep_deadlines(now=now)
        for sender in set(threading.enumerate()) - before:
            sender.join(0.2)
    return answers


def in_use(clock):
    seen = {"pages": every_page(), "answers": go_on(clock), "new_alerts": defaultdict(list)}
    for alert in Alert.objects.exclude(pk__in=LEFT["rows"]["alerts_alert"]).order_by("pk"):
        seen["new_alerts"][alert.resident and alert.resident.name].append(alert.kind)
    return seen | {"unrecognised": ReadingBatch.objects.exclude(pending=False, error="").count()}


with time_machine.travel(LEFT["stopped_at"] + timedelta(seconds=5)) as clock:
    restore(FOLDER / "backup.zip", lambda *progress: None) if WAY == "backup" else startup.migrate()
    seen = {
        "rows": every_row(),
        "session": browser(sessionid=LEFT["session"]).get("/api/v1/wards/").status_code,
        "station": browser(harweb_station=LEFT["station"]).get("/").get("Location"),
    }
    # A backup that gives the same rows needs no night of its own.
    seen |= in_use(clock) if WAY == "database" else {}
    seen["next_id"] = admissions.admit("New", Room.objects.first(), at=max(LEFT["requests"])).pk
(FOLDER / f"seen-{WAY}.pickle").write_bytes(pickle.dumps(seen))
