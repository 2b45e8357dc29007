"""The cluster's Celery processes, started with the options that harweb relies on."""

import os
import sys
from contextlib import suppress
from functools import partial

import click

from harweb.celery import LIVE, QUEUES, RECOGNISE, app, load_tasks
from harweb.commands import server
from harweb.core import startup
from pipeline.errors import InputError


def _join_cluster() -> None:
    if not os.environ.get("REDIS_URL"):
        raise InputError(
            "Set DATABASE_URL and REDIS_URL; without them harweb serve does this work."
        )
    startup.set_up_django()
    startup.migrate()


def _give_way() -> None:
    os.nice(15)
    # Even a nice process finishes its slice, and a live round waits for one at each of its queries.
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _start_recognising() -> None:
    from harweb.core.threads import run_task
    from harweb.monitoring.wakeup import work_when_woken
    from harweb.operations.warm_up import warm_up

    warm_up(recognises=True)
    load_tasks()
    work_when_woken(partial(run_task, RECOGNISE))


@click.command("worker")
@click.option("--queue", type=click.Choice(QUEUES), default=LIVE, show_default=True)
@server.takes_data_dir
def worker(queue: str) -> None:
    """Run one Celery worker. A cluster needs one for each queue; add live ones for more cores."""
    if queue != LIVE:
        _give_way()
    _join_cluster()
    if queue == LIVE:
        _start_recognising()
    options = ["--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--queues={queue}", *options])


@click.command("beat")
@server.takes_data_dir
def beat() -> None:
    """Run Celery beat, which starts the sweep each second, and the slower jobs."""
    _join_cluster()
    app.start(["--quiet", "beat", "--max-interval=1"])
