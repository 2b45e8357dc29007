import time
from pathlib import Path

import click

from devices.clock import as_datetime
from harweb.commands.shared import progress_bar, takes_paths, takes_reader, takes_uplink, write_csv
from harweb.gateway import replay
from harweb.gateway.client import Uplink
from pipeline.formats import Reader


@click.command("replay")
@takes_reader
@takes_uplink
@click.option(
    "--sensor",
    "serials",
    multiple=True,
    metavar="SERIAL",
    help="Sensors take the recordings in turn. Without any, a file's name is its sensor.",
)
@click.option("--speed", default=1.0, type=click.FloatRange(1), help="1 is real time.")
@click.option("--batch-seconds", default=0.5, type=click.FloatRange(0.01, 60), show_default=True)
@takes_paths
def command(
    reader: Reader,
    uplink: Uplink,
    serials: tuple[str, ...],
    speed: float,
    batch_seconds: float,
    paths: list[Path],
) -> None:
    """Send the recordings in each PATH to a server, as a gateway would.

    It prints the time that each recording was given. Above speed 1 that is in the past, so the
    sensor must already have been assigned by then.
    """
    files = reader.find(paths)
    recordings = [reader.read(file, labels=False) for file in files]
    uplink.send([])
    showings = replay.schedule(
        recordings,
        serials or [file.stem for file in files],
        speed=speed,
        now_us=time.time_ns() // 1000,
    )
    rows = [(s.recording.name, s.serial, as_datetime(s.start_us).isoformat()) for s in showings]
    write_csv([("file", "sensor", "start"), *rows])
    with progress_bar() as progress:
        replay.play(showings, uplink, speed=speed, batch_s=batch_seconds, progress=progress)
