"""The socket of a live page. The page's own view draws each push, and so checks the viewer too."""

import asyncio
import logging
from contextlib import suppress
from time import monotonic
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.urls import resolve
from django.utils import translation

from harweb.board.live_pages import EVERY_S
from harweb.board.pusher import Pusher
from harweb.board.shared_state import HEARTBEAT_S
from harweb.core import push
from harweb.core.push import Changed
from harweb.core.threads import in_thread
from harweb.records import audit

logger = logging.getLogger(__name__)

# A busy ward changes many times a second; these pages need not.
REST_S = 0.5


class PageConsumer(Pusher):
    is_hidden = False
    every_s: float = HEARTBEAT_S

    async def connect(self) -> None:
        self.news, self.ward_ids = push.News(), set[int]()
        await super().connect()

    async def push(self) -> None:
        last = ""
        with push.watching(self.ward_ids, self.news):
            while True:
                try:
                    html = last if self.is_hidden else await in_thread(self._draw)
                except (Http404, PermissionDenied):
                    return
                except Exception as error:
                    logger.warning("A live page could not be drawn: %r", error)
                    await self.send_json({"failed": True})
                else:
                    # With nothing new, the message is only a sign of life.
                    await self.send_json({} if html == last else {"html": html})
                    last = html
                await self._next_change()

    async def _next_change(self) -> None:
        due = monotonic() + self.every_s
        with suppress(TimeoutError):
            while True:
                await asyncio.sleep(REST_S)
                async with asyncio.timeout(due - monotonic()):
                    await self.news.arrived.wait()
                if self.news.take() > Changed.READINGS or monotonic() >= due:
                    return

    def _draw(self) -> str:
        request: Any = HttpRequest()
        request.path = f"/{self.scope['url_route']['kwargs']['path']}"
        request.resolver_match = route = resolve(request.path)
        if route.view_name not in EVERY_S or not (viewer := self.signed_in()):
            raise PermissionDenied
        self.every_s = EVERY_S[route.view_name]
        # Nothing else of the query, which could ask for a download.
        page = self.query.get("page")
        request.GET.update({"page": page} if page else {})
        request.method, request.user, request.session, request.is_push = "GET", viewer, {}, True
        with translation.override(self.language):
            response = route.func(request, *route.args, **route.kwargs)
        if audit.resident_id(subject := getattr(request, "subject", None)):
            audit.record_view("Viewed a resident", subject, by=viewer)
        self.ward_ids.update([request.ward.pk] if hasattr(request, "ward") else [])
        return str(response.text)

    async def receive_json(self, content: Any, **kwargs: Any) -> None:
        was_hidden, self.is_hidden = self.is_hidden, content == {"hidden": True}
        if was_hidden and not self.is_hidden:
            self.news.tell(Changed.ANYTHING)
