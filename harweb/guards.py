"""What every request passes through."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

import msgspec
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers

from harweb.monitoring.payloads import MAX_BODY_BYTES
from pipeline.bundles import MAX_BUNDLE_BYTES

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Any, Any, Any], Awaitable[None]]

DATABASE_DOWN = (OperationalError, InterfaceError)
RETRY_AFTER = {"Retry-After": "2"}
UPLOAD_PATHS = ("/models/", "/api/v1/models/", "/api/v1/recordings/")


def limit_bodies(app: App) -> App:
    """Refuse a large body at once. Django itself would read all of it first."""

    async def limited(scope: Message, receive: Receive, send: Send) -> None:
        is_upload = scope["path"].startswith(UPLOAD_PATHS)
        limit = MAX_BUNDLE_BYTES + 2**16 if is_upload else MAX_BODY_BYTES
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
            await _refuse(send, limit)
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
            await _refuse(send, limit)
        else:
            await app(scope, counted, send)

    return limited


async def _refuse(send: Send, limit: int) -> None:
    error = {"code": "too_large", "detail": f"The body is larger than {limit // 2**20} MB."}
    headers = [(b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": 413, "headers": headers})
    await send({"type": "http.response.body", "body": msgspec.json.encode(error)})


class PageMiddleware:
    """Keeps pages out of a shared browser's cache."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        add_never_cache_headers(response)
        return response
