"""The ``harweb`` command. A subcommand is imported only when it runs, so help is quick."""

import gc
from pkgutil import resolve_name

import click

from harweb.commands import REFUSED_A_FILE
from pipeline.errors import InputError

COMMANDS = {
    "demo": ("demo:command", "Run a ward of simulated residents."),
    "serve": ("serve:command", "Run the server."),
    "worker": ("workers:worker", "Run a Celery worker, in a cluster."),
    "beat": ("workers:beat", "Run Celery beat, in a cluster."),
    "listen": ("listen:command", "Run the PMU, MQTT and LLRP listeners on their own."),
    "doctor": ("operations:doctor", "Check settings, services, clocks, disk and models."),
    "backup": ("operations:backup", "Write everything to one file."),
    "restore": ("operations:restore", "Fill a new database from a backup."),
    "bench": ("bench:command", "Measure how many sensors this machine can hold."),
    "replay": ("replay:command", "Send recordings to a server, as a gateway would."),
    "edge": ("edge:command", "Recognise beside a sensor, and send only decisions."),
    "convert": ("convert:command", "Print a file's decoded samples as CSV."),
    "power": ("power:command", "Print the states of a metered circuit as CSV."),
    "train": ("train:command", "Fit a model to labelled recordings."),
    "predict": ("predict:command", "Print a model's decisions about recordings as CSV."),
    "gait": ("gait:command", "Print the walks and sit-to-stands in a wearable's file as CSV."),
    "evaluate": ("evaluate:command", "Score a method on recordings that it has not seen."),
    "rules": ("rules:command", "Print the rules of a UWB model as CSV."),
    "reproduce": ("reproduce:command", "Write a paper's tables beside ours."),
    "datasets": ("datasets:command", "List the public data sets, or download them."),
}


class Refusal(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # By default the collector walks the whole heap every few seconds, and stalls an alert.
        gc.set_threshold(50_000, 20, 100)
        # Any other name may be one of Django's, such as migrate or changepassword.
        place = COMMANDS[cmd_name][0] if cmd_name in COMMANDS else "manage:command"
        command: click.Command = resolve_name(f"harweb.commands.{place}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except InputError as error:
            raise Refusal(str(error)) from error
        except click.UsageError as error:
            raise Refusal(error.format_message()) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise Refusal(f"{error.filename}: {error.strerror}.") from error
        if ctx.meta.get(REFUSED_A_FILE):
            ctx.exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="harweb")
def main() -> None:
    """Activity monitoring for care homes and geriatric wards, without cameras."""
