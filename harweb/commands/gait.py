from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import click

from harweb.commands.shared import each_readable, takes_paths, takes_reader, write_csv
from pipeline.errors import InputError
from pipeline.formats import Reader
from pipeline.formats.cells import as_cell
from pipeline.recording import Samples
from pipeline.signals import IMU
from pipeline.wearable import gait
from pipeline.wearable.gait.totals import Totals, seconds, totals, worn

HEADERS = {
    "walks": gait.Walk._fields,
    "sit-to-stands": ("start_s", "end_s", "duration_s"),
    "totals": ("worn_hours", *Totals._fields),
}


@click.command("gait")
@click.option(
    "--list",
    "listed",
    type=click.Choice(list(HEADERS)),
    default="walks",
    show_default=True,
    help="A row for each walk, each sit-to-stand, or each file.",
)
@takes_reader
@takes_paths
def command(listed: str, reader: Reader, paths: list[Path]) -> None:
    """Print the walks in each PATH, a file or a folder, from a sensor on the waist or chest.

    Times are in seconds from the file's first sample.
    """
    header = [("file", *HEADERS[listed])]

    def measure(path: Path) -> None:
        pieces = reader.pieces(path)
        first = next(pieces)
        if first.signal is not IMU:
            raise click.UsageError("Gait is measured from a wearable's file, such as imu-csv.")
        zero_us = first.samples.time_us[0]
        samples = (piece.samples for piece in chain([first], pieces))
        hours = gait.by_the_hour(Samples(own.time_us - zero_us, own.values) for own in samples)
        found = gait.joined(hour for _, hour in hours)
        if not found.sensed:
            raise InputError("It has no three seconds without a gap, so no walk could be seen.")
        file = as_cell(first.name, guard="./")
        rows = ([None if n is None else round(n, 2) for n in row] for row in _rows(found, listed))
        write_csv([*header, *([file, *row] for row in rows)])
        header.clear()

    each_readable(reader.find(paths), measure)


def _rows(found: gait.Gait, listed: str) -> Iterable[Sequence[float | None]]:
    if listed == "walks":
        return found.walks
    if listed == "sit-to-stands":
        return [(start_s, start_s + length_s, length_s) for start_s, length_s in found.rises]
    found = worn(found)
    return [(seconds(found.sensed) / 3600, *totals(found))]
