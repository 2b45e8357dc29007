"""Nights, days of mobility, and loggers' files."""

from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from harweb.access.rights import Right
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.care import DaysFilter, OfResidentFilter
from harweb.api.filters import MomentField
from harweb.reports import logger_files
from harweb.reports.models import LoggerFile, Mobility, Night
from pipeline.wearable.gait import PLACEMENTS
from recognition.models import Resident


class NightSerializer(serializers.ModelSerializer[Night]):
    finished = serializers.BooleanField(source="is_finished", help_text="Not until noon.")

    class Meta:
        model = Night
        fields = [
            "id", "date", "finished", "monitored_share", "to_bed_at", "up_at", "in_bed_hours",
            "longest_rest_hours", "restless_minutes", "risings", "bathroom_visits", "resident",
        ]  # fmt: skip


class NightViewSet(WardViewSet):
    """Each resident's nights, from noon to noon. A figure that could not be measured is null."""

    queryset = Night.objects.all()
    serializer_class = NightSerializer
    filterset_class = DaysFilter
    ordering = ["-id"]


class MobilitySerializer(serializers.ModelSerializer[Mobility]):
    class Meta:
        model = Mobility
        fields = [
            "id", "date", "worn_hours", "steps", "walks", "longest_walk_s", "cadence_spm",
            "sit_to_stands", "sit_to_stand_s", "longest_inactive_hours", "resident",
        ]  # fmt: skip


class MobilityViewSet(WardViewSet):
    """Finished days, from a trunk wearable. One on which it was too little worn has nulls."""

    queryset = Mobility.objects.all()
    serializer_class = MobilitySerializer
    filterset_class = DaysFilter
    ordering = ["-id"]


class LoggerFileSerializer(serializers.ModelSerializer[LoggerFile]):
    uploaded_by = serializers.CharField(read_only=True)
    removed_by = serializers.CharField(read_only=True, allow_null=True)

    class Meta:
        model = LoggerFile
        fields = [
            "id", "name", "started_at", "ended_at", "worn_hours", "left_out_hours", "steps",
            "cadence_spm", "sit_to_stands", "uploaded_by", "uploaded_at", "removed_by",
            "removed_at", "removed_for", "resident",
        ]  # fmt: skip


class LoggerUploadSerializer(serializers.Serializer[None]):
    resident = OwnRow(queryset=Resident.objects.all())
    file = serializers.FileField(help_text="In the format imu-csv, or a zip of such files.")
    placement = serializers.ChoiceField(PLACEMENTS)
    started_at = MomentField(required=False, help_text="If the file has no dates, or wrong ones.")
    options = serializers.ListField(
        child=serializers.RegexField(r"^[^=]+=", max_length=200),
        default=list,
        help_text="Each as NAME=VALUE.",
    )


class RemovalSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=200)


class LoggerFileViewSet(WardViewSet):
    """Recordings that were measured for mobility, at their own dates. They raise no alert."""

    queryset = LoggerFile.objects.select_related("uploaded_by", "removed_by")
    serializer_class = LoggerFileSerializer
    filterset_class = OfResidentFilter
    parser_classes = [MultiPartParser]
    write_right = Right.GIVE_CARE
    ordering = ["-id"]

    @extend_schema(request=LoggerUploadSerializer, responses={201: LoggerFileSerializer})
    def create(self, request: Request) -> Response:
        """Measure a file. For a zip of several, the answer is the last of them."""
        given: dict[str, Any] = self.given(LoggerUploadSerializer)
        given["options"] = dict(option.split("=", 1) for option in given["options"])
        return self.show(logger_files.upload(**given, by=self.user, now=timezone.now())[-1], 201)

    @extend_schema(request=RemovalSerializer)
    @action(["POST"], detail=True, parser_classes=[JSONParser])
    def remove(self, request: Request, pk: str) -> Response:
        """Take it out of every figure."""
        file, reason = self.get_object(), self.given(RemovalSerializer)["reason"]
        logger_files.remove(file, reason, by=self.user, now=timezone.now())
        return self.show(file)
