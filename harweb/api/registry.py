from django_filters import rest_framework as filters
from rest_framework import serializers

from harweb.access.rights import Right
from harweb.api.base import WardViewSet
from harweb.api.filters import IdFilter
from recognition.models import Deployment, ModelVersion


class DeploymentSerializer(serializers.ModelSerializer[Deployment]):
    class Meta:
        model = Deployment
        fields = ["id", "model", "room", "slot", "started_at", "ended_at"]


class ModelSerializer(serializers.ModelSerializer[ModelVersion]):
    deployments = DeploymentSerializer(many=True, read_only=True)

    class Meta:
        model = ModelVersion
        exclude = ["bundle", "learned_from"]


class ModelFilter(filters.FilterSet):  # type: ignore[misc]
    ward = IdFilter()
    room = IdFilter()
    method = filters.CharFilter()


class ModelViewSet(WardViewSet):
    """Model versions, newest first."""

    right = Right.MANAGE_WARD
    queryset = ModelVersion.objects.defer("bundle").prefetch_related("deployments")
    serializer_class = ModelSerializer
    filterset_class = ModelFilter
    ordering = ["-id"]
