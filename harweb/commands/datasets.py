from pathlib import Path

import click

from harweb.commands.shared import progress_bar
from pipeline.datasets import DATASETS, fetch
from pipeline.errors import InputError


@click.command("datasets")
@click.argument("names", metavar="[NAME]...", nargs=-1, type=click.Choice(list(DATASETS)))
@click.option(
    "--to",
    type=click.Path(file_okay=False, path_type=Path),
    default="data",
    show_default=True,
    help="Each set becomes a folder in this one.",
)
@click.option("--mirror", metavar="URL", help="Download URL/NAME.zip instead of the public copy.")
def command(names: tuple[str, ...], to: Path, mirror: str | None) -> None:
    """List the public data sets and their terms, or download and unpack each NAME."""
    if not names:
        click.echo("\n\n".join(map(_about, DATASETS)))
    for name in names:
        if not (mirror or DATASETS[name].downloadable):
            raise InputError(
                f"{name} has no stable address; fetch it by hand from {DATASETS[name].source}."
            )
    for name in names:
        if (folder := to / name).exists():
            click.echo(f"{folder} is there already, and is left as it is.", err=True)
        else:
            url = f"{mirror.rstrip('/')}/{name}.zip" if mirror else DATASETS[name].source
            click.echo(_about(name), err=True)
            with progress_bar() as progress:
                fetch(url, folder, progress)
        click.echo(folder)


def _about(name: str) -> str:
    dataset = DATASETS[name]
    how = f"harweb datasets {name}" if dataset.downloadable else f"by hand, from {dataset.source}"
    return (
        f"{name}: {dataset.what}\n  Format:  {dataset.format}\n  Made by: {dataset.makers}\n"
        f"  Terms:   {dataset.terms}\n  Get it:  {how}"
    )
