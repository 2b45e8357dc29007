from django_filters import rest_framework as filters
from rest_framework import serializers

from devices.models import Room, Sensor
from harweb.access.rights import Right
from harweb.api.base import WardViewSet
from harweb.api.filters import IdFilter


class RoomSerializer(serializers.ModelSerializer[Room]):
    ward_name = serializers.CharField(source="ward.name", read_only=True)

    class Meta:
        model = Room
        fields = ["id", "name", "ward", "ward_name"]


class RoomFilter(filters.FilterSet):  # type: ignore[misc]
    ward = IdFilter()


class RoomViewSet(WardViewSet):
    right = Right.VIEW_DEVICES
    queryset = Room.objects.select_related("ward")
    serializer_class = RoomSerializer
    filterset_class = RoomFilter


class SensorSerializer(serializers.ModelSerializer[Sensor]):
    ward = serializers.IntegerField(source="gateway.ward_id", read_only=True)
    seen_at = serializers.DateTimeField(source="track.seen_at", read_only=True, allow_null=True)

    class Meta:
        model = Sensor
        fields = ["id", "serial", "signal", "ward", "gateway", "room", "simulated", "seen_at"]


class SensorFilter(filters.FilterSet):  # type: ignore[misc]
    ward = IdFilter("gateway__ward")
    gateway = IdFilter()
    serial = filters.CharFilter()


class SensorViewSet(WardViewSet):
    right = Right.VIEW_DEVICES
    queryset = Sensor.objects.select_related("gateway", "track").defer("track__state")
    serializer_class = SensorSerializer
    filterset_class = SensorFilter
