"""Who is on shift."""

from typing import Any

from django.utils import timezone
from django_filters import BooleanFilter
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from devices.models import Room, Ward
from harweb.access.rights import Right
from harweb.alerts import shifts
from harweb.alerts.models import Shift
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.filters import InWardFilter, MomentFilter


class StaffShiftSerializer(serializers.ModelSerializer[Shift]):
    name = serializers.CharField(source="user")
    username = serializers.CharField(source="user.username")
    ends_by = serializers.DateTimeField(help_text="It ends by itself then.")

    class Meta:
        model = Shift
        fields = ["id", "name", "username", "ward", "rooms", "started_at", "ends_by", "ended_at"]


class StartShiftSerializer(serializers.Serializer[None]):
    ward = OwnRow(queryset=Ward.objects.all())
    rooms = OwnRow(
        queryset=Room.objects.all(),
        many=True,
        required=False,
        help_text="Their alerts come to you first. Without it, you keep those that you have.",
    )


class ShiftFilter(InWardFilter):
    going_on = BooleanFilter(method="by_going_on")
    since = MomentFilter("started_at", "gte")

    def by_going_on(self, rows: Any, name: str, wanted: bool) -> Any:
        going_on = rows.going_on(timezone.now())
        return going_on if wanted else rows.exclude(pk__in=going_on)


class ShiftViewSet(WardViewSet):
    """Shifts, newest first."""

    queryset = Shift.objects.select_related("user").prefetch_related("rooms")
    serializer_class = StaffShiftSerializer
    filterset_class = ShiftFilter
    write_right = Right.GIVE_CARE
    ordering = ["-id"]

    @extend_schema(request=StartShiftSerializer, responses={201: StaffShiftSerializer})
    def create(self, request: Request) -> Response:
        """Start your shift. If you are on already, this only changes your rooms."""
        given = self.given(StartShiftSerializer)
        return self.show(shifts.start_shift(**given, by=self.user, now=timezone.now()), 201)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def end(self, request: Request, pk: str) -> Response:
        """End your shift, or that of a colleague who has gone home."""
        shifts.end_shift(shift := self.get_object(), by=self.user, now=timezone.now())
        return self.show(shift)
