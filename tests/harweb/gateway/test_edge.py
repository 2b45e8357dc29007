from datetime import timedelta

import time_machine

from harweb.gateway.client import Uplink
from harweb.gateway.edge import Edge
from harweb.gateway.outbox import Outbox
from pipeline.signals import IMU
from tests.home import FALLS, NIGHT, acted, end_of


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


def test_an_edge_decides_on_nothing_twice_after_a_restart(tmp_path):
    assert decided_batches(tmp_path, NIGHT, NIGHT) == 1
