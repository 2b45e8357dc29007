"""The live path reads and writes rows for every sensor every second, which the ORM does slowly."""

from collections.abc import Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import DateTimeField, Field, Model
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
    fields = [f for f in meta.concrete_fields if not f.primary_key or rows[0].pk is not None]
    column = {field.name: quote(str(field.column)) for field in fields}
    into = f"INSERT INTO {quote(meta.db_table)} ({', '.join(column.values())})"
    changes = ", ".join(f"{column[name]} = EXCLUDED.{column[name]}" for name in update)
    action = f"UPDATE SET {changes}" if update else "NOTHING"
    on_conflict = f"ON CONFLICT ({', '.join(column[name] for name in unique)}) DO {action}"
    columns = list(zip(*map(attrgetter(*(field.attname for field in fields)), rows), strict=True))
    if connection.vendor == "postgresql":
        # One array a column, bound by the server: nothing is quoted or parsed value by value.
        arrays = ", ".join(f"%b::{str(f.db_type(connection)).partition('(')[0]}[]" for f in fields)
        statement = f"{into} SELECT * FROM unnest({arrays}) {on_conflict}"
        connection.ensure_connection()
        with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as arrayed:
            arrayed.execute(statement.encode(), list(map(list, columns)))
    else:
        statement = f"{into} VALUES ({', '.join(['%s'] * len(fields))}) {on_conflict}"
        values = list(zip(*map(_for_sqlite, fields, columns), strict=True))
        with transaction.atomic(savepoint=False), connection.cursor() as cursor:
            cursor.executemany(statement, values)


def _for_sqlite(field: "Field[Any, Any]", values: Sequence[Any]) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    if isinstance(field, DateTimeField):
        return list(map(database.ops.adapt_datetimefield_value, values))
    return list(map(partial(field.get_db_prep_save, connection=database), values))
