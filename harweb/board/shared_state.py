"""Pages that show the same thing in the same language share one reading of it."""

import asyncio
import logging
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from time import monotonic
from typing import Any

import msgspec
from django.utils import timezone, translation

from harweb.board.memo import Memo
from harweb.board.state import STOPPED, LiveState, View
from harweb.core import push
from harweb.core.push import Changed
from harweb.core.threads import in_thread
from harweb.core.turns import in_turn

logger = logging.getLogger(__name__)

HEARTBEAT_S = 5
# A busy ward changes many times a second; its screens need not.
REST_S = 0.05

_feeds: dict[View, "SharedState"] = {}


def within_a_heartbeat() -> float:
    """Return a wait that varies: pages that opened together must not all come due together."""
    return HEARTBEAT_S * random.uniform(0.8, 0.98)


def stopped(language: str) -> dict[str, Any]:
    """Return the state of a page for which nothing could be read."""
    with translation.override(language):
        return {"trouble": str(STOPPED)}


class _AlertsOnly(push.News):
    """Of the wards whose residents a page does not show, readings are no news."""

    def __init__(self, news: push.News, most: Changed) -> None:
        self.news, self.most = news, most

    def tell(self, changed: Changed) -> None:
        if changed > Changed.READINGS:
            self.news.tell(min(changed, self.most))


class SharedState:
    def __init__(self, view: View) -> None:
        self.view, self.latest = view, ""
        self.news, self.readers = push.News(), set[asyncio.Event]()
        self.state: LiveState | None = None
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        view, whole_due = self.view, 0.0
        shown = [view.board_of] if view.board_of else view.ward_ids if view.resident_id else []
        with (
            push.watching(shown, self.news),
            push.watching(view.ward_ids, _AlertsOnly(self.news, Changed.ANYTHING)),
            push.watching(view.other_ids, _AlertsOnly(self.news, Changed.ALERTS)),
        ):
            while True:
                # Everything is checked at each heartbeat, so a lost message costs no more than it.
                changed = self.news.take()
                if changed == Changed.ANYTHING or not self.state or monotonic() >= whole_due:
                    changed, whole_due = Changed.ANYTHING, monotonic() + within_a_heartbeat()
                try:
                    state = await in_thread(partial(self._read, changed))
                except Exception as error:
                    logger.warning("The live state could not be read: %r", error)
                    self.state, state = None, stopped(view.language)
                self.latest = msgspec.json.encode(state).decode()
                for reader in self.readers:
                    reader.set()
                await asyncio.sleep(REST_S)
                with suppress(TimeoutError):
                    async with asyncio.timeout(whole_due - monotonic()):
                        await self.news.arrived.wait()

    @in_turn()
    def _read(self, changed: Changed) -> dict[str, Any]:
        with translation.override(self.view.language):
            self.state = self.state or LiveState(self.view, Memo())
            return self.state.read(changed, now=timezone.now())


@contextmanager
def following(view: View, fresh: asyncio.Event) -> Iterator[SharedState]:
    """Set ``fresh`` whenever the feed has a new state. A slow reader only ever skips old ones."""
    feed = _feeds[view] = _feeds.get(view) or SharedState(view)
    feed.readers.add(fresh)
    feed.news.tell(Changed.ANYTHING)
    try:
        yield feed
    finally:
        feed.readers.remove(fresh)
        if not feed.readers:
            _feeds.pop(view).task.cancel()
