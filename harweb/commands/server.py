"""Starting Django and the web server, for the subcommands that need them."""

import gc
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pipeline.errors import InputError

MIGRATION_LOCK = 0x68617277


def _use_data_dir(ctx: click.Context, param: click.Parameter, folder: Path | None) -> None:
    if folder:
        os.environ["HARWEB_DATA_DIR"] = str(folder)


takes_data_dir = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    callback=_use_data_dir,
    expose_value=False,
    help="Where the embedded database and the secret key are kept.",
)


def set_up_django() -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "harweb.settings")
    # The database holds residents' records, whatever the folder's own permissions.
    os.umask(0o077)
    # Live work is many small arrays, on which a pool of threads only spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        django.setup()
    except (ImproperlyConfigured, ValueError) as error:
        raise InputError(f"A setting is wrong: {error}") from error
    # By default the collector walks the whole heap every few seconds, and stalls an alert for it.
    gc.set_threshold(50_000, 20, 100)


@contextmanager
def database_errors() -> Iterator[None]:
    from django.db import OperationalError

    try:
        yield
    except OperationalError as error:
        raise InputError(f"The database cannot be used: {error}.") from error


def migrate() -> None:
    """Bring the database up to date, one process at a time."""
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    with database_errors(), connection.cursor() as cursor:
        if is_shared := connection.vendor == "postgresql":
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)
        if is_shared:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
    connection.close()


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}.") from error
    # Without this, a small answer can wait 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(listener: socket.socket, on_ready: Callable[[], None], **options: Any) -> None:
    import uvicorn

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            on_ready()

    config = uvicorn.Config(
        "harweb.asgi:application",
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="on",
        ws_max_size=4096,
        ws_per_message_deflate=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=3,
        **options,
    )
    try:
        Server(config).run([listener])
    except KeyboardInterrupt:
        click.echo("Stopped.", err=True)
