"""Models: their versions, where they run, training runs, and recordings to learn from."""

from typing import Any

import msgspec
from django.http import HttpResponse
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from devices.models import Room, Ward, signal_choices
from harweb.access.rights import Right
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.filters import IdFilter, InWardFilter
from harweb.training import actions
from pipeline.formats import FORMATS
from pipeline.methods import METHODS
from recognition.models import Deployment, ImportedRecording, ModelVersion, TrainingRun
from recognition.training import comparing, discovery


class DeploymentSerializer(serializers.ModelSerializer[Deployment]):
    class Meta:
        model = Deployment
        fields = ["id", "model", "room", "slot", "started_at", "ended_at"]


class ModelSerializer(serializers.ModelSerializer[ModelVersion]):
    deployments = DeploymentSerializer(many=True, read_only=True)

    class Meta:
        model = ModelVersion
        fields = [
            "id", "deployments", "room_name", "method", "signal", "activities", "marks_abnormal",
            "simulated", "origin", "trained_on", "scores", "created_at", "ward", "room",
        ]  # fmt: skip


class PlaceSerializer(serializers.Serializer[None]):
    ward = OwnRow(queryset=Ward.objects.all())
    room = OwnRow(
        queryset=Room.objects.all(),
        allow_null=True,
        default=None,
        help_text="RFID and radar models each know one room.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["room"] and attrs["room"].ward != attrs["ward"]:
            raise serializers.ValidationError({"room": "That room is in another ward."})
        return attrs


class BundleSerializer(PlaceSerializer):
    bundle = serializers.FileField(help_text="A file that harweb train wrote.")


class VersionsSerializer(serializers.Serializer[Any]):
    results = ModelSerializer(many=True)


class RoomsSerializer(serializers.Serializer[None]):
    rooms = OwnRow(queryset=Room.objects.all(), many=True, allow_empty=False)


class LostCoverSerializer(serializers.Serializer[None]):
    accept_lost_cover = serializers.BooleanField(
        default=False, help_text="Do it even if a room then raises fewer kinds of alert."
    )


class PromotionSerializer(RoomsSerializer, LostCoverSerializer):
    pass


class ModelRoomSerializer(serializers.Serializer[None]):
    room = OwnRow(queryset=Room.objects.all(), allow_null=True)


class NamesSerializer(serializers.Serializer[None]):
    names = serializers.DictField(
        child=serializers.ChoiceField(discovery.NAMES), help_text="An activity for each state."
    )


class RivalSerializer(serializers.Serializer[None]):
    rival = OwnRow(queryset=ModelVersion.objects.defer("bundle"))


class ComparisonSerializer(serializers.Serializer[None]):
    scores = serializers.ListField(help_text="Its own, then the rival's. Empty if no test is fair.")


class PlaceFilter(InWardFilter):
    room = IdFilter()


class ModelFilter(PlaceFilter):
    method = filters.CharFilter()


class RegistryViewSet(WardViewSet):
    right = Right.MANAGE_WARD
    filterset_class: Any = PlaceFilter
    ordering = ["-id"]


class ModelViewSet(RegistryViewSet):
    """Model versions, newest first."""

    queryset = ModelVersion.objects.defer("bundle").prefetch_related("deployments")
    serializer_class = ModelSerializer
    filterset_class = ModelFilter

    @extend_schema(request=BundleSerializer, responses={201: VersionsSerializer})
    @action(["POST"], detail=False, parser_classes=[MultiPartParser])
    def upload(self, request: Request) -> Response:
        """Store a bundle's models. Nothing changes on the ward until one is promoted."""
        given = self.given(BundleSerializer)
        file, ward, room = given["bundle"], given["ward"], given["room"]
        added = actions.add_bundle(file, ward, room, by=self.user, now=timezone.now())
        return Response(VersionsSerializer({"results": added}).data, 201)

    @extend_schema(request=ModelRoomSerializer)
    @action(["POST"], detail=True)
    def room(self, request: Request, pk: str) -> Response:
        """Say which room a model from a bundle of several rooms is for, before it first runs."""
        version, room = self.get_object(), self.given(ModelRoomSerializer)["room"]
        actions.choose_rooms(version.ward, {version: room}, by=self.user, now=timezone.now())
        return self.show(version)

    @extend_schema(request=PromotionSerializer)
    @action(["POST"], detail=True)
    def promote(self, request: Request, pk: str) -> Response:
        """Put it in force in these rooms."""
        return self._deploy(actions.promote, PromotionSerializer)

    @extend_schema(request=RoomsSerializer)
    @action(["POST"], detail=True)
    def shadow(self, request: Request, pk: str) -> Response:
        """Run it beside the model in force, where it raises no alert."""
        return self._deploy(actions.shadow, RoomsSerializer)

    @extend_schema(request=RivalSerializer, responses=ComparisonSerializer)
    @action(["POST"], detail=True)
    def compare(self, request: Request, pk: str) -> Response:
        """Score it and another on the same held-out recordings."""
        pair = [self.get_object(), self.given(RivalSerializer)["rival"]]
        scores = comparing.score_together(pair, now=timezone.now())
        return Response({"scores": msgspec.to_builtins(scores)})

    @extend_schema(request=NamesSerializer, responses={201: ModelSerializer})
    @action(["POST"], detail=True)
    def states(self, request: Request, pk: str) -> Response:
        """Name the states that were found without labels, which makes a new version."""
        version, names = self.get_object(), self.given(NamesSerializer)["names"]
        named = actions.name_states(version, names, by=self.user, now=timezone.now())
        return self.show(named, 201)

    def _deploy(self, how: Any, shape: Any) -> Response:
        version = self.get_object()
        how(version, **self.given(shape), by=self.user, now=timezone.now())
        return self.show(version)

    @extend_schema(responses={(200, "application/zip"): bytes})
    @action(["GET"], detail=True)
    def bundle(self, request: Request, pk: str) -> HttpResponse:
        """Download it."""
        version = self.get_object()
        headers = {"Content-Disposition": f'attachment; filename="{version.method}-{pk}.harweb"'}
        return HttpResponse(bytes(version.bundle), "application/zip", headers=headers)


class DeploymentFilter(PlaceFilter):
    ward = IdFilter("room__ward")
    model = IdFilter()


class DeploymentViewSet(RegistryViewSet):
    """Which model ran in which room, and when."""

    queryset = Deployment.objects.all()
    serializer_class = DeploymentSerializer
    filterset_class = DeploymentFilter

    @extend_schema(request=LostCoverSerializer)
    @action(["POST"], detail=True)
    def end(self, request: Request, pk: str) -> Response:
        """Roll back to what it replaced."""
        deployment, given = self.get_object(), self.given(LostCoverSerializer)
        actions.roll_back(deployment, **given, by=self.user, now=timezone.now())
        return self.show(deployment)


class RunSerializer(serializers.ModelSerializer[TrainingRun]):
    # Both are empty in the run that says that nothing is labelled yet.
    signal = serializers.CharField()
    method = serializers.CharField()

    class Meta:
        model = TrainingRun
        fields = [
            "id", "signal", "method", "options", "state", "progress", "message", "asked_at",
            "rival_scores", "ward", "room", "resident", "candidate", "rival",
        ]  # fmt: skip


class AskSerializer(PlaceSerializer):
    signal = serializers.ChoiceField(signal_choices())
    method = serializers.ChoiceField(list(METHODS))
    options = serializers.DictField(child=serializers.CharField(max_length=100), default=dict)

    def validate_options(self, options: dict[str, str]) -> dict[str, str]:
        if not all(name.replace("-", "_").isidentifier() for name in options):
            raise serializers.ValidationError("An option's name is one word.")
        return options


class RunViewSet(RegistryViewSet):
    """Training runs, newest first."""

    queryset = TrainingRun.objects.all()
    serializer_class = RunSerializer

    @extend_schema(request=AskSerializer)
    def create(self, request: Request) -> Response:
        """Ask for a run of one method."""
        run = actions.train(**self.given(AskSerializer), by=self.user, now=timezone.now())
        return self.show(run, 201)


class RecordingSerializer(serializers.ModelSerializer[ImportedRecording]):
    class Meta:
        model = ImportedRecording
        fields = ["id", "signal", "name", "person", "readings", "imported_at", "ward", "room"]


class RecordingsSerializer(PlaceSerializer):
    files = serializers.ListField(child=serializers.FileField(), allow_empty=False)
    format = serializers.ChoiceField(list(FORMATS))
    options = serializers.ListField(
        child=serializers.RegexField(r"^[^=]+=", max_length=200),
        default=list,
        help_text="Each as NAME=VALUE.",
    )


class AddedSerializer(serializers.Serializer[None]):
    added = serializers.IntegerField()


class RecordingViewSet(DestroyModelMixin, RegistryViewSet):
    """Labelled recordings that were brought in for training."""

    queryset = ImportedRecording.objects.defer("arrays")
    serializer_class = RecordingSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(request=RecordingsSerializer, responses={201: AddedSerializer})
    def create(self, request: Request) -> Response:
        """Import files, or zips of them: all or none."""
        given = self.given(RecordingsSerializer)
        options = dict(option.split("=", 1) for option in given["options"])
        place = given["ward"], given["room"]
        added = actions.add_recordings(
            given["files"], given["format"], options, *place, by=self.user, now=timezone.now()
        )
        return Response({"added": added}, 201)

    def perform_destroy(self, instance: Any) -> None:
        actions.remove_recording(instance, by=self.user, now=timezone.now())
