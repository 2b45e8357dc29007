"""The tasks on batches. Workers run them in a cluster, and threads do in embedded mode."""

import logging
from datetime import datetime
from threading import Lock
from time import monotonic

from django.utils import timezone

from devices.merging import merge_old
from harweb.alerts.notifications import paging
from harweb.celery import app
from harweb.core.turns import in_turn
from harweb.monitoring import overload
from harweb.monitoring.recognise import recognise_pending
from harweb.monitoring.sweep import sweep_deadlines
from harweb.monitoring.wakeup import wake_recogniser

logger = logging.getLogger(__name__)

# However long the backlog, deadlines are looked at this often.
TURN_S = 0.5
# A live worker has a thread for each. If recognising hangs, the sweep's heartbeat must stop too.
_one_at_a_time = Lock()


@app.task
def recognise() -> None:
    with _one_at_a_time:
        _recognise_for(TURN_S)


def _recognise_for(seconds: float) -> None:
    stop = monotonic() + seconds
    while _recognise_round():
        if monotonic() > stop:
            wake_recogniser()
            return


@in_turn()
def _recognise_round() -> int:
    if covered := recognise_pending(now=(now := timezone.now())):
        _page(now)
    return covered


def _page(now: datetime) -> None:
    try:
        paging.page_if_raised(now=now)
    except Exception:
        # The sweep tries again, and it must run whatever went wrong here.
        logger.exception("A new alert could not be pushed at once")


@app.task
def sweep() -> None:
    with _one_at_a_time:
        _recognise_for(0)
        with in_turn():
            sweep_deadlines(now=timezone.now())


@app.task
def merge_batches() -> None:
    overload.forget_jolts(now=timezone.now())
    merge_old(now=timezone.now())
