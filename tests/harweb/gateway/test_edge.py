import io
from datetime import timedelta

import httpx
import numpy as np
import pytest
import time_machine
from httpx import MockTransport

from devices.models import Fault
from harweb.board.tiles import Roster
from harweb.gateway import sources
from harweb.gateway.client import UnreachableError, Uplink
from harweb.gateway.edge import Edge
from harweb.gateway.outbox import Outbox
from harweb.gateway.sources import from_lines
from harweb.monitoring.ingest import ingest
from harweb.monitoring.recognise import recognise_pending
from harweb.residents import admissions
from pipeline.recording import Samples
from pipeline.signals import IMU
from recognition.models import Stay
from tests.home import FALLS, NIGHT, acted, cut, end_of, starting
from tests.wearing import flipping


def decided_batches(path, *starts):
    """Start an edge anew for each, with its clock at that time. Count what it queues."""
    outbox = Outbox(path / "edge.sqlite3")
    for start in starts:
        samples = acted(FALLS, start, "imu")
        with time_machine.travel(end_of(samples)):
            Edge("imu-1", IMU, Uplink("http://127.0.0.1", "key"), outbox).feed(samples)
    return len(outbox.next_request())


def test_an_edge_whose_clock_was_years_ahead_decides_again_once_it_is_set(tmp_path):
    assert decided_batches(tmp_path, NIGHT + timedelta(days=9999), NIGHT) == 2


@pytest.mark.parametrize("step_s", [3, 25])
def test_an_edge_loses_no_sample_when_its_clock_goes_back_a_little(monkeypatch, step_s):
    pieces, clock = cut(acted([("walking", 200)], NIGHT, "imu"), 0.5), []
    monkeypatch.setattr(sources, "now_us", lambda: clock[-1])

    def arriving():
        for number, piece in enumerate(pieces):
            clock.append(int(piece.time_us[-1]) - (number > 10) * step_s * 10**6)
            yield piece

    time_us = np.concatenate([piece.time_us for piece in sources.from_device(arriving())])

    assert 0 < np.diff(time_us).min() <= np.diff(time_us).max() <= np.diff(pieces[0].time_us).max()
    assert (time_us[-1] - clock[-1]) / 1e6 == pytest.approx(max(step_s - 3.9, 0), abs=0.1)


def test_an_edge_decides_on_nothing_twice_after_a_restart(tmp_path):
    assert decided_batches(tmp_path, NIGHT, NIGHT) == 1


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda values: np.repeat(values[:1], len(values), axis=0), "Sensor frozen"),
        (lambda values: values * 9.81, "Readings out of range"),
    ],
)
def test_a_broken_sensor_behind_an_edge_never_passes_for_a_sleeper(home, tmp_path, spoil, fault):
    resident, outbox = home.resident(signal="imu"), Outbox(tmp_path / "edge.sqlite3")
    edge = Edge(resident.sensor.serial, IMU, Uplink("http://127.0.0.1", "key"), outbox)

    def watch(samples):
        for piece in cut(samples, 5):
            edge.feed(piece)
            waiting, now = outbox.next_request(), end_of(piece)
            assert not ingest(home.gateway, list(waiting.values()), now=now, binary=True).errors
            outbox.remove(list(waiting))
            recognise_pending(now=now)
        home.sweep(now)
        [tile] = Roster(Stay.objects.all(), now=now).tiles(now=now)
        return tile, now

    tile, now = watch(acted([("walking", 15), ("lying", 120)], NIGHT, "imu"))
    assert (tile["headline"], home.kinds()) == ("Lying", [])

    asleep = acted([("lying", 120)], now, "imu")
    tile, now = watch(Samples(asleep.time_us, spoil(asleep.values)))
    assert (tile["headline"], tile["detail"]) == ("Not monitored", fault)
    assert home.kinds() == ["device_fault"]

    tile, _ = watch(acted([("walking", 15)], now, "imu"))
    assert tile["headline"] == "Walking"


def test_a_garbled_row_or_a_restarted_logger_does_not_stop_an_edge(caplog):
    rows = ["time_s,ax_g,ay_g,az_g", "9.0,0,1,0", "9.1,0,x,0", "9.2,0,nan,0", "9.3,0", "9.4,0,1,0"]

    pieces = from_lines(io.StringIO("\n".join([*rows, "0.0,0,1,0"])), IMU)

    assert [piece.time_us.tolist() for piece in pieces] == [[9_000_000, 9_400_000], [0]]
    assert [record.args[0] for record in caplog.records] == [3, 4, 5]


def test_an_edge_follows_the_placement_keeps_it_and_says_when_it_is_wrong(home, client, tmp_path):
    resident, outbox = home.resident(signal="imu"), Outbox(tmp_path / "edge.sqlite3")
    headers = {"Authorization": f"Bearer {home.key}"}

    class Link:
        now = NIGHT

        def send(self, batches):
            return ingest(home.gateway, batches, now=self.now, binary=True).errors

        def fetch(self, path):
            return client.get(f"/api/v1/{path}", headers=headers).content

    def run(samples):
        edge = Edge(resident.sensor.serial, IMU, link := Link(), outbox)
        for piece in cut(samples, 10):
            edge.feed(piece)
            link.now = end_of(piece)
            edge.flush()
            recognise_pending(now=link.now)
        home.sweep(link.now)
        return edge, link.now

    edge, now = run(starting(flipping(130).samples, NIGHT))
    assert Fault.objects.get().kind == "misplaced"

    admissions.change_placement(resident.sensor, "wrist", now=now, by=home.nurse)
    edge.sync()
    _, now = run(acted([("walking", 15), ("lying", 20), ("walking", 10)], now, "imu"))
    tile = home.tile(resident, now)
    assert (tile["headline"], "bed exit" in tile["blind"].lower()) == ("Moving", True)
    assert Fault.objects.get().ended_at


def test_a_proxy_that_gives_a_date_to_come_back_is_an_outage_like_any_other():
    busy = httpx.Response(503, headers={"Retry-After": "Wed, 21 Oct 2026 07:28:00 GMT"})
    uplink = Uplink("http://127.0.0.1", "key")
    uplink.http = httpx.Client(base_url="http://127.0.0.1", transport=MockTransport(lambda _: busy))

    with pytest.raises(UnreachableError, match="it answered 503"):
        uplink.send([])
