"""Django's own subcommands."""

import click

from harweb.commands import server
from harweb.core import startup
from pipeline.errors import InputError

NEED_TABLES = ("createsuperuser", "changepassword")


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": []})
@server.takes_data_dir
@click.argument("words", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def command(ctx: click.Context, words: tuple[str, ...]) -> None:
    startup.set_up_django()
    from django.core.management import execute_from_command_line, get_commands

    name = str(ctx.info_name)
    if name not in get_commands():
        raise InputError(f"There is no command {name!r}; harweb --help lists them.")
    if name in NEED_TABLES:
        startup.migrate()
    execute_from_command_line(["harweb", name, *words])
