from django_filters import rest_framework as filters
from rest_framework import serializers

from harweb.api.base import WardViewSet
from harweb.api.filters import IdFilter
from recognition.models import Assignment, Episode, Resident, Stay


class StaySerializer(serializers.ModelSerializer[Stay]):
    class Meta:
        model = Stay
        fields = ["room", "started_at", "ended_at"]


class AssignmentSerializer(serializers.ModelSerializer[Assignment]):
    class Meta:
        model = Assignment
        fields = ["id", "sensor", "started_at", "ended_at"]


class ResidentSerializer(serializers.ModelSerializer[Resident]):
    stays = StaySerializer(many=True, read_only=True)
    assignments = AssignmentSerializer(many=True, read_only=True)

    class Meta:
        model = Resident
        fields = ["id", "name", "ward", "simulated", "stays", "assignments"]


class ResidentFilter(filters.FilterSet):  # type: ignore[misc]
    ward = IdFilter()


class ResidentViewSet(WardViewSet):
    queryset = Resident.objects.prefetch_related("stays", "assignments")
    serializer_class = ResidentSerializer
    filterset_class = ResidentFilter


class EpisodeSerializer(serializers.ModelSerializer[Episode]):
    class Meta:
        model = Episode
        fields = [
            "id",
            "resident",
            "room",
            "sensor",
            "model",
            "activity",
            "started_at",
            "ended_at",
            "confidence",
            "note",
        ]


class EpisodeFilter(filters.FilterSet):  # type: ignore[misc]
    resident = IdFilter()
    sensor = IdFilter()
    activity = filters.CharFilter()
    since = filters.IsoDateTimeFilter("ended_at", "gte")
    until = filters.IsoDateTimeFilter("started_at", "lt")


class EpisodeViewSet(WardViewSet):
    """Unbroken runs of one activity, newest first. No data is `unknown`."""

    queryset = Episode.objects.all()
    serializer_class = EpisodeSerializer
    filterset_class = EpisodeFilter
    ordering = ["-started_at", "-id"]
