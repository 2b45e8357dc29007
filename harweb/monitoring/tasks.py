"""The tasks on batches. Celery runs them in a cluster, and a thread does in embedded mode."""

import logging
from datetime import datetime
from time import monotonic, sleep

from django.conf import settings
from django.utils import timezone

from devices.merging import merge_old
from harweb.alerts.notifications import paging
from harweb.celery import app
from harweb.monitoring import overload
from harweb.monitoring.recognise import recognise_pending
from harweb.monitoring.sweep import sweep_deadlines
from harweb.monitoring.wakeup import note_awake, wake_recogniser
from recognition import checkpoints

logger = logging.getLogger(__name__)

# However long the backlog, deadlines are looked at this often.
TURN_S = 0.5
LOOKS_AGAIN_S = 0.02


@app.task
def recognise() -> None:
    note_awake()
    _recognise_for(TURN_S)


def _recognise_for(seconds: float) -> None:
    stop = monotonic() + seconds
    while True:
        if recognise_pending(now=(now := timezone.now())):
            _page(now)
        elif settings.CLUSTER and checkpoints.has_many():
            # Its sensors' next wake-up may go to another worker, which would leave them to it.
            sleep(LOOKS_AGAIN_S)
        else:
            return
        if monotonic() > stop:
            wake_recogniser()
            return


def _page(now: datetime) -> None:
    try:
        paging.page_if_raised(now=now)
    except Exception:
        # The sweep tries again, and it must run whatever went wrong here.
        logger.exception("A new alert could not be pushed at once")


@app.task
def sweep() -> None:
    _recognise_for(0)
    sweep_deadlines(now=timezone.now())


@app.task
def merge_batches() -> None:
    overload.forget_jolts(now=timezone.now())
    merge_old(now=timezone.now())
