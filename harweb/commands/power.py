import math
from pathlib import Path

import click

from harweb.commands.shared import FILE, takes_reader, write_csv
from pipeline.errors import InputError
from pipeline.formats import Reader
from pipeline.formats.cells import as_cell
from pipeline.formats.power.reader import PowerReader
from pipeline.formats.power.recorded import changes
from pipeline.phrases import in_words
from pipeline.power.judge import Limits
from pipeline.reasons import REASONS


def _positive(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("it must be a number above 0.")
    return value


def report_skipped(reader: PowerReader) -> None:
    for what, count in reader.skipped.items():
        click.echo(f"Skipped {what}: {count}", err=True)


@click.command("power")
@takes_reader
@click.option(
    "--nominal-volts", required=True, type=float, callback=_positive, help="Phase to neutral."
)
@click.option(
    "--rated-amps",
    type=float,
    callback=_positive,
    help="The breaker's rating. Without it, no overcurrent or short circuit can be told.",
)
@click.argument("file", type=FILE)
def command(reader: Reader, nominal_volts: float, rated_amps: float | None, file: Path) -> None:
    """Print each phase's state as CSV. A row holds until that channel's next."""
    if not isinstance(reader, PowerReader):
        raise InputError("That format holds no power readings; use c37118 or power-csv.")
    found = changes(reader.readings(file), Limits(nominal_volts, rated_amps), reader.unused(file))
    rows = [
        (round(time_s, 6), as_cell(channel), verdict.state, in_words(verdict.reason, REASONS))
        for time_s, channel, verdict in sorted(found, key=lambda change: change[0])
    ]
    if not rows:
        raise InputError(f"{file} has no voltage channel.")
    write_csv([("time_s", "channel", "state", "reason"), *rows])
    report_skipped(reader)
