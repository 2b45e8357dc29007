import logging
import os
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from threading import Event, Thread

import click
from platformdirs import user_data_path

from harweb.commands.shared import FILE, takes_reader, takes_uplink
from harweb.gateway import sources
from harweb.gateway.client import UnreachableError, Uplink
from harweb.gateway.edge import CHECK_IN_EVERY_S, Edge, UnreadableSource
from harweb.gateway.outbox import Outbox
from pipeline import bundles
from pipeline.errors import InputError
from pipeline.formats import Reader
from pipeline.formats.radar.reader import RadarReader
from pipeline.recording import Samples
from pipeline.signals import IMU, Signal

logger = logging.getLogger(__name__)


@click.command("edge")
@takes_reader
@takes_uplink
@click.option("--sensor", "serial", required=True, metavar="SERIAL")
@click.option("--model", type=FILE, help="A bundle to run until the server has promoted one.")
@click.option(
    "--data-dir", type=click.Path(file_okay=False, path_type=Path), help="Where to buffer."
)
@click.argument(
    "source", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
def command(
    reader: Reader,
    uplink: Uplink,
    serial: str,
    model: Path | None,
    data_dir: Path | None,
    source: Path,
) -> None:
    """Recognise beside a sensor, and send the server only decisions.

    SOURCE is a radar's serial port, a recording to play at its own pace, or - for a wearable's
    rows on standard input, laid out as harweb convert prints them.
    """
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("harweb").setLevel(logging.INFO)
    os.umask(0o077)
    folder = data_dir or user_data_path("harweb-edge")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    outbox = Outbox(folder / f"{serial.encode().hex()}.sqlite3")
    if not source.is_file():
        reader.on_fault = UnreadableSource(serial, uplink).report
    signal, pieces = _open(reader, source, outbox)
    own = None
    if model:
        bundle = bundles.read(model)
        if bundle.signal != signal or bundle.simulated or len(bundle.models) > 1:
            raise InputError(
                f"{model} must hold one model, trained on real {signal.name} recordings."
            )
        [own] = bundle.models.values()
    edge = Edge(serial, signal, uplink, outbox, own)
    try:
        edge.sync()
    except UnreachableError as error:
        logger.warning("%s Decisions are kept until it is back.", error)
    over = Event()
    Thread(target=_keep_in_touch, args=[edge, over], daemon=True).start()
    try:
        for piece in pieces:
            edge.feed(piece)
        while not outbox.is_empty():
            time.sleep(0.2)
    finally:
        over.set()
    outbox.put([], {f"start of {source.resolve()}": b""})


def _open(reader: Reader, source: Path, outbox: Outbox) -> tuple[Signal, Iterator[Samples]]:
    if str(source) == "-":
        return IMU, sources.from_device(sources.from_lines(sys.stdin, IMU))
    recordings = reader.pieces(source)
    if isinstance(reader, RadarReader) and not source.is_file():
        # Its first frame may never come, and meanwhile the server must hear that the edge runs.
        return reader.signal, sources.from_device(recording.samples for recording in recordings)
    first = next(recordings)
    pieces = (recording.samples for recording in chain([first], recordings))
    if not source.is_file():
        return first.signal, sources.from_device(pieces)
    # After a restart a recording goes on from where the clock now stands, as a device would.
    name = f"start of {source.resolve()}"
    start_us = int(outbox.kept(name) or sources.now_us())
    outbox.put([], {name: str(start_us).encode()})
    return first.signal, sources.from_file(pieces, start_us)


def _keep_in_touch(edge: Edge, over: Event) -> None:
    trouble = ""
    while True:
        edge.has_news.wait(CHECK_IN_EVERY_S)
        edge.has_news.clear()
        if over.is_set():
            return
        try:
            edge.sync()
        except Exception as error:
            # Whatever it is, decisions stay on disk, and this thread must live to send them.
            if trouble != (trouble := str(error)):
                logger.warning("%s Decisions are kept meanwhile.", error)
            time.sleep(1)
        else:
            trouble = ""
