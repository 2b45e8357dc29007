"""Answer a request in one step on one thread.

Django's ASGI handler starts a thread for each request, and goes to it and back a dozen times. For
readings, that would cost more than storing them. The middleware and the view are the same.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpResponseBase

from harweb.core.turns import in_turn


class DirectHandler(ASGIHandler):
    """It is for views that do not stream their answer."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._threads = ThreadPoolExecutor(32, thread_name_prefix="direct")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        with suppress(RequestAborted), await self.read_body(receive) as body:
            loop = asyncio.get_running_loop()
            response = await loop.run_in_executor(self._threads, self._answer, scope, body)
            await self.send_response(response, send)

    @in_turn()
    def _answer(self, scope: Any, body: IO[bytes]) -> HttpResponseBase:
        signals.request_started.send(sender=type(self), scope=scope)
        request, refusal = self.create_request(scope, body)
        response = self.get_response(request) if request else refusal
        assert response is not None
        # This gives the thread's connection back.
        response.close()
        return response
