"""Django's SQLite backend, for a server whose threads all write many times a second.

Writers take turns, connections are used again, and times are read faster.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from threading import Event, Lock
from typing import Any
from weakref import WeakSet

from django.db.backends.sqlite3 import base, operations

MOST_IDLE, LONGEST_QUEUE_S = 8, 10

_idle = defaultdict[str, list[sqlite3.Connection]](list)
_next_writer, _nobody_writes = Lock(), Event()
_nobody_writes.set()

sqlite3.register_converter("datetime", lambda raw: datetime.fromisoformat(raw.decode() + "Z"))


@contextmanager
def _in_turn(connection: sqlite3.Connection) -> Iterator[None]:
    """SQLite lets a waiting writer sleep, and so a busy one can keep the lock for seconds.

    This only orders the attempts. SQLite's own lock still decides, also between processes.
    """
    if not _next_writer.acquire(timeout=LONGEST_QUEUE_S):
        raise sqlite3.OperationalError("database is locked")
    try:
        _nobody_writes.wait(1)
        yield
        (_nobody_writes.clear if connection.in_transaction else _nobody_writes.set)()
    finally:
        _next_writer.release()


class _Cursor(base.SQLiteCursorWrapper):
    def execute(self, query: str, params: Any = None) -> Any:
        if self.connection.in_transaction or query.startswith("SELECT"):
            return super().execute(query, params)
        with _in_turn(self.connection):
            return super().execute(query, params)


class _Operations(operations.DatabaseOperations):
    def convert_datetimefield_value(self, value: Any, *_: Any) -> Any:
        """A column has been converted already. What was computed comes as text, in UTC."""
        return datetime.fromisoformat(value + "Z") if isinstance(value, str) else value


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = _Operations

    def get_new_connection(self, conn_params: Any) -> Any:
        """A new one must read the schema, which takes longer than storing a request's readings."""
        self._cursors = WeakSet[sqlite3.Cursor]()
        with suppress(IndexError):
            return _idle[self.settings_dict["NAME"]].pop()
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Any:
        self._cursors.add(cursor := self.connection.cursor(factory=_Cursor))
        return cursor

    def close_if_unusable_or_obsolete(self) -> None:
        """Django calls this around each request."""
        idle = _idle[self.settings_dict["NAME"]]
        is_sound = self.connection and not (self.in_atomic_block or self.errors_occurred)
        if is_sound and len(idle) < MOST_IDLE and not self.is_in_memory_db():
            # One that was not read to its end would keep the next request in the past.
            for cursor in self._cursors:
                cursor.close()
            idle.append(self.connection)
            self.connection = None
        super().close_if_unusable_or_obsolete()

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]
        _nobody_writes.set()

    def _rollback(self) -> None:
        super()._rollback()  # type: ignore[misc]
        _nobody_writes.set()
