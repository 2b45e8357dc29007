import logging
from collections.abc import Callable
from pkgutil import resolve_name
from typing import TypeVar

from channels.db import database_sync_to_async
from django.db import connection

logger = logging.getLogger(__name__)

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Do database work off the event loop, on whichever thread is free."""
    result: T = await database_sync_to_async(work, thread_sensitive=False)()
    return result


def run_task(name: str) -> None:
    """Run a Celery task on this thread, which goes on whatever happens."""
    try:
        resolve_name(name).run()
    except Exception:
        logger.exception("%s failed", name)
        connection.close()
