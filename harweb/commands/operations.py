from pathlib import Path

import click

from harweb.commands import server
from harweb.commands.shared import FILE, progress_bar
from harweb.core import startup

COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command("doctor")
@server.takes_data_dir
def doctor() -> None:
    """Check the settings, services, clocks, disk and models. It exits 1 if any has failed."""
    startup.set_up_django()
    from harweb.operations.doctor import examine

    levels = set()
    for topic, (level, text) in examine():
        click.echo(f"{click.style(f'{level:<8}', COLOURS[level])}{topic:<10}{text}")
        levels.add(level)
    raise SystemExit(int("failed" in levels))


@click.command("backup")
@server.takes_data_dir
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write everything to FILE, models and open alerts included. The ward can run meanwhile."""
    startup.set_up_django()
    from harweb.operations.backup import back_up

    with startup.database_errors(), progress_bar() as progress:
        rows = back_up(file.resolve(), progress)
    click.echo(
        f"Wrote {rows:,} rows to {file}. It holds residents' records: keep it safe.", err=True
    )


@click.command("restore")
@server.takes_data_dir
@click.argument("file", type=FILE)
def restore(file: Path) -> None:
    """Fill a new, empty database from FILE, in either mode."""
    startup.set_up_django()
    from harweb.operations import backup

    with startup.database_errors(), progress_bar(lines=True) as progress:
        rows = backup.restore(file, progress)
    click.echo(f"Restored {rows:,} rows.", err=True)
