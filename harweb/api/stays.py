"""Stays, and putting their record right."""

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from harweb.access.rights import Right
from harweb.amendments import stays
from harweb.api.alerts import ReasonSerializer
from harweb.api.base import WardViewSet
from harweb.api.care import OfResidentFilter
from harweb.api.filters import MomentField
from recognition.models import Amendment, Stay


class AmendmentSerializer(serializers.ModelSerializer[Amendment]):
    by = serializers.CharField(read_only=True)

    class Meta:
        model = Amendment
        fields = ["change", "reason", "by", "at"]


class StaySerializer(serializers.ModelSerializer[Stay]):
    amendments = AmendmentSerializer(many=True, read_only=True)

    class Meta:
        model = Stay
        fields = ["id", "resident", "room", "started_at", "ended_at", "voided", "amendments"]


class DatesSerializer(ReasonSerializer):
    started_at = MomentField(past=True, required=False)
    ended_at = MomentField(past=True, required=False)


class StayViewSet(WardViewSet):
    """Who lived in which room, and when."""

    queryset = Stay.objects.prefetch_related("amendments__by")
    serializer_class = StaySerializer
    filterset_class = OfResidentFilter
    write_right = Right.MANAGE_WARD

    @extend_schema(request=DatesSerializer)
    @action(["POST"], detail=True)
    def amend(self, request: Request, pk: str) -> Response:
        """Correct its dates. For a move, the stay on the other side of it changes too."""
        stay, given = self.get_object(), self.given(DatesSerializer)
        return self.show(stays.correct_dates(stay, **given, by=self.user, now=timezone.now()))

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True)
    def void(self, request: Request, pk: str) -> Response:
        """Say that the admission was made in error. It ends, and leaves every figure."""
        stay, given = self.get_object(), self.given(ReasonSerializer)
        return self.show(stays.void_admission(stay, **given, by=self.user, now=timezone.now()))
