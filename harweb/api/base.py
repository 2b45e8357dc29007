"""Permission is a queryset filter, in this one base class."""

import re
from typing import Any, cast

from django.db.models import QuerySet
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from harweb.access.rights import Right, rights_of, wards_for
from harweb.accounts.models import User
from recognition.models import Resident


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
            self.permission_denied(request, "Your role or your token's scopes do not allow this.")

    def get_queryset(self) -> QuerySet[Any]:
        everything: Any = super().get_queryset()
        # Another ward's rows give 404, not 403: its staff must not learn who lives here.
        return cast(QuerySet[Any], everything.in_wards(wards_for(self.request.user, self.right)))

    def get_object(self) -> Any:
        return self.about(super().get_object())

    def about(self, subject: Any) -> Any:
        """Tell the audit log what this request is about."""
        cast(Any, self.request._request).subject = subject
        return subject

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        response = super().list(request, *args, **kwargs)
        if self.right == Right.VIEW_RESIDENTS:
            self.note_reading(request.query_params.get("resident", ""))
        return response

    def note_reading(self, resident_id: str) -> None:
        """Tell the audit log that a list was read: one resident's, or everyone's."""
        cast(Any, self.request._request).lists_residents = True
        if re.fullmatch(self.lookup_value_regex, resident_id):
            visible = Resident.objects.in_wards(wards_for(self.user, self.right))
            self.about(visible.filter(pk=resident_id).first())
