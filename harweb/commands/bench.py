import json
from pathlib import Path
from typing import Any

import click

from harweb.bench.installation import Scenario, installation
from harweb.commands.shared import progress_bar
from pipeline.errors import InputError


@click.command("bench")
@click.option("--sensors", default=1000, show_default=True, type=click.IntRange(1, 20_000))
@click.option("--signal", default="rfid", show_default=True, type=click.Choice(["rfid", "imu"]))
@click.option("--seconds", default=30, show_default=True, type=click.IntRange(1, 3600))
@click.option("--embedded", is_flag=True, help="One process on SQLite, in place of a cluster.")
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1, 32))
@click.option(
    "--recordings",
    type=click.Path(exists=True, path_type=Path),
    help="Older-people trials to train on and send, in place of simulated readings.",
)
@click.option("--shared-model", is_flag=True, help="One RFID model a ward, not one a room.")
@click.option("--retraining", is_flag=True, help="Keep the training worker busy throughout.")
@click.option(
    "--history-minutes", default=0, type=click.IntRange(0, 1380), help="Store this much first."
)
@click.option("--find-limit", is_flag=True, help="Find the most held, up to --sensors.")
@click.option("--json", "as_json", is_flag=True)
def command(sensors: int, find_limit: bool, as_json: bool, **given: Any) -> None:
    """Measure latency from POST to socket, on servers that are started for it on loopback.

    Each gateway posts its 100 sensors every second, and 20 people watch their wards' boards.
    """
    scenario = Scenario(**given)
    if scenario.embedded and (find_limit or scenario.history_minutes):
        raise InputError("--find-limit and --history-minutes need a cluster.")
    if scenario.recordings and scenario.signal != "rfid":
        raise InputError("--recordings takes RFID trials.")
    with progress_bar() as progress, installation(scenario, sensors, progress) as rig:
        progress("Measuring", 0.3)
        if find_limit:
            report: dict[str, Any] = {
                "most_sensors": rig.most_held(sensors, progress, recognising=True)
            }
            for name in [name for name in rig.services if name.startswith("worker")]:
                rig.services[name].kill()
            report["most_with_ingest_alone"] = rig.most_held(sensors, progress, recognising=False)
        else:
            report = rig.measure(sensors)
    lines = (f"{name.replace('_', ' '):<24}{value}" for name, value in report.items())
    click.echo(json.dumps(report) if as_json else "\n".join(lines))
