from pathlib import Path

import click

from harweb.commands.shared import FILE, write_csv
from pipeline import bundles
from pipeline.formats.cells import as_cell


@click.command("rules")
@click.argument("model", type=FILE)
def command(model: Path) -> None:
    """Print the rules of MODEL, a cpe-ipca or ppsa bundle: each activity's best come first."""
    rules = next(iter(bundles.read(model).models.values())).rule_table().round(4)
    rules["activity"] = rules["activity"].map(as_cell)
    write_csv([rules.columns, *rules.itertuples(index=False)])
