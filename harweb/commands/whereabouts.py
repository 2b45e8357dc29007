"""What ``predict`` and ``evaluate`` do with the events of room sensors."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

from harweb.commands.shared import PREDICTION_HEADER, check_writable, each_readable, write_csv
from pipeline.activities import UNKNOWN
from pipeline.errors import InputError
from pipeline.evaluation.nights import TITLES, NightScores, score_nights
from pipeline.formats import Reader
from pipeline.formats.cells import as_cell
from pipeline.formats.events_csv import EventsCsv, companion, read_home, read_truth
from pipeline.methods import METHODS
from pipeline.recording import US_PER_S
from pipeline.rooms.recorded import METHOD, follow
from pipeline.rooms.whereabouts import Verdict

ANY_METHOD = click.Choice([*METHODS, METHOD])
HOMES_A_TABLE = 4


def is_asked_for(method: str | None, reader: Reader) -> bool:
    if (method == METHOD) != isinstance(reader, EventsCsv):
        raise InputError(f"--method {METHOD} and --format events-csv work only with each other.")
    return method == METHOD


def predict(files: Sequence[Path]) -> None:
    header = [PREDICTION_HEADER]

    def predict_home(path: Path) -> None:
        write_csv([*header, *_rows(path, follow(*read_home(path)))])
        header.clear()

    each_readable(files, predict_home)


def evaluate(files: Sequence[Path], predictions: Path | None, *, as_json: bool) -> None:
    labelled = [path for path in files if companion(path, "truth.csv")]
    if not labelled:
        raise InputError(f"{files[0]} needs a truth.csv beside it, which says where they were.")
    beside = [companion(path, name) for path in files for name in ("sensors.csv", "truth.csv")]
    check_writable([predictions], inputs=[*files, *beside])
    if skipped := len(files) - len(labelled):
        click.echo(f"Homes left out for having no truth.csv: {skipped}.", err=True)
    names = [path.resolve().parent.name for path in labelled]
    if len(set(names)) < len(names):
        names = list(map(str, labelled))
    name_of = dict(zip(labelled, names, strict=True))
    rows: list[Sequence[object]] = []

    def score(path: Path) -> NightScores:
        verdicts = follow(*read_home(path))
        scores = score_nights(verdicts, read_truth(path), verdicts[0].time_us)
        rows.extend(_rows(path, verdicts))
        return scores

    homes = {name_of[path]: scores for path, scores in each_readable(labelled, score).items()}
    if predictions:
        with predictions.open("w", newline="", encoding="utf-8") as file:
            write_csv([PREDICTION_HEADER, *rows], file)
    if as_json:
        click.echo(msgspec.json.encode({"method": METHOD, "split": "no training", "homes": homes}))
    else:
        _print(homes)


def _rows(path: Path, verdicts: Sequence[Verdict]) -> Iterator[Sequence[object]]:
    file = as_cell(str(path), guard="./")
    for time_us, where, sure, _ in verdicts:
        confidence = 1.0 if sure else 0.0 if where == UNKNOWN else 0.5
        yield file, (time_us - verdicts[0].time_us) / US_PER_S, where, confidence


def _print(homes: dict[str, NightScores]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"{METHOD}: no training")
    for first in range(0, len(homes), HOMES_A_TABLE):
        names = list(homes)[first : first + HOMES_A_TABLE]
        table = Table("", box=box.SIMPLE_HEAD, show_edge=False)
        for name in names:
            table.add_column(name, justify="right", overflow="fold")
        for figure, title in TITLES.items():
            values = (getattr(homes[name], figure) for name in names)
            table.add_row(title, *("-" if value is None else str(value) for value in values))
        console.print("", table)
