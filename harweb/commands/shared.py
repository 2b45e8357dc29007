"""Arguments and output that several subcommands have in common."""

import csv
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from itertools import islice, repeat
from pathlib import Path
from typing import Any, TextIO, TypeVar

import click
from rich.console import Console
from rich.progress import Progress as ProgressBar

from harweb.commands import REFUSED_A_FILE
from pipeline import bundles
from pipeline.errors import InputError
from pipeline.formats import FORMATS, Reader, reader_named
from pipeline.formats.cells import as_cell
from pipeline.methods import METHODS
from pipeline.options import Options, parse_options
from pipeline.placements import Placed
from pipeline.recogniser import Decisions, Progress, Recogniser
from pipeline.recording import US_PER_S, Recording
from pipeline.signals import IMU
from pipeline.wearable.placing import placed

PREDICTION_HEADER = ("file", "time_s", "activity", "confidence")

T = TypeVar("T")


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if wrong := [text for text in given if "=" not in text]:
        raise click.BadParameter(f"write {wrong[0]!r} as NAME=VALUE.")
    return dict(text.split("=", 1) for text in given)


def takes_reader(command: Callable[..., None]) -> Callable[..., None]:
    """Add ``--format`` and its options, and pass the command a ``reader``."""

    @click.option("--format", "name", required=True, type=click.Choice(list(FORMATS)))
    @click.option(
        "--format-option",
        "-f",
        "format_options",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_pairs,
        help="A setting of the format.",
    )
    @wraps(command)
    def with_reader(name: str, format_options: dict[str, str], **rest: Any) -> None:
        command(reader=reader_named(name, format_options), **rest)

    return with_reader


def takes_uplink(command: Callable[..., None]) -> Callable[..., None]:
    """Add ``--url`` and ``--key``, and pass the command an ``uplink``."""

    @click.option("--url", required=True, help="The server's address.")
    @click.option(
        "--key",
        required=True,
        envvar="HARWEB_GATEWAY_KEY",
        show_envvar=True,
        help="A gateway's key.",
    )
    @wraps(command)
    def with_uplink(url: str, key: str, **rest: Any) -> None:
        from harweb.gateway.client import Uplink

        command(uplink=Uplink(url, key), **rest)

    return with_uplink


METHOD = click.Choice(list(METHODS))
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
takes_paths = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(True, path_type=Path)
)
takes_method_options = click.option(
    "--option",
    "-o",
    "options",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_pairs,
    help="A variant or setting of the method.",
)
takes_activities = click.option(
    "--activities", metavar="A,B,...", help="Learn and score only these labels."
)


def each_readable(files: Sequence[Path], work: Callable[[Path], T]) -> dict[Path, T]:
    """Do ``work`` on each file. One that is refused is named, and the others are still done.

    The command then ends with status 2, or at once if every file was refused.
    """
    done = {}
    for path in files:
        try:
            done[path] = work(path)
        except InputError as error:
            _refuse(path, str(error))
        except OSError as error:
            if error.filename is None:
                raise
            _refuse(path, f"{error.filename}: {error.strerror}.")
    if not done:
        raise click.exceptions.Exit(2)
    return done


def _refuse(path: Path, reason: str) -> None:
    click.echo(f"Error: {reason if str(path) in reason else f'{path}: {reason}'}", err=True)
    click.get_current_context().meta[REFUSED_A_FILE] = True


def read_each(reader: Reader, files: Sequence[Path], *, labels: bool) -> dict[Path, Recording]:
    return each_readable(files, lambda path: reader.read(path, labels=labels))


def model_chooser(
    bundle: bundles.Bundle | None, method: str, options: Options
) -> Callable[[Recording], Recogniser]:
    """Return what gives each recording its model: the bundle's, or else the untrained one."""
    if others := sorted(set(options) - set(Placed.__struct_fields__)):
        raise InputError(
            f"Nothing is trained here, so there is no option {others[0]}; "
            "the only one is a wearable's placement."
        )
    placement = parse_options(options, Placed).placement

    def choose(recording: Recording) -> Recogniser:
        if placement and recording.signal != IMU:
            raise InputError(f"Only a wearable has a placement, and {recording.name} is not one.")
        model = (bundle or bundles.untrained(method, recording.signal)).model_for(recording)
        return placed(model, placement or "")

    return choose


def check_writable(outputs: Iterable[Path | None], *, inputs: Iterable[Path | None]) -> None:
    """Refuse, before a long job, a file that can't be written or that would replace an input."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if not path.parent.is_dir():
            raise InputError(f"The folder {path.parent} does not exist.")
        if path.resolve() in taken:
            raise InputError(f"{path} is already in use by this command; write to another file.")
        taken.add(path.resolve())


@contextmanager
def progress_bar(*, lines: bool = False) -> Iterator[Progress]:
    """Show a long job's progress on standard error: a bar in a terminal, or else ``lines``."""
    console = Console(stderr=True)
    if lines and not console.is_terminal:
        yield lambda stage, done: click.echo(f"{done:4.0%} {stage}", err=True)
        return
    bar = ProgressBar(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
    with bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)


def write_csv(rows: Iterable[Sequence[object]], file: TextIO | None = None) -> None:
    """Write many rows at a time, since a terminal or an unbuffered stream is slow to take each."""
    left = iter(rows)
    while some := list(islice(left, 1000)):
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(some)
        (file or sys.stdout).write(text.getvalue())


def prediction_rows(
    recording: Recording, decisions: Decisions, *, notes: bool = False
) -> Iterator[Sequence[object]]:
    time_s = (decisions.time_us - recording.samples.time_us[0]) / US_PER_S
    file = as_cell(recording.name, guard="./")
    activities = decisions.activity.tolist()
    cells = {activity: as_cell(activity) for activity in set(activities)}
    confidence = decisions.confidence.astype(float).round(4)
    why = [map(as_cell, decisions.note.tolist())] if notes else []
    return zip(repeat(file), time_s.tolist(), map(cells.get, activities), confidence.tolist(), *why)
