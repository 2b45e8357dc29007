"""Tell open pages that a ward changed. The word may be lost: pages also read on a heartbeat."""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from threading import Lock, Thread

from channels.layers import channel_layers
from django.db import transaction

logger = logging.getLogger(__name__)

GROUP = "wards"
SEND_TIMEOUT_S = 2
# Joining afresh now and then mends a subscription that was lost without a word.
REJOIN_EVERY_S = 60


class Changed(IntEnum):
    """How much a page must read again. Each includes those before it."""

    READINGS, ALERTS, ANYTHING = range(3)


class News:
    """That something changed, and the most that it may have been."""

    def __init__(self) -> None:
        self.arrived, self._most = asyncio.Event(), Changed.READINGS

    def tell(self, changed: Changed) -> None:
        self._most = max(self._most, changed)
        self.arrived.set()

    def take(self) -> Changed:
        most, self._most = self._most, Changed.READINGS
        self.arrived.clear()
        return most


_loop: asyncio.AbstractEventLoop | None = None
_loop_lock = Lock()
_watchers: dict[News, Iterable[int]] = {}


def refresh_on_commit(ward_ids: Iterable[int], changed: Changed = Changed.ANYTHING) -> None:
    if wards := list(ward_ids):
        message = {"type": "changed", "wards": wards, "changed": int(changed)}
        transaction.on_commit(lambda: asyncio.run_coroutine_threadsafe(_send(message), _sender()))


def _sender() -> asyncio.AbstractEventLoop:
    """Return the server's loop, or in a worker one long-lived loop on a thread of its own."""
    global _loop
    with _loop_lock:
        if _loop is None or _loop.is_closed():
            _loop = asyncio.new_event_loop()
            Thread(target=_loop.run_forever, name="push", daemon=True).start()
        return _loop


async def _send(message: dict[str, object]) -> None:
    try:
        async with asyncio.timeout(SEND_TIMEOUT_S):
            await channel_layers["default"].group_send(GROUP, message)
    except Exception as error:
        logger.warning("Pages were not told of a change: %r", error)


@contextmanager
def watching(ward_ids: Iterable[int], news: News) -> Iterator[None]:
    """Tell ``news`` whenever one of the wards changes."""
    _watchers[news] = ward_ids
    try:
        yield
    finally:
        del _watchers[news]


async def listen() -> None:
    """Pass the channel layer's messages to this process's sockets, for as long as it serves."""
    global _loop
    _loop = asyncio.get_running_loop()
    while True:
        try:
            async with asyncio.timeout(REJOIN_EVERY_S):
                await _relay()
        except TimeoutError:
            continue
        except Exception as error:
            logger.warning("The channel layer is unreachable: %r", error)
            await asyncio.sleep(1)


async def _relay() -> None:
    layer = channel_layers["default"]
    channel = await layer.new_channel()
    try:
        await layer.group_add(GROUP, channel)
        # Anything may have been missed while nobody listened.
        for news in _watchers:
            news.tell(Changed.ANYTHING)
        while True:
            message = await layer.receive(channel)
            for news, watched in _watchers.items():
                if not set(message["wards"]).isdisjoint(watched):
                    news.tell(Changed(message["changed"]))
    finally:
        async with asyncio.timeout(SEND_TIMEOUT_S):
            await layer.group_discard(GROUP, channel)
