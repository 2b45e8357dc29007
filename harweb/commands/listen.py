import asyncio
import signal

import click

from harweb.commands import server
from harweb.core import startup


@click.command("listen")
@server.takes_data_dir
def command() -> None:
    """Run the PMU, MQTT and LLRP listeners in a process of their own.

    Start harweb serve with --no-listeners, or it takes them whenever it finds them free.
    """
    startup.set_up_django()
    startup.migrate()
    from harweb.listeners.supervisor import Supervisor

    supervisor = Supervisor()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: supervisor.stopping.set())
    click.echo("Running the listeners that are set up under Devices.", err=True)
    asyncio.run(supervisor.run())
