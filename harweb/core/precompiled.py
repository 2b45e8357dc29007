"""Queries that the sweep asks every second. Django takes longer to write one than to run it."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Any, Generic, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model, QuerySet

from devices import bulk

M = TypeVar("M", bound=Model)
# They differ in every part, so that a query that rounds the time, or reads its hour, is found out.
_FIRST = datetime(2001, 1, 1, 3, 4, 5, 6, UTC)
_SECOND = datetime(2002, 7, 13, 16, 21, 24, 29, UTC)
MORE_THAN_TIME = "A precompiled query depends on more than the time."


class Precompiled(Generic[M]):
    """Decorates a function of ``now`` that returns a queryset, and keeps that queryset's SQL.

    The function may add to ``now``, but must not read the database or anything that changes. Its
    other arguments are few and hashable. Calling it still returns the ordinary queryset.
    """

    def __init__(self, build: Callable[..., QuerySet[M, Any]]) -> None:
        self._build, self._compiled = build, lru_cache(maxsize=1024)(self._compile)

    def __call__(self, now: datetime, *args: Any) -> QuerySet[M]:
        return self._build(now, *args)

    def exists(self, now: datetime, *args: Any) -> bool:
        return bool(self._fetch(_any, now, args))

    def ids(self, now: datetime, *args: Any) -> list[int]:
        return [pk for (pk,) in self._fetch(_ids, now, args)]

    def values(self, now: datetime, *args: Any) -> list[Any]:
        """Return the rows of a `values_list`."""
        return self._fetch(QuerySet.all, now, args)

    def rows(self, now: datetime, *args: Any) -> list[M]:
        """Return its models, without what `select_related` or `annotate` would add."""
        return self._compiled(_unjoined, args).models(self._fetch(_unjoined, now, args))

    def _fetch(self, shape: Callable[..., Any], now: datetime, args: tuple[Any, ...]) -> list[Any]:
        compiled, database = self._compiled(shape, args), connections[DEFAULT_DB_ALIAS]
        if not compiled.sql:
            return []
        adapt = database.ops.adapt_datetimefield_value
        params = [
            value if by is None else adapt(now + by)
            for value, by in zip(compiled.params, compiled.offsets, strict=True)
        ]
        return bulk.fetch(compiled.sql, params, compiled.compiler)

    def _compile(self, shape: Callable[..., Any], args: tuple[Any, ...]) -> "_Statement":
        return _Statement(*(shape(self(now, *args)) for now in (_FIRST, _SECOND)))


class _Statement:
    """A queryset's SQL, written for two moments. The parameters that differ are times."""

    def __init__(self, first: QuerySet[Any], second: QuerySet[Any]) -> None:
        self.model = first.model
        self.compiler, self.sql, self.params = _written(first)
        _, same, later = _written(second)
        if same != self.sql:
            raise ValueError(MORE_THAN_TIME)
        self.offsets = [_offset(*pair) for pair in zip(self.params, later, strict=True)]

    def models(self, rows: list[Any]) -> list[Any]:
        each = (dict(zip(self._names, row, strict=False)) for row in rows)
        return [bulk.instance(self.model, values, stored=True) for values in each]

    @cached_property
    def _names(self) -> list[str]:
        """Those of the model's own fields, which come before any annotation."""
        own = self.compiler.klass_info["select_fields"]
        return [self.compiler.select[at][0].target.attname for at in own]


def _written(rows: QuerySet[Any]) -> tuple[Any, str, Sequence[Any]]:
    """Return no SQL for a query that can match nothing, such as one with ``__in=[]``."""
    compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
    try:
        return compiler, *compiler.as_sql()
    except EmptyResultSet:
        return compiler, "", ()


def _offset(one: object, later: object) -> timedelta | None:
    """Return how far from now a parameter is, or None if it is the same at both moments."""
    # PostgreSQL's wrapper for JSON is equal only to itself.
    if repr(one) == repr(later):
        return None
    if (offset := _time(one) - _FIRST) != _time(later) - _SECOND:
        raise ValueError(MORE_THAN_TIME)
    return offset


def _unjoined(rows: QuerySet[Any]) -> QuerySet[Any]:
    """A joined table's columns would be taken for the model's own."""
    return rows.select_related(None) if rows.query.select_related else rows


def _ids(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows.values("pk")


def _any(rows: QuerySet[Any]) -> QuerySet[Any]:
    return (rows if rows.query.is_sliced else rows.order_by()).values("pk")[:1]


def _time(param: object) -> datetime:
    """SQLite takes a time as text, in UTC."""
    try:
        return param if isinstance(param, datetime) else datetime.fromisoformat(f"{param}Z")
    except ValueError:
        raise ValueError(MORE_THAN_TIME) from None
