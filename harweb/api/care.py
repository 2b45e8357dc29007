"""The lists about residents: episodes, days, sensors, pauses, labels and agreements."""

from typing import Any

import msgspec
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from devices.models.hardware import placement_choices
from harweb.access.rights import Right, wards_for
from harweb.alerts.models import CarePlan, Pause
from harweb.alerts.presets import PRESETS, Settings
from harweb.alerts.rules import PLAN_RULES
from harweb.alerts.rules.base import Priority
from harweb.alerts.rules.falls import FALL
from harweb.alerts.rules.rooms import CALL
from harweb.api.base import WardViewSet
from harweb.api.filters import (
    DayField,
    DayFilter,
    FilterSet,
    IdFilter,
    MomentField,
    MomentFilter,
)
from harweb.api.paging import RecentFirst
from harweb.reports.models import Day
from harweb.residents import admissions
from pipeline.activities import PLACES, TEACHABLE
from pipeline.errors import InputError
from recognition.models import Agreement, Assignment, Correction, Episode


class OfResidentFilter(FilterSet):
    resident = IdFilter()
    ward = IdFilter("resident__ward")


class EpisodeSerializer(serializers.ModelSerializer[Episode]):
    class Meta:
        model = Episode
        fields = [
            "id", "activity", "started_at", "ended_at", "confidence", "note", "sensor", "resident",
            "room", "model",
        ]  # fmt: skip


class EpisodeFilter(OfResidentFilter):
    sensor = IdFilter()
    room = IdFilter()
    activity = filters.CharFilter()
    since = MomentFilter("ended_at", "gte")
    until = MomentFilter("started_at", "lt")


class EpisodeViewSet(WardViewSet):
    """Unbroken runs of one activity, newest first. No data is `unknown`."""

    queryset = Episode.objects.all()
    serializer_class = EpisodeSerializer
    filterset_class = EpisodeFilter
    pagination_class = RecentFirst
    ordering = ["-started_at", "-id"]


class DaySerializer(serializers.ModelSerializer[Day]):
    class Meta:
        model = Day
        fields = [
            "id", "date", "staying_hours", "monitored_hours", "gap_hours", "in_bed_hours",
            "night_risings", "active_minutes", "unplaced_hours", "resident",
        ]  # fmt: skip


class DaysFilter(OfResidentFilter):
    first = DayFilter("date", "gte")
    last = DayFilter("date", "lte")


class DayViewSet(WardViewSet):
    """Each resident's finished days, in figures."""

    queryset = Day.objects.all()
    serializer_class = DaySerializer
    filterset_class = DaysFilter
    ordering = ["-id"]


class AssignmentSerializer(serializers.ModelSerializer[Assignment]):
    placement = serializers.ChoiceField(
        placement_choices(), read_only=True, allow_blank=True, help_text="Of a wearable."
    )

    class Meta:
        model = Assignment
        fields = ["id", "resident", "sensor", "placement", "started_at", "ended_at"]


class AssignmentViewSet(WardViewSet):
    """Who had which sensor, and when."""

    queryset = Assignment.objects.select_related("sensor")
    serializer_class = AssignmentSerializer
    filterset_class = OfResidentFilter

    @extend_schema(request=None)
    @action(["POST"], detail=True, right=Right.GIVE_CARE)
    def end(self, request: Request, pk: str) -> Response:
        """Take the sensor back."""
        admissions.take_back(assignment := self.get_object(), by=self.user, now=timezone.now())
        return self.show(assignment)


class PauseSerializer(serializers.ModelSerializer[Pause]):
    by = serializers.CharField(read_only=True)
    minutes = serializers.IntegerField(min_value=1, max_value=14 * 24 * 60, write_only=True)

    class Meta:
        model = Pause
        fields = ["id", "by", "minutes", "reason", "note", "started_at", "ends_at", "resident"]
        read_only_fields = ["resident", "started_at", "ends_at"]


class PauseViewSet(WardViewSet):
    queryset = Pause.objects.select_related("by")
    serializer_class = PauseSerializer
    filterset_class = OfResidentFilter
    ordering = ["-id"]


class RaiseSerializer(serializers.Serializer[None]):
    kind = serializers.ChoiceField([CALL.name, FALL.name])


class CorrectSerializer(serializers.Serializer[None]):
    activity = serializers.ChoiceField([*TEACHABLE, *PLACES])
    start = MomentField()
    end = MomentField()


class CorrectionSerializer(serializers.ModelSerializer[Correction]):
    by = serializers.CharField(read_only=True)

    class Meta:
        model = Correction
        fields = [
            "id", "by", "activity", "started_at", "ended_at", "source", "made_at", "sensor",
            "resident", "room",
        ]  # fmt: skip


class CorrectionViewSet(WardViewSet):
    """What people said was happening: taught, corrected, or from an alert's outcome."""

    queryset = Correction.objects.select_related("by")
    serializer_class = CorrectionSerializer
    filterset_class = OfResidentFilter
    ordering = ["-id"]

    def get_queryset(self) -> Any:
        # A resident's labels go with them to another ward; the rest stay with the room.
        labels, wards = Correction.objects.select_related("by"), wards_for(self.user, self.right)
        return labels.filter(resident__ward__in=wards) | labels.in_wards(wards).filter(
            resident=None
        )


class AgreementSerializer(serializers.ModelSerializer[Agreement]):
    recorded_by = serializers.CharField(read_only=True, allow_null=True)
    monitoring = serializers.BooleanField()
    review_on = DayField()

    class Meta:
        model = Agreement
        fields = [
            "id", "recorded_by", "monitoring", "review_on", "training", "reason", "basis",
            "decided_by", "started_at", "ended_at", "resident",
        ]  # fmt: skip
        read_only_fields = ["resident", "started_at", "ended_at"]
        validators: list[Any] = []


class AgreementViewSet(WardViewSet):
    """Decisions about monitoring, newest first. The one in force has no `ended_at`."""

    queryset = Agreement.objects.select_related("recorded_by")
    serializer_class = AgreementSerializer
    filterset_class = OfResidentFilter
    ordering = ["-id"]


class SettingSerializer(serializers.Serializer[None]):
    priority = serializers.ChoiceField(Priority.choices, required=False)
    delay_s = serializers.IntegerField(min_value=0, required=False)
    start = serializers.RegexField(r"^([01][0-9]|2[0-3]):[0-5][0-9](:00)?$", required=False)
    end = serializers.RegexField(r"^([01][0-9]|2[0-3]):[0-5][0-9](:00)?$", required=False)


class PlanSerializer(serializers.Serializer[None]):
    preset = serializers.ChoiceField(list(PRESETS), required=False, write_only=True)
    rules = serializers.DictField(child=SettingSerializer(), required=False)


class RehearsalSerializer(serializers.Serializer[None]):
    alerts = serializers.DictField(child=serializers.IntegerField(), help_text="By rule.")


def drafted(plan: CarePlan, preset: str = "", rules: dict[str, Any] | None = None) -> Settings:
    draft = msgspec.to_builtins(
        PRESETS[preset].applied_to(plan.settings) if preset else plan.settings
    )
    known = {rule.name: rule for rule in PLAN_RULES}
    for name, changes in (rules or {}).items():
        if not (rule := known.get(name)):
            raise InputError(f"A care plan's rules are {', '.join(known)}.")
        draft[name] |= changes | {
            k: f"{changes[k][:5]}:00" for k in ("start", "end") if k in changes
        }
        rule.check_delay(draft[name]["delay_s"])
    return msgspec.convert(draft, Settings)
