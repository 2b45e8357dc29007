from pathlib import Path

import click

from harweb.commands.shared import (
    METHOD,
    NEW_FILE,
    check_writable,
    progress_bar,
    read_each,
    takes_activities,
    takes_method_options,
    takes_paths,
    takes_reader,
)
from pipeline import bundles
from pipeline.evaluation.splits import only_activities
from pipeline.formats import Reader
from pipeline.options import Options


@click.command("train")
@click.option("--method", required=True, type=METHOD)
@takes_method_options
@takes_activities
@takes_reader
@click.option("--out", required=True, type=NEW_FILE, help="Where to write the model bundle.")
@takes_paths
def command(
    method: str,
    options: Options,
    activities: str | None,
    reader: Reader,
    out: Path,
    paths: list[Path],
) -> None:
    """Fit a model to the labelled recordings in each PATH, a file or a folder."""
    files = reader.find(paths)
    check_writable([out], inputs=files)
    recordings = list(read_each(reader, files, labels=True).values())
    if activities:
        recordings = only_activities(recordings, activities)
    with progress_bar() as progress:
        bundle = bundles.train(method, recordings, options, progress)
    out.write_bytes(bundles.pack(bundle))
    click.echo(f"Trained {method} on {len(recordings)} recordings, and wrote {out}.", err=True)
