"""Wake the workers, off the request's thread. A lost wake-up costs one sweep's wait.

In a cluster it goes to all of them, on a Redis channel where each also says that it is there.
"""

import logging
from collections.abc import Callable
from functools import cache
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any

from django.conf import settings
from redis import Redis, RedisError

from harweb.monitoring import shares

logger = logging.getLogger(__name__)

WAKE_UP = "wake up"
SPEAKS_EVERY_S, DEAF_AFTER_S = 0.5, 5
batches_waiting = Event()


def wake_recogniser() -> None:
    batches_waiting.set()
    if settings.CLUSTER:
        _start_publisher()


def work_when_woken(work: Callable[[], None]) -> None:
    """Start a live worker's thread for ``work``. If that hangs, the others take its share."""

    def listen() -> None:
        while True:
            try:
                _listen(work)
            except RedisError as error:
                logger.warning("No wake-ups can be heard: %r", error)
                sleep(1)

    Thread(target=listen, name="recognise", daemon=True).start()


def _listen(work: Callable[[], None]) -> None:
    """Return when the subscription seems lost, since not even its own name comes back."""
    with _redis().pubsub(ignore_subscribe_messages=True) as news:
        news.subscribe(_channel())
        spoke_s, heard_s = float("-inf"), monotonic()
        while monotonic() < heard_s + DEAF_AFTER_S:
            if monotonic() > spoke_s + SPEAKS_EVERY_S:
                _redis().publish(_channel(), shares.NAME)
                spoke_s = monotonic()
            if not (said := _all_said(news)):
                continue
            for name in said - {WAKE_UP}:
                shares.note_worker(name)
            if WAKE_UP in said:
                work()
            heard_s = monotonic()


def _all_said(news: Any) -> set[str]:
    said = set[str]()
    while message := news.get_message(timeout=0 if said else SPEAKS_EVERY_S):
        said.add(message["data"].decode())
    return said


@cache
def _redis() -> Redis:
    return Redis.from_url(
        settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1, retry=None
    )


def _channel() -> str:
    """Redis shares its channels among its databases, and so among installations."""
    return f"harweb:workers:{_redis().get_connection_kwargs().get('db', 0)}"


@cache
def _start_publisher() -> None:
    Thread(target=_publish, name="wake-up", daemon=True).start()


def _publish() -> None:
    while batches_waiting.wait():
        batches_waiting.clear()
        try:
            _redis().publish(_channel(), WAKE_UP)
        except Exception as error:
            logger.warning("No worker was woken: %r", error)
