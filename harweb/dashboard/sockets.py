"""The one socket that every page opens: it pushes the live state, and notes who is listening."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import uuid4

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from channels.routing import URLRouter
from channels.sessions import CookieMiddleware
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.db.models import Q
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host
from django.urls import path, re_path
from django.utils import timezone

from harweb import push
from harweb.access.stations import station_user
from harweb.accounts.models import User
from harweb.alerts.models import Screen
from harweb.dashboard.state import STOPPED, alerting_wards, live_state
from harweb.guards import DATABASE_DOWN

logger = logging.getLogger(__name__)
T = TypeVar("T")

HEARTBEAT_S = 5
# A busy ward changes many times a second; its screens need not.
PUSH_AT_MOST_EVERY_S = 0.1
DENIED = 4403


async def in_thread(work: Callable[[], T]) -> T:
    result: T = await database_sync_to_async(work, thread_sensitive=False)()
    return result


class LiveConsumer(AsyncJsonWebsocketConsumer):
    # There is no such layer: harweb.push listens once for the whole process, and so a socket
    # opens and beats even while Redis is away.
    channel_layer_alias = "none"

    viewer: User | None = None
    pushing: "asyncio.Task[None] | None" = None

    async def connect(self) -> None:
        self.route: dict[str, Any] = self.scope["url_route"]["kwargs"]
        self.screen, self.ward_ids = uuid4(), list[int]()
        self.checked_at = self.noted_at = float("-inf")
        self.sound_on = False
        if "ward_id" in self.route and self._is_same_origin():
            await self.accept()
            self.pushing = asyncio.create_task(self._push())
        else:
            await self.close()

    def _is_same_origin(self) -> bool:
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        origin, host = headers.get(b"origin", ""), headers.get(b"host", "")
        if settings.PUBLIC_URL and origin == settings.PUBLIC_URL:
            return True
        is_ours = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
        return is_ours and urlsplit(origin).netloc == host

    async def _push(self) -> None:
        changed = asyncio.Event()
        with push.watching(lambda: self.ward_ids, changed):
            while True:
                changed.clear()
                try:
                    state = await in_thread(self._read)
                except Exception as error:
                    logger.warning("The live state could not be read: %r", error)
                    state = {"trouble": STOPPED}
                if state is None:
                    await self.send_json({"denied": True})
                    await self.close(DENIED)
                    return
                await self.send_json(state)
                await asyncio.sleep(PUSH_AT_MOST_EVERY_S)
                # Counted from the last check of rights, so that two are never a heartbeat apart.
                wait_s = max(HEARTBEAT_S - (monotonic() - self.checked_at), HEARTBEAT_S / 2)
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), wait_s - 2 * PUSH_AT_MOST_EVERY_S)

    def _read(self) -> dict[str, Any] | None:
        # Rights are checked anew about once a heartbeat, so that losing them closes the socket.
        if monotonic() - self.checked_at > HEARTBEAT_S / 2:
            self.viewer = self._authenticate()
            self.ward_ids = (
                alerting_wards(self.viewer, self.route["ward_id"]) if self.viewer else []
            )
            self.checked_at = monotonic()
        if not self.viewer or not self.ward_ids:
            return None
        shown = None
        if "resident_id" in self.route:
            shown = Q(resident=self.route["resident_id"])
        elif self.route.get("board"):
            shown = Q(room__ward=self.route["ward_id"])
        return live_state(self.viewer, self.ward_ids, shown, now=timezone.now())

    def _authenticate(self) -> User | None:
        cookies: dict[str, str] = self.scope["cookies"]
        request = HttpRequest()
        request.session = SessionStore(cookies.get(settings.SESSION_COOKIE_NAME))
        user = get_user(request)
        return user if isinstance(user, User) else station_user(cookies)

    async def receive_json(self, content: Any, **kwargs: Any) -> None:
        """A page answers each push, which a frozen tab cannot, and says if it can make a sound."""
        sound_on = content == {"sound": True}
        if sound_on != self.sound_on or monotonic() - self.noted_at > HEARTBEAT_S / 2:
            self.sound_on, self.noted_at = sound_on, monotonic()
            try:
                await in_thread(self._note_screen)
            except DATABASE_DOWN as error:
                logger.warning("A screen could not be noted: %r", error)

    def _note_screen(self) -> None:
        seen = partial(Screen, socket=self.screen, seen_at=timezone.now(), sound_on=self.sound_on)
        Screen.objects.bulk_create(
            [seen(ward_id=ward_id, user=self.viewer) for ward_id in self.ward_ids],
            update_conflicts=True,
            unique_fields=["socket", "ward"],
            update_fields=["seen_at", "sound_on"],
        )

    async def disconnect(self, code: int) -> None:
        # The screen's row is left to go stale: this may be only a step to the next page.
        if self.pushing:
            self.pushing.cancel()


_consumer: Any = LiveConsumer.as_asgi()
ROUTES: list[Any] = [
    path("ws/wards/<int:ward_id>/", _consumer),
    path("ws/wards/<int:ward_id>/board/", _consumer, {"board": True}),
    path("ws/wards/<int:ward_id>/residents/<int:resident_id>/", _consumer),
]
sockets = CookieMiddleware(URLRouter([*ROUTES, re_path("", _consumer)]))
