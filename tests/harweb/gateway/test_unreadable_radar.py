import os
import threading
from queue import Queue

import msgspec

from harweb.gateway.client import Uplink
from harweb.monitoring import payloads
from harweb.monitoring.ingest import ingest
from tests.harweb.faults.test_faults import board, tile
from tests.home import NIGHT
from tests.pipeline.formats.test_ti_uart import STRANGE, frame


def test_an_edge_beats_before_any_frame_and_reports_points_that_it_cannot_read(
    home, harweb, tmp_path, monkeypatch
):
    resident, sent = home.resident(signal=None), Queue()
    sensor = home.sensor("points", room=resident.stay.room)
    resident.assignments.create(sensor=sensor, started_at=NIGHT)
    monkeypatch.setattr(Uplink, "send", lambda self, batches: sent.put(batches))
    orders = b'{"signal": "points", "models": {}, "clips": []}'
    monkeypatch.setattr(Uplink, "fetch", lambda self, path: orders)
    monkeypatch.setenv("HARWEB_GATEWAY_KEY", home.key)
    monkeypatch.setattr(os, "umask", lambda mask: 0)
    radar, port = os.openpty()
    words = ["edge", "--url", "http://127.0.0.1", "--sensor", sensor.serial, "--format", "ti-uart"]
    words += ["--data-dir", tmp_path, os.ttyname(port)]
    edge = threading.Thread(target=harweb, args=words, daemon=True)

    edge.start()
    assert sent.get(timeout=30) == []
    for _ in range(1000):
        if not sent.empty() and (fault := sent.get()):
            break
        os.write(radar, frame(1, 4, STRANGE))
        edge.join(0.02)
    os.close(radar)
    edge.join()
    os.close(port)

    body = msgspec.json.encode({"batches": fault})
    assert not ingest(home.gateway, payloads.split(body), now=NIGHT).errors
    home.sweep(NIGHT)
    [card] = board(home, NIGHT)
    assert (card["priority"], "3001" in card["detail"]) == ("medium", True)
    assert tile(NIGHT) == ("Not monitored", "Data not understood")
