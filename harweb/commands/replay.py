import time
from pathlib import Path

import click

from devices.clock import as_datetime
from harweb.commands.shared import (
    progress_bar,
    read_each,
    takes_paths,
    takes_reader,
    takes_uplink,
    write_csv,
)
from harweb.gateway import replay
from harweb.gateway.client import Uplink
from pipeline.errors import InputError
from pipeline.formats import Reader
from pipeline.formats.events_csv import EventsCsv, read_home
from pipeline.rooms.sensors import Event


@click.command("replay")
@takes_reader
@takes_uplink
@click.option(
    "--sensor",
    "serials",
    multiple=True,
    metavar="SERIAL",
    help="Sensors take the recordings in turn. Without any, a file's name is its sensor. "
    "For events-csv, give NAME=SERIAL for each sensor whose name is not its serial.",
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
    sensor must already have been assigned by then. Room sensors' events start now at any speed.
    """
    files = reader.find(paths)
    if isinstance(reader, EventsCsv):
        events, serial_of = _home(files, serials)
        uplink.send([])
        showings = replay.schedule_home(events, serial_of, speed=speed, now_us=_now_us())
        speed = 1
    else:
        read = read_each(reader, files, labels=False)
        recordings = list(read.values())
        uplink.send([])
        names = [
            serials[turn % len(serials)] if serials else file.stem
            for turn, file in enumerate(files)
            if file in read
        ]
        showings = replay.schedule(recordings, names, speed=speed, now_us=_now_us())
    rows = [(s.recording.name, s.serial, as_datetime(s.start_us).isoformat()) for s in showings]
    write_csv([("file", "sensor", "start"), *rows])
    with progress_bar() as progress:
        replay.play(showings, uplink, speed=speed, batch_s=batch_seconds, progress=progress)


def _now_us() -> int:
    return time.time_ns() // 1000


def _home(files: list[Path], pairs: tuple[str, ...]) -> tuple[list[Event], dict[str, str]]:
    if len(files) > 1:
        raise InputError(f"There are {len(files)} homes there; replay one at a time.")
    devices, events = read_home(files[0])
    serials = {device.id: device.id for device in devices}
    for pair in pairs:
        name, _, serial = pair.rpartition("=")
        if name not in serials or not serial:
            raise InputError(f"--sensor {pair} must be NAME=SERIAL, with a name from sensors.csv.")
        serials[name] = serial
    if len(set(serials.values())) < len(serials):
        raise InputError("Give each sensor a serial of its own.")
    return events, serials
