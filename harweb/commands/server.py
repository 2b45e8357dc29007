"""Starting the web server, for the subcommands that need it."""

import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pipeline.errors import InputError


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


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}.") from error
    # Without this, a small answer can wait 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    listener: socket.socket,
    on_ready: Callable[[], None],
    on_stop: Callable[[], None] = lambda: None,
    **options: Any,
) -> None:
    import uvicorn
    from django.conf import settings

    from harweb.operations.warm_up import warm_up

    warm_up(recognises=not settings.CLUSTER)

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            on_ready()

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            on_stop()
            await super().shutdown(sockets)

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
