from itertools import chain
from pathlib import Path

import click

from harweb.commands import whereabouts
from harweb.commands.shared import (
    FILE,
    PREDICTION_HEADER,
    each_readable,
    model_chooser,
    prediction_rows,
    takes_method_options,
    takes_paths,
    takes_reader,
    write_csv,
)
from pipeline import bundles, streams
from pipeline.errors import InputError
from pipeline.formats import Reader
from pipeline.options import Options


@click.command("predict")
@click.option("--model", type=FILE, help="A bundle that harweb train wrote.")
@click.option("--method", type=whereabouts.ANY_METHOD, help="A method that needs no training.")
@click.option("--explain", is_flag=True, help="Add a note, such as the rules that matched.")
@takes_method_options
@takes_reader
@takes_paths
def command(
    model: Path | None,
    method: str | None,
    explain: bool,
    options: Options,
    reader: Reader,
    paths: list[Path],
) -> None:
    """Print the decisions that a live ward would get for each PATH, a file or a folder."""
    if (model is None) == (method is None):
        raise InputError("Give either --model or --method.")
    if whereabouts.is_asked_for(method, reader):
        if options:
            raise InputError("whereabouts takes no --option.")
        whereabouts.predict(reader.find(paths))
        return
    choose = model_chooser(bundles.read(model) if model else None, str(method), options)
    header = [(*PREDICTION_HEADER, "note") if explain else PREDICTION_HEADER]

    def predict(path: Path) -> None:
        pieces = reader.pieces(path)
        first = next(pieces)
        try:
            chosen = choose(first)
        except InputError as error:
            # The command is wrong, and not this file: the others would fare no better.
            raise click.UsageError(str(error)) from error
        for decisions in streams.follow(chosen, chain([first], pieces)):
            write_csv(chain(header, prediction_rows(first, decisions, notes=explain)))
            header.clear()

    each_readable(reader.find(paths), predict)
