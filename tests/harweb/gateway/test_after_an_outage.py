"""An edge with a long backlog. Requests hold 100 batches here, so that a short one will do."""

import sqlite3
from datetime import timedelta

import httpx
import msgspec
import numpy as np
import pytest

from devices.clock import as_us
from harweb.gateway.client import Uplink, fault_batch
from harweb.gateway.edge import Edge
from harweb.gateway.outbox import Outbox
from harweb.monitoring.ingest import ingest
from harweb.monitoring.recognise import recognise_pending
from pipeline.signals import IMU
from tests.home import NIGHT, decided

GETS_UP = [("sitting_on_bed", 10), ("walking", 40)]
# Down for a minute, of which a radar would call every moment a fall.
A_NIGHT = [
    *[("lying", 100), *GETS_UP, ("fall", 60), ("walking", 40), ("lying", 1000)],
    *[*GETS_UP, ("fall", 2)],
]


@pytest.fixture(autouse=True)
def _small_requests(monkeypatch):
    monkeypatch.setattr("harweb.gateway.outbox.MOST_BATCHES", 100)


def batches(sensor, script, every_s=2):
    words = [word for word, seconds in script for _ in range(seconds // every_s)]
    return [
        decided(sensor, [(word, every_s)], NIGHT + timedelta(seconds=every_s * n), every_s)
        for n, word in enumerate(words)
    ]


def as_the_first_release_kept(waiting, path):
    db = sqlite3.connect(path)
    with db:
        db.execute("CREATE TABLE waiting (id INTEGER PRIMARY KEY AUTOINCREMENT, clip, batch)")
        rows = [("clip" in batch, msgspec.msgpack.encode(batch)) for batch in waiting]
        db.executemany("INSERT INTO waiting (clip, batch) VALUES (?, ?)", rows)
    db.close()
    return Outbox(path)


def story(resident):
    spells = resident.spells.exclude(kind="in_bed").order_by("started_at", "kind")
    alerts = resident.alerts.order_by("occurred_at", "kind")
    return (
        list(spells.values_list("kind", "started_at")),
        list(spells.filter(kind="down").values_list("ended_at")),
        list(alerts.values_list("kind", "occurred_at")),
    )


def test_one_request_brings_the_present_and_old_falls_and_the_rest_changes_no_alert(home, tmp_path):
    cut_off, in_touch = home.resident(signal="imu"), home.resident(signal="imu")
    now = NIGHT + timedelta(seconds=sum(seconds for _, seconds in A_NIGHT))
    home.say(in_touch.sensor, A_NIGHT)
    waiting = batches(cut_off.sensor, A_NIGHT)
    outbox = as_the_first_release_kept(waiting, tmp_path / "edge.sqlite3")

    def deliver(request):
        assert not ingest(home.gateway, list(request.values()), now=now, binary=True).errors
        outbox.remove(list(request))
        while recognise_pending(now=now):
            pass

    deliver(outbox.next_request())
    assert cut_off.alerts.filter(kind="fall").count() == 2
    assert story(cut_off) == story(in_touch)

    while not outbox.is_empty():
        deliver(outbox.next_of_the_past())
    assert cut_off.sensor.batches.count() == len(waiting)
    assert story(cut_off) == story(in_touch)
    drawn = ("activity", "started_at", "ended_at")
    timelines = [r.episodes.order_by("started_at").values_list(*drawn) for r in (cut_off, in_touch)]
    assert list(timelines[0]) == list(timelines[1])


def test_an_old_fall_goes_first_even_among_more_changes_than_a_request_holds(home, tmp_path):
    restless = [("fall", 2), *[("walking", 2), ("sitting", 2)] * 200, ("lying", 2)]
    outbox = as_the_first_release_kept(batches(home.sensor(), restless), tmp_path / "edge.sqlite3")

    first, *_, last = map(msgspec.msgpack.decode, outbox.next_request().values())

    assert first["decisions"]["activity"] + last["decisions"]["activity"] == ["fall", "lying"]


def test_a_fault_that_is_long_over_is_not_reported_as_if_it_were_now(home, tmp_path):
    sensor, outbox = home.sensor(), Outbox(tmp_path / "edge.sqlite3")
    frozen = fault_batch(sensor.serial, np.array([as_us(NIGHT)]), "frozen", "Stuck")
    outbox.put([frozen] * 50 + batches(sensor, [("lying", 160)]), {})

    sent = [*outbox.next_request().values(), *outbox.next_of_the_past().values()]

    assert ["decisions" in msgspec.msgpack.decode(batch) for batch in sent] == [True] * 80


def test_a_server_that_is_too_busy_for_the_past_still_gets_the_present(home, tmp_path):
    sensor, outbox, asked = home.sensor(), Outbox(tmp_path / "edge.sqlite3"), []
    *backlog, fall = batches(sensor, [("lying", 600), ("fall", 2)])

    def answer(request):
        newest = msgspec.msgpack.decode(request.content)["batches"][-1]
        is_old = newest["start"] < backlog[-1]["start"]
        asked.append("past" if is_old else newest["decisions"]["activity"][0])
        taken = httpx.Response(202, json={"accepted": 1, "errors": []})
        return httpx.Response(429, headers={"Retry-After": "3600"}) if is_old else taken

    uplink = Uplink("http://127.0.0.1", "key")
    uplink.http = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(answer))
    edge = Edge(sensor.serial, IMU, uplink, outbox)

    for news in (backlog, [fall]):
        outbox.put(news, {})
        edge.flush()

    assert asked == ["lying", "past", "fall"]
    assert not outbox.is_empty()
