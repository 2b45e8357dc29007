"""Get what was deleted out of SQLite's files. Its `secure_delete` has zeroed the pages already."""

from time import sleep

from django.db import connection

from harweb.core.sqlite import pragma

# Emptying the log holds up every writer while it waits for readers, so it never waits long.
WAIT_MS = 100
TRIES = 10


def empty_the_log() -> None:
    """Empty the write-ahead log, which holds the pages as they were. Retention tries hourly too."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    usual_ms = pragma("busy_timeout")
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout={WAIT_MS}")
        try:
            for _ in range(TRIES):
                is_busy = pragma("wal_checkpoint(TRUNCATE)")
                if not is_busy:
                    return
                sleep(WAIT_MS / 1000)
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual_ms}")
