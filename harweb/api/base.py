"""Permission is a queryset filter, in this one base class."""

import re
from typing import Any, cast

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet, ReadOnlyModelViewSet

from devices.models import Ward
from harweb.access.rights import Right, rights_of, wards_for
from harweb.accounts.models import User
from recognition.models import Resident

MOST_ITEMS = 1000


def _check_lengths(data: Any) -> None:
    """A serializer would first find fault with each item, and only then count them."""
    for name, value in data.items() if isinstance(data, dict) else ():
        if isinstance(value, list | dict) and len(value) > MOST_ITEMS:
            raise serializers.ValidationError({name[:50]: f"Give at most {MOST_ITEMS:,} items."})


class Guarded(GenericViewSet[Any]):
    right = Right.VIEW_RESIDENTS
    """An action that needs another right passes it to ``@action(right=...)``."""
    write_right: Right | None = None
    """Takes the place of ``right`` in any request that may change something."""
    ordering = ["id"]
    lookup_value_regex = r"[0-9]{1,18}"

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if self.write_right and request.method not in SAFE_METHODS:
            self.right = self.write_right
        if self.right not in rights_of(request.user):
            self.permission_denied(request, "Your role or your token's scopes do not allow this.")

    def get_queryset(self) -> QuerySet[Any]:
        # Another ward's rows give 404, not 403: its staff must not learn who lives here.
        return self.scoped(super().get_queryset())

    def scoped(self, rows: Any) -> QuerySet[Any]:
        wards = wards_for(self.request.user, self.right)
        return wards if rows.model is Ward else cast(QuerySet[Any], rows.in_wards(wards))

    def filter_queryset(self, queryset: Any) -> Any:
        return queryset if self.detail else super().filter_queryset(queryset)

    def get_object(self) -> Any:
        return self.about(super().get_object())

    def about(self, subject: Any) -> Any:
        """Tell the audit log what this request is about."""
        cast(Any, self.request._request).subject = subject
        return subject

    def note_reading(self, resident_id: str = "") -> None:
        """Tell the audit log that a list was read: one resident's, or everyone's."""
        cast(Any, self.request._request).lists_residents = True
        if re.fullmatch(self.lookup_value_regex, resident_id):
            self.about(self.scoped(Resident.objects).filter(pk=resident_id).first())

    def given(self, shape: Any, data: Any = None, **options: Any) -> dict[str, Any]:
        """Return the request's body, or ``data``, once the serializer ``shape`` accepts it."""
        data = self.request.data if data is None else data
        _check_lengths(data)
        checked = shape(data=data, context=self.get_serializer_context(), **options)
        checked.is_valid(raise_exception=True)
        return dict(checked.validated_data)

    def show(self, row: Any, status: int = 200, **more: Any) -> Response:
        """Answer with one of this view's rows, as it is now."""
        fresh = cast(Any, self.queryset).get(pk=row.pk)
        return Response(self.get_serializer(self.about(fresh)).data | more, status)


class WardViewSet(Guarded, ReadOnlyModelViewSet[Any]):
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        response = super().list(request, *args, **kwargs)
        if self.right == Right.VIEW_RESIDENTS:
            self.note_reading(request.query_params.get("resident", ""))
        return response


class OwnRow(serializers.PrimaryKeyRelatedField[Any]):
    """A row of a ward in which the caller has the view's right. Any other does not exist."""

    def __init__(self, **options: Any) -> None:
        super().__init__(pk_field=serializers.IntegerField(), **options)

    def get_queryset(self) -> Any:
        return self.context["view"].scoped(super().get_queryset())
