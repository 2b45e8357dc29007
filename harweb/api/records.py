"""The audit log and retention."""

from typing import Any

from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from harweb.access.rights import Right
from harweb.api.base import Guarded, WardViewSet
from harweb.api.filters import IdFilter, InWardFilter, MomentFilter
from harweb.privacy import retention
from harweb.records.models import AuditEntry, Retention
from harweb.reports import audit_search


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    by = serializers.CharField(source="by.username", read_only=True, allow_null=True)

    class Meta:
        model = AuditEntry
        fields = ["id", "by", "at", "kind", "text", "subject", "address", "ward", "resident"]


class AuditFilter(InWardFilter):
    resident = IdFilter()
    by = filters.CharFilter("by__username")
    kind = filters.ChoiceFilter(choices=AuditEntry.Kind.choices)
    text = filters.CharFilter(lookup_expr="icontains", max_length=200)
    since = MomentFilter("at", "gte")
    until = MomentFilter("at", "lt")


class AuditViewSet(WardViewSet):
    """The audit log, newest first."""

    right = Right.KEEP_RECORDS
    queryset = AuditEntry.objects.none()
    serializer_class = AuditEntrySerializer
    filterset_class = AuditFilter
    ordering = ["-id"]

    def get_queryset(self) -> Any:
        return audit_search.visible_to(self.user).select_related("by")


class RetentionSerializer(serializers.Serializer[Any]):
    id = serializers.ChoiceField(Retention.Kind.choices, source="kind")
    days = serializers.IntegerField(
        min_value=1, max_value=retention.MOST_DAYS, allow_null=True, help_text="Null is for good."
    )


class RetentionsSerializer(serializers.Serializer[Any]):
    results = RetentionSerializer(many=True)


class RetentionViewSet(Guarded):
    right, write_right = Right.KEEP_RECORDS, Right.ADMINISTER
    pagination_class = None

    @extend_schema(responses=RetentionsSerializer)
    def read(self, request: Request) -> Response:
        """How long each kind of data is kept, in the whole home."""
        return Response(RetentionsSerializer({"results": retention.periods()}).data)

    @extend_schema(request=RetentionSerializer, responses=RetentionsSerializer)
    def change(self, request: Request) -> Response:
        """Set how long one kind is kept. What is older is deleted within the hour."""
        given = self.given(RetentionSerializer)
        retention.set_periods({given["kind"]: given["days"]}, by=self.user, now=timezone.now())
        return self.read(request)
