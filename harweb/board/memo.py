"""Keep what was worked out from the database, for as long as the database gives the same answers.

Nothing has to say what a result depends on, or announce a change: the queries that made it are
noted, and `Memo.review` asks them again.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from django.db import connection

from devices import bulk

T = TypeVar("T")
_PARAM_OR_IDS = re.compile(r"%s|IN \(([0-9, ]+)\)")


class _Query(NamedTuple):
    sql: str
    params: Sequence[Any]
    at: datetime
    answer: object = None
    """A digest of its rows."""


class _Kept(NamedTuple):
    args: tuple[Any, ...]
    value: Any
    queries: list[_Query]


class Afresh:
    """Keeps nothing, for what is read only once."""

    def __call__(self, read: Callable[..., T], *args: Any, now: datetime) -> T:
        return read(*args, now=now)

    def review(self, *, now: datetime) -> None:
        """Forget what the database would now answer differently."""


AFRESH = Afresh()


class Memo(Afresh):
    """Keeps each function's last result, while it is called with equal arguments.

    The function may use ``now`` only in its queries, where every time must be some way from now.
    It should not select a column that changes all the time.
    """

    def __init__(self) -> None:
        self._kept: dict[Callable[..., Any], _Kept] = {}

    def __call__(self, read: Callable[..., T], *args: Any, now: datetime) -> T:
        if (kept := self._kept.get(read)) and kept.args == args:
            return kept.value  # type: ignore[no-any-return]
        self._kept.pop(read, None)
        with connection.execute_wrapper(notes := _Notes(now)):
            value = read(*args, now=now)
        # Each query was answered before it was run, and is again after. So none changed meanwhile.
        if not notes.wrote and _answers(notes.queries, now) == [q.answer for q in notes.queries]:
            self._kept[read] = _Kept(args, value, notes.queries)
        return value

    def review(self, *, now: datetime) -> None:
        asked = [(read, query) for read, kept in self._kept.items() for query in kept.queries]
        asked.sort(key=lambda pair: pair[1].sql)
        answers = _answers([query for _, query in asked], now)
        for (read, query), answer in zip(asked, answers, strict=True):
            if answer != query.answer:
                self._kept.pop(read, None)


class _Notes:
    """Stands between Django and the database, and notes each query with its answer."""

    def __init__(self, now: datetime) -> None:
        self.now, self.queries, self.wrote, self._is_asking = now, list[_Query](), False, False

    def __call__(self, run: Callable[..., Any], sql: str, params: Any, *rest: Any) -> Any:
        if not sql.startswith("SELECT"):
            self.wrote = True
        elif not self._is_asking:
            query, self._is_asking = _Query(*_for_any_ids(sql, params or ()), self.now), True
            try:
                self.queries.append(query._replace(answer=_answers([query], self.now)[0]))
            finally:
                self._is_asking = False
        return run(sql, params, *rest)


def _for_any_ids(sql: str, params: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """Bind each list of ids as one array, so that PostgreSQL needs one plan for all the wards."""
    if connection.vendor != "postgresql":
        return sql, params
    given, bound = iter(params), []

    def bind(found: re.Match[str]) -> str:
        bound.append(f"{{{found[1]}}}" if found[1] else next(given))
        return "= ANY(%s::bigint[])" if found[1] else "%s"

    return _PARAM_OR_IDS.sub(bind, sql), bound


def _answers(queries: list[_Query], now: datetime) -> list[object]:
    moved = [[_later(param, now - query.at) for param in query.params] for query in queries]
    if connection.vendor != "postgresql" or not queries:
        return [repr(bulk.fetch(q.sql, params)) for q, params in zip(queries, moved, strict=True)]
    # One statement for all, and no row leaves the server.
    digests = ", ".join(
        f"(SELECT sum(hash_record_extended(q, 0)) FROM ({query.sql}) q)" for query in queries
    )
    return list(bulk.fetch(f"SELECT {digests}", [param for own in moved for param in own])[0])


def _later(param: object, by: timedelta) -> object:
    if isinstance(param, datetime):
        return param + by
    # SQLite takes a time as text.
    if isinstance(param, str) and param[10:11] == " ":
        with suppress(ValueError):
            return str(datetime.fromisoformat(param) + by)
    return param
