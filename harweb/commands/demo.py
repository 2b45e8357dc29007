import os
from pathlib import Path

import click
from platformdirs import user_data_path

from harweb.commands import server
from harweb.core import startup
from pipeline.errors import InputError

DEFAULT_PORT = 8000


@click.command("demo")
@click.option("--port", type=click.IntRange(0, 65535), help="By default 8000, or else a free one.")
@click.option("--data-dir", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--recordings",
    type=click.Path(exists=True, path_type=Path),
    help="A folder of older-people trials, to train on some and replay the others, or of homes' "
    "room sensors (events-csv), to replay.",
)
@click.option(
    "--speed",
    default=1.0,
    type=click.FloatRange(0, min_open=True),
    help="Make rests this many times shorter. Movements keep their pace.",
)
def command(port: int | None, data_dir: Path | None, recordings: Path | None, speed: float) -> None:
    """Run a ward of simulated residents on this machine."""
    try:
        listener = server.listen("127.0.0.1", DEFAULT_PORT if port is None else port)
    except InputError:
        if port is not None:
            raise
        listener = server.listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    name = "harweb-demo-recordings" if recordings else "harweb-demo"
    if recordings and any(recordings.rglob("events.csv")):
        name = f"harweb-demo-{recordings.resolve().name}"
    folder = data_dir or user_data_path(name)
    # Whatever this shell is set up for, the demo never touches a real home's services.
    for variable in ("DATABASE_URL", "REDIS_URL", "HARWEB_SECRET_KEY", "HARWEB_LISTENERS"):
        os.environ.pop(variable, None)
    os.environ.update(HARWEB_DATA_DIR=str(folder), HARWEB_DEMO="true", HARWEB_URL=url)
    startup.set_up_django()
    from harweb.demo.stage import Stage

    stage = Stage(url, recordings, speed)
    click.echo("Setting up the demo ward…", err=True)
    startup.migrate()
    stage.prepare()
    server.serve(listener, stage.open, stage.closing.set)
