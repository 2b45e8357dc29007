from collections.abc import Callable
from typing import TypeVar

from channels.db import database_sync_to_async

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Do database work off the event loop, on whichever thread is free."""
    result: T = await database_sync_to_async(work, thread_sensitive=False)()
    return result
