"""Permission is a queryset filter, in this one base class."""

from typing import Any, cast

from django.db.models import QuerySet
from rest_framework.request import Request
from rest_framework.viewsets import ReadOnlyModelViewSet

from harweb.access.rights import Right, rights_of, wards_for
from harweb.accounts.models import User


class WardViewSet(ReadOnlyModelViewSet[Any]):
    right = Right.VIEW_RESIDENTS
    """An action that needs another right passes it to ``@action(right=...)``."""
    ordering = ["id"]
    lookup_value_regex = r"[0-9]{1,18}"

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if self.right not in rights_of(request.user):
            self.permission_denied(request, "Your role does not allow this.")

    def get_queryset(self) -> QuerySet[Any]:
        everything: Any = super().get_queryset()
        # Another ward's rows give 404, not 403: its staff must not learn who lives here.
        return cast(QuerySet[Any], everything.in_wards(wards_for(self.request.user, self.right)))
