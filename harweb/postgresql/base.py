"""Django's PostgreSQL backend, less two costs for each value that a large home cannot afford."""

from typing import Any

from django.db import models
from django.db.backends.postgresql import base
from django.db.models.fields.related_lookups import RelatedIn
from django.db.models.lookups import In
from psycopg.types.datetime import TimestamptzLoader


class DatabaseWrapper(base.DatabaseWrapper):
    def create_cursor(self, name: str | None = None) -> Any:
        """Read times with psycopg's C code. Django's loader only sets UTC, as the session does."""
        cursor = super().create_cursor(name)
        cursor.adapters.register_loader("timestamptz", TimestamptzLoader)
        return cursor


@models.BigAutoField.register_lookup
class IdIn(In):  # type: ignore[type-arg]
    """Writes a list of ids straight into the statement, where Django binds them one by one."""

    are_ids = False

    def get_prep_lookup(self) -> Any:
        if isinstance(self.rhs, list | set | tuple | dict):
            self.are_ids = set(map(type, self.rhs)) == {int}
        return tuple(self.rhs) if self.are_ids else super().get_prep_lookup()

    def process_rhs(self, compiler: Any, connection: Any) -> Any:
        if self.are_ids:
            return f"({', '.join(map(str, self.rhs))})", []
        return super().process_rhs(compiler, connection)


@models.ForeignKey.register_lookup
class RelatedIdIn(IdIn, RelatedIn):
    pass
