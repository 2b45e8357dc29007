from collections.abc import Iterable
from typing import Any, Self, TypeVar

from django.db import models

M = TypeVar("M", bound=models.Model)


class WardQuerySet(models.QuerySet[M]):
    """Rows that belong to a ward. The model's ``ward_path`` says how to reach it."""

    def in_wards(self, wards: Iterable[Any]) -> Self:
        path = getattr(self.model, "ward_path", "ward")
        return self.filter(**{f"{path}__in": wards})
