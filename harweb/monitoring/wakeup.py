"""Wake a worker, off the request's thread. A lost wake-up costs one sweep's wait."""

import logging
from functools import cache
from threading import Event, Thread

from django.conf import settings

logger = logging.getLogger(__name__)

RECOGNISE = "harweb.monitoring.tasks.recognise"
batches_waiting = Event()


def wake_recogniser() -> None:
    batches_waiting.set()
    if settings.CLUSTER:
        _start_publisher()


@cache
def _start_publisher() -> None:
    Thread(target=_publish, name="wake-up", daemon=True).start()


def _publish() -> None:
    from harweb.celery import app

    while batches_waiting.wait():
        batches_waiting.clear()
        try:
            app.send_task(RECOGNISE, expires=5, retry=False)
        except Exception as error:
            logger.warning("No worker was woken: %r", error)
