"""Django's PostgreSQL backend, less a cost for each time that it reads.

With `devices.bulk.ids`, it saves about 15% of the CPU time of a round of 500 simulated RFID tags.
"""

import sys
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.types.datetime import TimestamptzLoader


class _PreparedCursor(psycopg.Cursor[Any]):
    def execute(self, *args: Any, **kwargs: Any) -> Any:
        return super().execute(*args, **kwargs, prepare=True, binary=True)


class DatabaseWrapper(base.DatabaseWrapper):
    def _configure_connection(self, connection: Any) -> bool:
        """Set these once connected: PgBouncer refuses them as options at the start."""
        if "options" not in self.settings_dict["OPTIONS"]:
            # A frozen worker gives up its sensors. Short queries never repay being compiled.
            # What they read is in memory, where an index is cheaper than PostgreSQL assumes.
            connection.execute(
                "SET idle_in_transaction_session_timeout = '15s'; SET jit = off; "
                "SET random_page_cost = 1.1"
            )
        # Nothing is prepared for being frequent, but a `prepared_cursor` may ask.
        connection.prepare_threshold, connection.prepared_max = sys.maxsize, 200
        super()._configure_connection(connection)  # type: ignore[misc]
        return True

    def keeps_its_session(self) -> bool:
        """Say whether a connection stays with one server process, as it may not behind a pooler."""
        asked = "SELECT pg_backend_pid()"
        self.ensure_connection()
        if (first := self.connection.execute(asked).fetchone()) == (
            self.connection.info.backend_pid,
        ):
            return True
        with psycopg.connect(**self.get_connection_params()) as other, other.transaction():
            return bool(
                other.execute(asked).fetchone()
                != first
                == self.connection.execute(asked).fetchone()
            )

    def prepared_cursor(self) -> Any:
        """Return a cursor whose statements the server keeps, with their plans."""
        self.ensure_connection()
        with self.wrap_database_errors:
            cursor = _PreparedCursor(self.connection)
        return self._prepare_cursor(cursor)  # type: ignore[attr-defined]

    def create_cursor(self, name: str | None = None) -> Any:
        """Read times with psycopg's C code. Django's loader only sets UTC, as the session does."""
        cursor = super().create_cursor(name)
        cursor.adapters.register_loader("timestamptz", TimestamptzLoader)
        return cursor
