"""Serve everyone who can be served, and only then fail for those who could not."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from django.db import transaction

from harweb.core.limits import DATABASE_DOWN


class Failures:
    """Gathers what goes wrong with one room, resident or ward, and raises it all on leaving."""

    def __init__(self) -> None:
        self._errors: list[Exception] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        if self._errors and not kind:
            raise ExceptionGroup("The others were served, but these failed", self._errors)

    @contextmanager
    def kept(self) -> Iterator[None]:
        try:
            yield
        except DATABASE_DOWN:
            raise
        except Exception as error:
            self._errors.append(error)

    @contextmanager
    def undone(self) -> Iterator[None]:
        """The same, in a transaction or savepoint of its own."""
        with self.kept(), transaction.atomic():
            yield
