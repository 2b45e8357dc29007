from django import forms
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema_field


@extend_schema_field(int)
class IdFilter(filters.Filter):  # type: ignore[misc]
    """Filters by a plain number, so that the answer never shows whether a row exists."""

    field_class = forms.IntegerField

    def __init__(self, field_name: str | None = None) -> None:
        super().__init__(field_name, min_value=1, max_value=2**63 - 1)
