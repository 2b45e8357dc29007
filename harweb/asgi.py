import asyncio
import os
from contextlib import nullcontext

from django.conf import settings
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "harweb.settings")
pages = get_asgi_application()

# These import models, so Django has to be set up first.
from channels.routing import ProtocolTypeRouter

from harweb import embedded
from harweb.board.sockets import sockets
from harweb.core import push
from harweb.core.direct import DirectHandler
from harweb.core.middleware import (
    Message,
    Receive,
    Send,
    finish_changes,
    limit_bodies,
)
from harweb.listeners import supervisor

readings, the_rest = DirectHandler(), finish_changes(pages)


async def http(scope: Message, receive: Receive, send: Send) -> None:
    await (readings if scope["path"] == "/api/v1/ingest/" else the_rest)(scope, receive, send)


async def lifespan(scope: Message, receive: Receive, send: Send) -> None:
    await receive()
    listening = asyncio.create_task(push.listen())
    await asyncio.sleep(0)
    with (
        nullcontext() if settings.CLUSTER else embedded.running(),
        supervisor.running() if settings.RUNS_LISTENERS else nullcontext(),
    ):
        await send({"type": "lifespan.startup.complete"})
        await receive()
    listening.cancel()
    await send({"type": "lifespan.shutdown.complete"})


application = ProtocolTypeRouter(
    {"http": limit_bodies(http), "websocket": sockets, "lifespan": lifespan}
)
