import os
import socket
import ssl
from ipaddress import ip_address
from pathlib import Path

import click

from harweb.commands import server
from harweb.commands.shared import FILE
from harweb.core import startup
from pipeline.errors import InputError


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@server.takes_data_dir
@click.option("--certfile", type=FILE, help="A TLS certificate, in PEM.")
@click.option("--keyfile", type=FILE, help="Its private key, unless the same file holds it.")
@click.option("--no-listeners", is_flag=True, help="Leave the listeners to harweb listen.")
def command(
    host: str, port: int, certfile: Path | None, keyfile: Path | None, no_listeners: bool
) -> None:
    """Run the server.

    Beyond this machine it needs TLS: give --certfile, or put a proxy in front and set
    HARWEB_URL to the https:// address that people use.
    """
    try:
        address = ip_address(socket.getaddrinfo(host, port)[0][4][0])
    except OSError as error:
        raise InputError(f"The host {host} is not known: {error.strerror}.") from error
    url = os.environ.get("HARWEB_URL", "")
    if not (address.is_loopback or certfile or url.startswith("https://")):
        raise InputError(
            "Residents' data must not cross a network in the clear: give --certfile, "
            "or set HARWEB_URL to the https:// address of a proxy."
        )
    if certfile:
        try:
            ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(certfile, keyfile)
        except ssl.SSLError as error:
            raise InputError(
                f"{certfile} and its key are not a PEM pair; check --keyfile."
            ) from error
    listener = server.listen(host, port)
    if not url:
        name = socket.getfqdn() if address.is_unspecified else f"[{host}]" if ":" in host else host
        url = f"{'https' if certfile else 'http'}://{name}:{listener.getsockname()[1]}"
        os.environ["HARWEB_URL"] = url
    startup.set_up_django()
    startup.migrate()
    from harweb.accounts.models import User

    lines = [f"harweb is at {url}"]
    if not User.objects.exists():
        lines.append("There is no account yet: run harweb createsuperuser.")
    server.serve(
        listener, lambda: click.echo("\n".join(lines)), ssl_certfile=certfile, ssl_keyfile=keyfile
    )
