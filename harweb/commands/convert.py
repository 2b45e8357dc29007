from pathlib import Path

import click

from harweb.commands.power import report_skipped
from harweb.commands.shared import FILE, takes_reader, write_csv
from pipeline.formats import Reader
from pipeline.formats.power.reader import PowerReader


@click.command("convert")
@takes_reader
@click.argument("file", type=FILE)
def command(reader: Reader, file: Path) -> None:
    """Print FILE's decoded samples as CSV, with the unit in each column's name."""
    write_csv(reader.rows(file))
    if isinstance(reader, PowerReader):
        report_skipped(reader)
