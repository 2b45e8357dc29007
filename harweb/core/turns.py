"""On SQLite, the threads of the live path take turns, and slower jobs give way to them.

Python gives up its interpreter lock for every row that SQLite reads or writes. Threads that run
side by side then spend longer on handing it over than on their work.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock
from time import monotonic, sleep
from typing import Any

from django.db import connection

# It is only for speed. Behind a thread that hangs, the others go ahead.
LONGEST_WAIT_S = 1
# However busy the live path is, a slower job makes a few queries a second.
GIVES_WAY_FOR_S = 0.25

_next, _turn = Lock(), Lock()


@contextmanager
def in_turn() -> Iterator[None]:
    has_it = connection.vendor == "sqlite" and _take()
    try:
        yield
    finally:
        if has_it:
            _turn.release()


def _take() -> bool:
    """Whoever is next holds a lock of its own, so that the last thread can't go again first."""
    deadline_s = monotonic() + LONGEST_WAIT_S
    if not _next.acquire(timeout=LONGEST_WAIT_S):
        return False
    try:
        return _turn.acquire(timeout=max(deadline_s - monotonic(), 0))
    finally:
        _next.release()


def give_way(run: Callable[..., Any], *query: Any) -> Any:
    """For `execute_wrapper`: wait for a lull before a query, unless a transaction is waiting."""
    deadline_s = monotonic() + GIVES_WAY_FOR_S * (not connection.in_atomic_block)
    while (_turn.locked() or _next.locked()) and monotonic() < deadline_s:
        sleep(0.005)
    return run(*query)
