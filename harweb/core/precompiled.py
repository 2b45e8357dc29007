"""Queries that the sweep asks every second. Django takes longer to write one than to run it."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.db import connection
from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)
_ONE_TIME, _A_DAY = datetime(2001, 1, 1, tzinfo=UTC), timedelta(days=1)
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

    def numbers(self, now: datetime, *args: Any) -> list[tuple[int, ...]]:
        """Return the rows of a `values_list` of whole numbers, which need no converting."""
        return self._fetch(QuerySet.all, now, args)

    def rows(self, now: datetime, *args: Any) -> list[M]:
        """Return its models, without any that `select_related` would add."""
        model, sql, params = self._at(QuerySet.all, now, args)
        return list(model._default_manager.raw(sql, params))

    def _fetch(self, shape: Callable[..., Any], now: datetime, args: tuple[Any, ...]) -> list[Any]:
        _, sql, params = self._at(shape, now, args)
        with connection.cursor() as cursor:
            cursor.execute(sql, params)
            return list(cursor.fetchall())

    def _at(
        self, shape: Callable[..., Any], now: datetime, args: tuple[Any, ...]
    ) -> tuple[type[M], str, list[Any]]:
        model, sql, params = self._compiled(shape, args)
        adapt = connection.ops.adapt_datetimefield_value
        return model, sql, [value if by is None else adapt(now + by) for value, by in params]

    def _compile(
        self, shape: Callable[..., Any], args: tuple[Any, ...]
    ) -> tuple[type[M], str, list[tuple[Any, timedelta | None]]]:
        """Write it for two days. The parameters that differ are times, each some way from now."""
        first, second = (shape(self(now, *args)) for now in (_ONE_TIME, _ONE_TIME + _A_DAY))
        (sql, params), (same, later) = first.query.sql_with_params(), second.query.sql_with_params()
        pairs = [(one, _offset(one, other)) for one, other in zip(params, later, strict=True)]
        if sql != same:
            raise ValueError(MORE_THAN_TIME)
        return first.model, sql, pairs


def _offset(one: object, a_day_later: object) -> timedelta | None:
    """Return how far from now a parameter is, or None if it is the same on both days."""
    # PostgreSQL's wrapper for JSON is equal only to itself.
    if repr(one) == repr(a_day_later):
        return None
    if _time(a_day_later) - _time(one) != _A_DAY:
        raise ValueError(MORE_THAN_TIME)
    return _time(one) - _ONE_TIME


def _ids(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows.values("pk")


def _any(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows.order_by().values("pk")[:1]


def _time(param: object) -> datetime:
    """SQLite takes a time as text, in UTC."""
    return param if isinstance(param, datetime) else datetime.fromisoformat(f"{param}Z")
