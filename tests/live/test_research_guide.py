"""The guide to a researcher's own model, run as it is printed, on simulated recordings."""

import json
import re
from pathlib import Path
from textwrap import dedent

from harweb.gateway.client import Uplink
from harweb.gateway.edge import Edge
from harweb.gateway.outbox import Outbox
from pipeline.signals import IMU
from recognition.models import Deployment
from tests.wearing import write_hapt

GUIDE = Path(__file__).parents[2] / "docs/research.md"


def guide_code():
    return "\n".join(map(dedent, re.findall(r"```python\n(.*?) *```", GUIDE.read_text(), re.S)))


def test_the_guide_ends_with_the_model_in_force_and_on_the_edge(
    home, page_server, tmp_path, monkeypatch
):
    resident = home.resident(signal="imu")
    monkeypatch.chdir(tmp_path)
    write_hapt(Path("DATA/hapt"), 4)
    token = home.bearer(home.staff("manager"))["Authorization"].removeprefix("Bearer ")
    Path("demo").mkdir()
    Path("demo/demo.json").write_text(json.dumps({"url": page_server, "api_token": token}))

    exec(guide_code(), {})

    model = Deployment.objects.get(room=resident.stay.room, ended_at=None).model
    uplink, outbox = Uplink(page_server, home.key), Outbox(tmp_path / "edge.sqlite3")
    (edge := Edge(resident.sensor.serial, IMU, uplink, outbox)).sync()
    assert model.method == "custom-imu"
    assert edge.versions == {"activity": model.pk}
    assert {"first.html", "confusion.html"} <= {path.name for path in tmp_path.iterdir()}
