from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from rest_framework.exceptions import NotFound
from rest_framework.pagination import CursorPagination


class Paging(CursorPagination):
    page_size = 200
    page_size_query_param = "limit"
    max_page_size = 1000

    def get_ordering(self, request: Any, queryset: Any, view: Any) -> tuple[str, ...]:
        return tuple(view.ordering)

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> Any:
        try:
            return super().paginate_queryset(queryset, request, view)
        except (ValueError, ValidationError, OverflowError):
            # DRF hands a cursor's position to the query unchecked.
            raise NotFound(self.invalid_cursor_message) from None


class RecentFirst(Paging):
    """For a long table by ``started_at``: sorting one day is quick, and often fills the page."""

    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> Any:
        cursor = self.decode_cursor(request)
        if not (cursor and cursor.reverse):
            with suppress(ValueError, OverflowError):
                position = cursor and cursor.position
                newest = datetime.fromisoformat(str(position)) if position else timezone.now()
                lately = queryset.filter(started_at__gte=newest - timedelta(days=1))
                page = super().paginate_queryset(lately, request, view)
                if self.has_next:
                    return page
        return super().paginate_queryset(queryset, request, view)
