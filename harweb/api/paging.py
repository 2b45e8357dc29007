from typing import Any

from rest_framework.pagination import CursorPagination


class Paging(CursorPagination):
    page_size = 200
    page_size_query_param = "limit"
    max_page_size = 1000

    def get_ordering(self, request: Any, queryset: Any, view: Any) -> tuple[str, ...]:
        return tuple(view.ordering)
