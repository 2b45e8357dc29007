"""What follows a fall."""

from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from harweb.access.rights import Right, wards_for
from harweb.alerts.models import Alert
from harweb.alerts.states import WrongMoveError
from harweb.api.alerts import ReasonSerializer
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.filters import DayField, IdFilter, MomentFilter
from harweb.api.rounds import DatedFilter
from harweb.care import falls
from harweb.care.models import FallAction, FallRecord, FallRevision, ObservationSeries
from harweb.care.models.falls import Cause, Told
from harweb.reports.fall_story import on_the_floor
from recognition.models import Resident


class ObservationStepSerializer(serializers.Serializer[Any]):
    every_minutes = serializers.IntegerField(
        min_value=falls.LEAST_MINUTES, max_value=falls.MOST_MINUTES
    )
    until_hours = serializers.IntegerField(
        min_value=1, max_value=falls.MOST_HOURS, help_text="Counted from the fall."
    )


class ObservationPlanSerializer(serializers.Serializer[Any]):
    steps = ObservationStepSerializer(many=True)


class FallActionSerializer(serializers.ModelSerializer[FallAction]):
    due_on = DayField(allow_null=True, default=None)
    done_by = serializers.CharField(read_only=True, allow_null=True)

    class Meta:
        model = FallAction
        fields = ["id", "record", "resident", "text", "owner", "due_on", "done_by", "done_at"]
        read_only_fields = ["record", "resident", "done_at"]


class RevisionSerializer(serializers.ModelSerializer[FallRevision]):
    by = serializers.CharField(read_only=True)

    class Meta:
        model = FallRevision
        fields = ["by", "at", "changes", "reason"]


class SeriesSerializer(serializers.ModelSerializer[ObservationSeries]):
    times = serializers.ListField(child=serializers.DateTimeField(), read_only=True)

    class Meta:
        model = ObservationSeries
        fields = ["times", "started_at", "stopped_at", "stop_reason"]


class FallAnswersSerializer(serializers.ModelSerializer[FallRecord]):
    told = serializers.ListField(child=serializers.ChoiceField(Told.choices), required=False)
    causes = serializers.ListField(child=serializers.ChoiceField(Cause.choices), required=False)
    finish = serializers.BooleanField(write_only=True, required=False)
    reason = serializers.CharField(
        max_length=500, write_only=True, required=False, help_text="Needed once it is finished."
    )

    class Meta:
        model = FallRecord
        fields = [*FallRecord.ANSWERS, "finish", "reason"]


class OwnFall(OwnRow):
    """A fall follows its resident, or stays with its ward if it names nobody."""

    def get_queryset(self) -> Any:
        view = self.context["view"]
        wards = wards_for(view.user, view.right)
        named = Alert.objects.filter(resident__in=Resident.objects.in_wards(wards))
        return named | Alert.objects.filter(resident=None, ward__in=wards)


class NewFallRecordSerializer(FallAnswersSerializer):
    alert = OwnFall(queryset=Alert.objects.all())
    resident = OwnRow(
        queryset=Resident.objects.all(), required=False, help_text="If the alert names nobody."
    )

    class Meta(FallAnswersSerializer.Meta):
        fields = ["alert", "resident", *FallAnswersSerializer.Meta.fields]


class FallRecordSerializer(FallAnswersSerializer):
    occurred_at = serializers.DateTimeField(source="alert.occurred_at", read_only=True)
    floor_s = serializers.SerializerMethodField(help_text="By staff, or else as a sensor saw it.")
    finished_by = serializers.CharField(read_only=True, allow_null=True)
    calls_for_observations = serializers.BooleanField(read_only=True)
    actions = FallActionSerializer(many=True, read_only=True)
    observations = SeriesSerializer(source="series", many=True, read_only=True)
    revisions = RevisionSerializer(many=True, read_only=True)

    class Meta(FallAnswersSerializer.Meta):
        fields = [
            "id", "alert", "resident", "occurred_at", *FallAnswersSerializer.Meta.fields, "floor_s",
            "finished_by", "finished_at", "calls_for_observations", "actions", "observations",
            "revisions",
        ]  # fmt: skip

    def get_floor_s(self, record: FallRecord) -> float | None:
        floor = on_the_floor(record.alert, record, timezone.now())
        return floor.seconds if floor and floor.is_known else None


class FallRecordFilter(DatedFilter):
    alert = IdFilter()
    since = MomentFilter("alert__occurred_at", "gte")
    until = MomentFilter("alert__occurred_at", "lt")


class FallRecordViewSet(WardViewSet):
    """The records of falls, newest first. Each one's alert says whether the fall stands."""

    queryset = FallRecord.objects.select_related("alert__spell", "finished_by").prefetch_related(
        "actions__done_by", "series", "revisions__by"
    )
    serializer_class = FallRecordSerializer
    filterset_class = FallRecordFilter
    write_right = Right.GIVE_CARE
    ordering = ["-id"]

    def _save(self, alert: Alert, given: dict[str, Any]) -> FallRecord:
        how = {name: given[name] for name in ("resident", "finish", "reason") if name in given}
        return falls.save_record(alert, given, **how, by=self.user, now=timezone.now())

    @extend_schema(request=NewFallRecordSerializer, responses={201: FallRecordSerializer})
    def create(self, request: Request) -> Response:
        """Begin a fall's record with what is known. If it has one, the answer is 409."""
        given = self.given(NewFallRecordSerializer)
        if begun := FallRecord.objects.filter(alert=given["alert"]).first():
            raise WrongMoveError(f"This fall already has the record {begun.pk}.")
        return self.show(self._save(given["alert"], given), 201)

    @extend_schema(request=FallAnswersSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Add or change answers. The earlier ones stay in `revisions`."""
        record, given = self.get_object(), self.given(FallAnswersSerializer, partial=True)
        return self.show(self._save(record.alert, given))

    @extend_schema(request=FallActionSerializer)
    @action(["POST"], detail=True, url_path="add-action")
    def add_action(self, request: Request, pk: str) -> Response:
        """Add something to be done, and who will do it."""
        record, given = self.get_object(), self.given(FallActionSerializer)
        falls.add_action(record, **given, by=self.user, now=timezone.now())
        return self.show(record)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def observe(self, request: Request, pk: str) -> Response:
        """Put the ward's timed observations on the rounds list."""
        falls.start_observations(record := self.get_object(), by=self.user, now=timezone.now())
        return self.show(record)

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True, url_path="stop-observing")
    def stop_observing(self, request: Request, pk: str) -> Response:
        """End the observations early."""
        record, given = self.get_object(), self.given(ReasonSerializer)
        falls.stop_observations(record, **given, by=self.user, now=timezone.now())
        return self.show(record)


class FallActionFilter(DatedFilter):
    record = IdFilter()


class FallActionViewSet(WardViewSet):
    """What is to be done after falls, newest first."""

    queryset = FallAction.objects.select_related("done_by")
    serializer_class = FallActionSerializer
    filterset_class = FallActionFilter
    write_right = Right.GIVE_CARE
    ordering = ["-id"]

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def done(self, request: Request, pk: str) -> Response:
        """Mark it as done."""
        falls.complete_action(found := self.get_object(), by=self.user, now=timezone.now())
        return self.show(found)
