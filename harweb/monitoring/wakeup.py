"""Wake a worker, off the request's thread. A lost wake-up costs one sweep's wait."""

import logging
from contextlib import suppress
from functools import cache
from threading import Event, Thread

from django.conf import settings
from redis import Redis, RedisError

logger = logging.getLogger(__name__)

RECOGNISE = "harweb.monitoring.tasks.recognise"
# One wake-up at a time is queued. Behind hundreds, a busy worker would never reach the sweep.
QUEUED, QUEUED_FOR_S = "harweb:wake-up-queued", 2
batches_waiting = Event()


def wake_recogniser() -> None:
    batches_waiting.set()
    if settings.CLUSTER:
        _start_publisher()


def note_awake() -> None:
    """Let the next batch queue another wake-up."""
    if settings.CLUSTER:
        with suppress(RedisError):
            _redis().delete(QUEUED)


@cache
def _redis() -> Redis:
    return Redis.from_url(
        settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1, retry=None
    )


@cache
def _start_publisher() -> None:
    Thread(target=_publish, name="wake-up", daemon=True).start()


def _publish() -> None:
    from harweb.celery import app

    while batches_waiting.wait():
        batches_waiting.clear()
        try:
            if _redis().set(QUEUED, 1, nx=True, ex=QUEUED_FOR_S):
                app.send_task(RECOGNISE, expires=5, retry=False)
        except Exception as error:
            logger.warning("No worker was woken: %r", error)
