import time
import warnings
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name

import click

from harweb.commands.shared import progress_bar, write_csv
from harweb.research.papers import PAPERS


@click.command("reproduce")
@click.argument("paper", type=click.Choice([*PAPERS, "all"]))
@click.argument("data", type=click.Path(file_okay=False, path_type=Path))
@click.option("--quick", is_flag=True, help="Use part of the data, and train briefly.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default=".",
    help="The folder to write to; by default this one.",
)
def command(paper: str, data: Path, quick: bool, out: Path) -> None:
    """Write a paper's tables beside ours, as a page and as CSV. DATA holds the data sets."""
    from sklearn.exceptions import ConvergenceWarning

    from harweb.research.papers import common, pages

    out.mkdir(parents=True, exist_ok=True)
    for name in PAPERS if paper == "all" else [paper]:
        began_s = time.process_time()
        # Training is cut short on purpose, and each page says by how much.
        quiet = warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
        with progress_bar(lines=True) as progress, quiet:
            found = resolve_name(PAPERS[name])(common.Run(data, quick, progress))
        made = (
            f"By harweb reproduce {name} DATA{' --quick' * quick}, version {version('harweb')}, "
            f"in {time.process_time() - began_s:.0f} s of CPU time."
        )
        stem = out / f"{name}{'-quick' * quick}"
        with stem.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
            write_csv(pages.csv_rows(found), file)
        click.echo(stem.with_suffix(".csv"))
        stem.with_suffix(".html").write_text(pages.html(found, made, quick=quick), encoding="utf-8")
        click.echo(stem.with_suffix(".html"))
