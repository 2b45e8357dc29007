"""Filters and fields that take only what can be stored and compared."""

from typing import Any

from django import forms
from django.core.validators import MaxValueValidator
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from harweb.core.dates import check_year


@extend_schema_field(int)
class IdFilter(filters.Filter):  # type: ignore[misc]
    """Filters by a plain number, so that the answer never shows whether a row exists."""

    field_class = forms.IntegerField

    def __init__(self, field_name: str | None = None) -> None:
        super().__init__(field_name, min_value=1, max_value=2**63 - 1)


class MomentFilter(filters.IsoDateTimeFilter):  # type: ignore[misc]
    def __init__(self, field_name: str, lookup_expr: str) -> None:
        super().__init__(field_name, lookup_expr, validators=[check_year])


class DayFilter(filters.DateFilter):  # type: ignore[misc]
    def __init__(self, field_name: str, lookup_expr: str) -> None:
        super().__init__(field_name, lookup_expr, validators=[check_year])


class FilterSet(filters.FilterSet):  # type: ignore[misc]
    """The one place where the untyped base class is named."""


class InWardFilter(FilterSet):
    ward = IdFilter()


class MomentField(serializers.DateTimeField):
    def __init__(self, *, past: bool = False, **options: Any) -> None:
        not_ahead = MaxValueValidator(timezone.now, "That is in the future.")
        super().__init__(validators=[check_year, *[not_ahead] * past], **options)


class DayField(serializers.DateField):
    default_validators = [check_year]
