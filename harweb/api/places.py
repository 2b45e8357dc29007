from django_filters import rest_framework as filters
from rest_framework import serializers

from devices.models import Room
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
