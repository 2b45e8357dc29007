"""The socket that every page opens: it pushes the live state, and notes who is listening."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime
from functools import partial
from time import monotonic
from typing import Any
from uuid import uuid4

from channels.routing import URLRouter
from channels.sessions import CookieMiddleware
from django.urls import path, re_path
from django.utils import timezone

from harweb.access.stations import station_of
from harweb.accounts.models import User
from harweb.alerts.models import Screen
from harweb.board.memo import Memo
from harweb.board.page_socket import PageConsumer
from harweb.board.pusher import Pusher
from harweb.board.shared_state import following, stopped, within_a_heartbeat
from harweb.board.state import View, view_for
from harweb.core.limits import DATABASE_DOWN
from harweb.core.threads import in_thread
from harweb.core.turns import in_turn

logger = logging.getLogger(__name__)


class LiveConsumer(Pusher):
    viewer: User | None = None
    view: View | None = None

    async def connect(self) -> None:
        self.route: dict[str, Any] = self.scope["url_route"]["kwargs"]
        # Its row is left to go stale when it closes: that may be only a step to the next page.
        self.screen, self.memo = uuid4(), Memo()
        self.check_due = self.note_due = float("-inf")
        self.sound_on = False
        await (super().connect() if "ward_id" in self.route else self.close())

    async def push(self) -> None:
        fresh = asyncio.Event()
        while view := await self._check():
            with following(view, fresh) as feed:
                while await self._check() == view:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self.check_due - monotonic()):
                            await fresh.wait()
                    if fresh.is_set():
                        fresh.clear()
                        await self.send(feed.latest)

    async def _check(self) -> View | None:
        """Return what the viewer may see, asking the database anew about once a heartbeat."""
        while monotonic() >= self.check_due:
            try:
                self.view = await in_thread(self._still_permitted)
                self.check_due = monotonic() + within_a_heartbeat()
            except DATABASE_DOWN:
                await self.send_json(stopped(self.language))
                await asyncio.sleep(1)
        return self.view

    @in_turn()
    def _still_permitted(self) -> View | None:
        self.memo.review(now=(now := timezone.now()))
        return self.memo(self._permitted, now=now)

    def _permitted(self, *, now: datetime) -> View | None:
        station, ward_id = station_of(self.scope["cookies"]), self.route["ward_id"]
        self.viewer = self.signed_in() or (station.user if station else None)
        view = (self.viewer and view_for(self.viewer, ward_id)) or View(())
        heard = view.ward_ids
        # A wall display hears its own ward, whoever signs in on it.
        if station and station.ward_id not in heard:
            heard += (station.ward_id,)
        if not (view.is_overview or ward_id in heard):
            return None
        return view._replace(
            ward_ids=heard,
            other_ids=tuple(pk for pk in view.other_ids if pk not in heard),
            board_of=ward_id if self.route.get("board") else None,
            resident_id=self.route.get("resident_id"),
            language=self.language,
        )

    async def receive_json(self, content: Any, **kwargs: Any) -> None:
        """A page answers each push, which a frozen tab cannot, and says if it can make a sound."""
        sound_on = content == {"sound": True}
        if sound_on != self.sound_on or monotonic() >= self.note_due:
            self.sound_on, self.note_due = sound_on, monotonic() + within_a_heartbeat()
            try:
                await in_thread(self._note_screen)
            except DATABASE_DOWN as error:
                logger.warning("A screen could not be noted: %r", error)

    def _note_screen(self) -> None:
        seen = partial(Screen, socket=self.screen, seen_at=timezone.now(), sound_on=self.sound_on)
        Screen.objects.bulk_create(
            [
                seen(ward_id=ward_id, user=self.viewer)
                for ward_id in (self.view.ward_ids if self.view else ())
            ],
            update_conflicts=True,
            unique_fields=["socket", "ward"],
            update_fields=["seen_at", "sound_on"],
        )


_consumer: Any = LiveConsumer.as_asgi()
_page_consumer: Any = PageConsumer.as_asgi()
ROUTES: list[Any] = [
    path("ws/wards/", _consumer, {"ward_id": None}),
    path("ws/wards/<int:ward_id>/", _consumer),
    path("ws/wards/<int:ward_id>/board/", _consumer, {"board": True}),
    path("ws/wards/<int:ward_id>/residents/<int:resident_id>/", _consumer),
    path("ws/pages/<path:path>", _page_consumer),
]
sockets = CookieMiddleware(URLRouter([*ROUTES, re_path("", _consumer)]))
