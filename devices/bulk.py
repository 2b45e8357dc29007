"""The live path reads and writes rows for every sensor every second, which the ORM does slowly."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

import psycopg
from django.db import connection
from django.db.models import Model
from django.db.models.expressions import RawSQL

# A writer that waits for SQLite tries again every 0.1 s, and must find the lock free.
SQLITE_PAUSE_S = 0.11


def ids(pks: Iterable[int | None]) -> RawSQL | list[int]:
    """For ``__in``: write ids straight into the statement, where Django binds them one by one."""
    written = ", ".join([f"{pk:d}" for pk in pks if pk is not None])
    return RawSQL(written, []) if written else []


def upsert(rows: Sequence[Model], *, unique: Sequence[str], update: Sequence[str] = ()) -> None:
    """Insert ``rows``; where ``unique`` clashes, set the fields in ``update`` or do nothing.

    bulk_create would be half the cost of a round.
    Fields must hold plain values, not JSON, and a new row does not learn its id.
    """
    if not rows:
        return
    meta, quote = rows[0]._meta, connection.ops.quote_name
    if connection.vendor != "postgresql":
        meta.model._base_manager.bulk_create(
            rows,
            ignore_conflicts=not update,
            update_conflicts=bool(update),
            update_fields=update,
            unique_fields=unique,
        )
        return
    fields = [f for f in meta.concrete_fields if not f.primary_key or rows[0].pk is not None]
    column = {field.name: quote(str(field.column)) for field in fields}
    # One array a column, bound by the server: nothing is quoted or parsed value by value.
    arrays = ", ".join(f"%b::{str(f.db_type(connection)).partition('(')[0]}[]" for f in fields)
    changes = ", ".join(f"{column[name]} = EXCLUDED.{column[name]}" for name in update)
    statement = (
        f"INSERT INTO {quote(meta.db_table)} ({', '.join(column.values())}) "
        f"SELECT * FROM unnest({arrays}) ON CONFLICT ({', '.join(column[n] for n in unique)}) "
        + (f"DO UPDATE SET {changes}" if update else "DO NOTHING")
    )
    values = zip(*map(attrgetter(*(field.attname for field in fields)), rows), strict=True)
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        cursor.execute(statement.encode(), list(map(list, values)))
