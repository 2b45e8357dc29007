"""What every request passes through."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers

from harweb.core.limits import MAX_BODY_BYTES
from pipeline.bundles import MAX_BUNDLE_BYTES

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Any, Any, Any], Awaitable[None]]

UPLOAD_BYTES = {
    ("/models/", "/api/v1/models/", "/api/v1/recordings/"): MAX_BUNDLE_BYTES,
    ("/logger-files/", "/api/v1/logger-files/"): 256 * 2**20,
}


def is_for_a_page(path: str) -> bool:
    return not path.startswith(("/api/", "/healthz", "/metrics"))


def finish_changes(app: App) -> App:
    """Finish a change that has wholly arrived, even if its sender hangs up, as a second tap does.

    Django would stop between the view and the middleware that audits it and keeps its answer.
    """

    async def finishing(scope: Message, receive: Receive, send: Send) -> None:
        has_arrived = False

        async def deaf_after_the_body() -> Message:
            nonlocal has_arrived
            if has_arrived:
                # Django cancels this wait once it has answered.
                await asyncio.Future()
            message = await receive()
            has_arrived = message["type"] == "http.request" and not message.get("more_body")
            return message

        await app(scope, receive if scope["method"] == "GET" else deaf_after_the_body, send)

    return finishing


def limit_bodies(app: App) -> App:
    """Refuse a large body at once. Django itself would read all of it first."""

    async def limited(scope: Message, receive: Receive, send: Send) -> None:
        own = (most for paths, most in UPLOAD_BYTES.items() if scope["path"].startswith(paths))
        limit = next((most + 2**16 for most in own), MAX_BODY_BYTES)
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
            await _refuse(scope["path"], send, limit)
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
            await _refuse(scope["path"], send, limit)
        else:
            await app(scope, counted, send)

    return limited


async def _refuse(path: str, send: Send, limit: int) -> None:
    most = f"{limit // 2**20} MB"
    if is_for_a_page(path):
        lead = f"This page takes {most} at most, so nothing was saved. Choose a smaller file."
        # An empty link opens the same address again, which is the form's.
        page = {"title": "That is too large", "lead": lead, "back": ""}
        kind, body = b"text/html; charset=utf-8", render_to_string("problem.html", page).encode()
    else:
        error = {"code": "too_large", "detail": f"The body is larger than {most}."}
        kind, body = b"application/json", msgspec.json.encode(error)
    await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", kind)]})
    await send({"type": "http.response.body", "body": body})


class PageMiddleware:
    """Keeps pages out of a shared browser's cache."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        add_never_cache_headers(response)
        return response
