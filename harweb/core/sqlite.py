"""Look after SQLite's file and its cache. On PostgreSQL these do nothing."""

from time import sleep

from django.db import connection

from devices.bulk import SQLITE_PAUSE_S

# Nobody is monitored while a file is rewritten, so a larger one is left as it is.
MOST_REWRITTEN_BYTES = 500 * 2**20
PAGES_AT_ONCE = 2000


def pragma(name: str) -> int:
    with connection.cursor() as cursor:
        return int(cursor.execute(f"PRAGMA {name}").fetchone()[0])


def widen_cache() -> None:
    """Keep 64 MB of indexes in memory, while this connection fills large tables."""
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA cache_size=-64000")


def allow_shrinking() -> None:
    """Call this before anything else uses the database."""
    if connection.vendor != "sqlite" or pragma("auto_vacuum"):
        return
    if pragma("page_count") * pragma("page_size") <= MOST_REWRITTEN_BYTES:
        connection.connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")


def shrink() -> None:
    if connection.vendor != "sqlite" or connection.in_atomic_block or not pragma("auto_vacuum"):
        return
    for _ in range(0, pragma("freelist_count"), PAGES_AT_ONCE):
        connection.connection.executescript(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
        sleep(SQLITE_PAUSE_S)
