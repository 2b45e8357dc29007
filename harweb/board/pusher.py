"""What the pages' sockets share: who may open one, and how it ends."""

import asyncio
from typing import Any
from urllib.parse import urlsplit

from channels.consumer import get_handler_name
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, QueryDict
from django.http.request import split_domain_port, validate_host
from django.utils.translation import get_supported_language_variant

from harweb.accounts.models import User

DENIED = 4403


class Pusher(AsyncJsonWebsocketConsumer):
    # There is no such layer: harweb.core.push listens once for the whole process, and so a socket
    # opens and beats even while Redis is away.
    channel_layer_alias = "none"

    pushing: "asyncio.Task[None] | None" = None

    async def push(self) -> None:
        """Push for as long as the viewer may see the page."""
        raise NotImplementedError

    async def dispatch(self, message: dict[str, Any]) -> None:
        """Channels would first go to a thread to tidy connections. Only `in_thread` has any."""
        await getattr(self, get_handler_name(message))(message)

    async def connect(self) -> None:
        if self._is_same_origin():
            await self.accept()
            self.pushing = asyncio.create_task(self._push_until_denied())
        else:
            await self.close()

    async def _push_until_denied(self) -> None:
        await self.push()
        await self.send_json({"denied": True})
        await self.close(DENIED)

    def _is_same_origin(self) -> bool:
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        origin, host = headers.get(b"origin", ""), headers.get(b"host", "")
        if settings.PUBLIC_URL and origin == settings.PUBLIC_URL:
            return True
        is_ours = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
        return is_ours and urlsplit(origin).netloc == host

    @property
    def query(self) -> QueryDict:
        return QueryDict(self.scope["query_string"])

    @property
    def language(self) -> str:
        """That of the page which opened the socket."""
        try:
            return get_supported_language_variant(self.query.get("language", ""))
        except LookupError:
            return settings.LANGUAGE_CODE

    def signed_in(self) -> User | None:
        cookies: dict[str, str] = self.scope["cookies"]
        request = HttpRequest()
        request.session = SessionStore(cookies.get(settings.SESSION_COOKIE_NAME))
        user = get_user(request)
        return user if isinstance(user, User) else None

    async def disconnect(self, code: int) -> None:
        if self.pushing:
            self.pushing.cancel()
