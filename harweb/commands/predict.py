from itertools import chain
from pathlib import Path

import click

from harweb.commands import whereabouts
from harweb.commands.shared import (
    FILE,
    PREDICTION_HEADER,
    prediction_rows,
    takes_paths,
    takes_reader,
    write_csv,
)
from pipeline import bundles, streams
from pipeline.errors import InputError
from pipeline.formats import Reader


@click.command("predict")
@click.option("--model", type=FILE, help="A bundle that harweb train wrote.")
@click.option("--method", type=whereabouts.ANY_METHOD, help="A method that needs no training.")
@takes_reader
@takes_paths
def command(model: Path | None, method: str | None, reader: Reader, paths: list[Path]) -> None:
    """Print the decisions that a live ward would get for each PATH, a file or a folder."""
    if (model is None) == (method is None):
        raise InputError("Give either --model or --method.")
    if whereabouts.is_asked_for(method, reader):
        whereabouts.predict(reader.find(paths))
        return
    bundle = bundles.read(model) if model else None
    header = [PREDICTION_HEADER]
    for path in reader.find(paths):
        pieces = reader.pieces(path)
        first = next(pieces)
        bundle = bundle or bundles.untrained(str(method), first.signal)
        for decisions in streams.follow(bundle.model_for(first), chain([first], pieces)):
            write_csv(chain(header, prediction_rows(first, decisions)))
            header = []
