"""The live path reads and writes rows for every sensor every second, which the ORM does slowly."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import DateTimeField, Field, JSONField, Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.expressions import RawSQL

M = TypeVar("M", bound=Model)
Fields = Sequence["Field[Any, Any]"]

# A writer that waits for SQLite tries again every 0.1 s, and must find the lock free.
SQLITE_PAUSE_S = 0.11
# What stands for the keys and the time while a `Query` is written.
_KEYS, _A_TIME = "some keys", datetime(2001, 2, 3, 4, 5, 6, 7, tzinfo=UTC)
_EACH_KEY, _KEY_TYPE = "SELECT value FROM json_each(%s)", "KEY_TYPE"


def ids(pks: Iterable[int | None]) -> RawSQL | list[int]:
    """For ``__in``: write ids straight into the statement, where Django binds them one by one."""
    written = ", ".join([f"{pk:d}" for pk in pks if pk is not None])
    return RawSQL(written, []) if written else []


def instance(model: type[M], values: dict[str, Any], *, stored: bool = False) -> M:
    """Make a model in a tenth of the usual time. ``values`` are by attname, with no defaults."""
    made, state = object.__new__(model), ModelState()
    if stored:
        state.adding, state.db = False, DEFAULT_DB_ALIAS
    values["_state"], made.__dict__ = state, values
    return made


class Query(Generic[M]):
    """Decorates a function that returns a queryset, and keeps that queryset's SQL and its plan.

    The function takes keys, which are ids or serials for ``__in``, and a time. It may use either,
    but must not add to the time.
    """

    def __init__(self, build: Callable[[RawSQL, datetime], QuerySet[M, Any]]) -> None:
        self._build = build

    def rows(self, keys: Iterable[int | str | None] = (), at: datetime = _A_TIME) -> list[Any]:
        """Return the rows of a `values_list`."""
        compiler, sql, params = self._compiled
        listed = msgspec.json.encode(list(keys)).decode()
        if listed == "[]" and _KEYS in params:
            return []
        if is_postgres := connection.vendor == "postgresql":
            sql = sql.replace(_KEY_TYPE, "text" if '"' in listed else "bigint")
        adapt = connection.ops.adapt_datetimefield_value
        given = {_KEYS: f"{{{listed[1:-1]}}}" if is_postgres else listed, adapt(_A_TIME): adapt(at)}
        return fetch(sql, [given.get(param, param) for param in params], compiler)

    def models(self, keys: Iterable[int | str | None] = (), at: datetime = _A_TIME) -> list[M]:
        """Return the models of a queryset that has no annotation and no `select_related`."""
        compiler = self._compiled[0]
        model, names = compiler.query.model, [own.target.attname for own, _, _ in compiler.select]
        rows = self.rows(keys, at)
        return [instance(model, dict(zip(names, row, strict=True)), stored=True) for row in rows]

    @cached_property
    def _compiled(self) -> tuple[Any, str, Sequence[Any]]:
        query = self._build(RawSQL(_EACH_KEY, [_KEYS]), _A_TIME).query
        compiler = query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
        if connection.vendor == "postgresql":
            # The planner can't see into the subquery, so it plans once, and for an index.
            keys = f"(SELECT %s::{_KEY_TYPE}[])::{_KEY_TYPE}[]"
            sql = sql.replace(f"IN ({_EACH_KEY})", f"= ANY({keys})")
        return compiler, sql, params


def fetch(sql: str, params: Sequence[Any], compiler: Any = None) -> list[Any]:
    """Run SQL that was kept. With its ``compiler``, SQLite too gives values as the ORM would."""
    with _prepared_cursor() as cursor:
        cursor.execute(sql, params)
        rows: list[Any] = cursor.fetchall()
    if not (rows and compiler) or connection.vendor == "postgresql":
        return rows
    converters = compiler.get_converters([column for column, _, _ in compiler.select])
    return list(compiler.apply_converters(rows, converters))


def upsert(rows: Sequence[Model], *, unique: Sequence[str], update: Sequence[str] = ()) -> None:
    """Insert ``rows``; where ``unique`` clashes, set the fields in ``update`` or do nothing.

    A new row does not learn its id.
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
    if connection.vendor == "postgresql":
        _write(f"{into} SELECT * FROM {_arrays(*fields)} {on_conflict}", fields, rows)
    else:
        _write(f"{into} VALUES ({', '.join(['%s'] * len(fields))}) {on_conflict}", fields, rows)


def update(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Save some fields of stored ``rows``."""
    if not rows:
        return
    meta, quote = rows[0]._meta, connection.ops.quote_name
    fields = [*(field for field in meta.concrete_fields if field.name in names), meta.pk]
    table, (*columns, pk) = quote(meta.db_table), (quote(str(field.column)) for field in fields)
    if connection.vendor == "postgresql":
        changes = ", ".join(f"{column} = new.{column}" for column in columns)
        new = f"{_arrays(*fields)} AS new ({', '.join(columns)}, {pk})"
        statement = f"UPDATE {table} SET {changes} FROM {new} WHERE {table}.{pk} = new.{pk}"
    else:
        changes = ", ".join(f"{column} = %s" for column in columns)
        statement = f"UPDATE {table} SET {changes} WHERE {pk} = %s"
    _write(statement, fields, rows)


@cache
def _arrays(*fields: "Field[Any, Any]") -> str:
    """One array a column, bound by the server: nothing is quoted or parsed value by value."""
    types = (str(field.db_type(connection)).partition("(")[0] for field in fields)
    return f"unnest({', '.join(f'%b::{name}[]' for name in types)})"


def _write(statement: str, fields: Fields, rows: Sequence[Model]) -> None:
    columns = zip(*map(attrgetter(*(field.attname for field in fields)), rows), strict=True)
    with transaction.atomic(savepoint=False), _prepared_cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(statement, list(map(_for_postgres, fields, columns)))
        else:
            cursor.executemany(
                statement, list(zip(*map(_for_sqlite, fields, columns), strict=True))
            )


def _prepared_cursor() -> Any:
    """On PostgreSQL it speaks binary, and psycopg itself turns JSON and times into values."""
    return getattr(connection, "prepared_cursor", connection.cursor)()


def _for_postgres(field: "Field[Any, Any]", values: Sequence[Any]) -> list[Any]:
    if isinstance(field, JSONField):
        return [connection.ops.adapt_json_value(value, None) for value in values]
    return list(values)


def _for_sqlite(field: "Field[Any, Any]", values: Sequence[Any]) -> Sequence[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    if isinstance(field, DateTimeField):
        # Most rows of a round share their times.
        written = {at: database.ops.adapt_datetimefield_value(at) for at in set(values)}
        return list(map(written.__getitem__, values))
    is_plain = set(map(type, values)) <= {int, float, bool, str, bytes, type(None)}
    if is_plain and not isinstance(field, JSONField):
        return values
    return list(map(partial(field.get_db_prep_save, connection=database), values))
