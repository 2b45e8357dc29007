from typing import Any

from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from harweb.access.rights import Right, wards_for
from harweb.alerts import actions, colleagues, search
from harweb.alerts.models import Alert, AlertEvent
from harweb.alerts.states import Outcome
from harweb.amendments import alerts as amendments
from harweb.amendments.wording import LONGEST_REASON
from harweb.api.base import WardViewSet
from harweb.api.filters import IdFilter, InWardFilter, MomentField, MomentFilter
from harweb.reports.incident import Incident, incident


class AlertEventSerializer(serializers.ModelSerializer[AlertEvent]):
    by = serializers.CharField(read_only=True, allow_null=True)

    class Meta:
        model = AlertEvent
        fields = ["move", "by", "at", "detail"]


class AlertSerializer(serializers.ModelSerializer[Alert]):
    claimed_by = serializers.CharField(read_only=True, allow_null=True)
    called_by = serializers.CharField(read_only=True, allow_null=True)
    resolved_by = serializers.CharField(read_only=True, allow_null=True)
    sensor = serializers.IntegerField(source="spell.sensor_id", read_only=True, allow_null=True)
    model = serializers.IntegerField(source="spell.model_id", read_only=True, allow_null=True)
    events = AlertEventSerializer(many=True, read_only=True)

    class Meta:
        model = Alert
        fields = [
            "id", "claimed_by", "resolved_by", "sensor", "model", "events", "kind", "priority",
            "state", "reminder", "drill", "setting", "detail", "occurred_at", "raised_at", "late",
            "cause_ended_at", "claimed_at", "resolved_at", "outcome", "voided", "note",
            "escalations", "ward", "room", "resident", "fault", "incident", "called_by",
            "occurred_by",
        ]  # fmt: skip


class ResolutionSerializer(serializers.Serializer[None]):
    outcome = serializers.ChoiceField(Outcome.choices)
    note = serializers.CharField(max_length=2000, allow_blank=True, default="")


class AlertNoteSerializer(serializers.Serializer[None]):
    note = serializers.CharField(max_length=2000)


class ReasonSerializer(serializers.Serializer[None]):
    reason = serializers.CharField(max_length=LONGEST_REASON, help_text="It goes on the record.")


class AmendAlertSerializer(ReasonSerializer):
    outcome = serializers.ChoiceField(Outcome.choices, required=False)
    at = MomentField(past=True, required=False, help_text="Only for a fall that staff recorded.")


class SpanSerializer(serializers.Serializer[Any]):
    start = serializers.DateTimeField()
    end = serializers.DateTimeField()
    activity = serializers.CharField()
    why = serializers.CharField(help_text="A known activity's source, or the cause of a gap.")


class IncidentSerializer(serializers.Serializer[Incident]):
    began_at = serializers.DateTimeField(source="moment")
    timeline = SpanSerializer(many=True, source="spans")
    faults = serializers.SerializerMethodField(help_text="Those of its devices, at the time.")
    time_us = serializers.SerializerMethodField()
    acceleration_g = serializers.SerializerMethodField(help_text="x, y and z at each time.")

    def get_faults(self, found: Incident) -> list[int]:
        return [fault.pk for fault in found.faults]

    def get_time_us(self, found: Incident) -> list[int]:
        return list(found.samples.time_us.tolist())

    def get_acceleration_g(self, found: Incident) -> list[list[float]]:
        return list(found.samples.values[:, :3].astype(float).round(3).tolist())


class AlertFilter(InWardFilter):
    resident = IdFilter()
    room = IdFilter()
    since = MomentFilter("occurred_at", "gte")
    until = MomentFilter("occurred_at", "lt")
    search = filters.CharFilter(
        method=lambda alerts, _, text: search.search(alerts, text),
        max_length=search.LONGEST,
        help_text="Words of its resident's name, room, title, device or note.",
    )

    class Meta:
        model = Alert
        fields = ["kind", "state", "priority", "outcome", "drill"]


class AlertViewSet(WardViewSet):
    """Alerts, newest first: those that happened in your wards, and all of your residents'."""

    queryset = Alert.objects.select_related(
        "claimed_by", "resolved_by", "called_by", "spell"
    ).prefetch_related("events__by")
    serializer_class = AlertSerializer
    filterset_class = AlertFilter
    ordering = ["-id"]

    def get_queryset(self) -> Any:
        if self.right == Right.ANSWER_ALERTS:
            return super().get_queryset()
        return self.queryset.shown_to(wards_for(self.user, self.right))

    @extend_schema(request=None)
    @action(["POST"], detail=True, right=Right.ANSWER_ALERTS)
    def claim(self, request: Request, pk: str) -> Response:
        """Say that you are going. If someone already has, the answer is 409 and names them."""
        alert = actions.claim_alert(self.get_object().pk, by=self.user, now=timezone.now())
        return Response(AlertSerializer(alert).data)

    @extend_schema(request=None)
    @action(["POST"], detail=True, right=Right.ANSWER_ALERTS, url_path="call-colleague")
    def call_colleague(self, request: Request, pk: str) -> Response:
        """Ask for help with a claimed alert. The answer is the call: a high alert of its own."""
        call = colleagues.call_colleague(self.get_object().pk, by=self.user, now=timezone.now())
        return Response(AlertSerializer(call).data)

    @extend_schema(request=ResolutionSerializer)
    @action(["POST"], detail=True, right=Right.ANSWER_ALERTS)
    def resolve(self, request: Request, pk: str) -> Response:
        """Close the alert, with what you found."""
        alert, given = self.get_object(), self.given(ResolutionSerializer)
        outcome, note = Outcome(given["outcome"]), given["note"]
        alert = actions.resolve_alert(alert.pk, outcome, note, by=self.user, now=timezone.now())
        return Response(AlertSerializer(alert).data)

    @extend_schema(request=AlertNoteSerializer)
    @action(["POST"], detail=True, right=Right.ANSWER_ALERTS)
    def note(self, request: Request, pk: str) -> Response:
        """Add to the note of an alert that is already resolved."""
        alert, note = self.get_object(), self.given(AlertNoteSerializer)["note"]
        alert = actions.add_note(alert.pk, note, by=self.user, now=timezone.now())
        return Response(AlertSerializer(alert).data)

    @extend_schema(request=AmendAlertSerializer)
    @action(["POST"], detail=True, right=Right.GIVE_CARE)
    def amend(self, request: Request, pk: str) -> Response:
        """Correct a closed alert's outcome or time. An outcome also brings back a voided fall."""
        alert, given = self.get_object(), self.given(AmendAlertSerializer)
        return self.show(amendments.amend(alert.pk, **given, by=self.user, now=timezone.now()))

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True, right=Right.GIVE_CARE)
    def void(self, request: Request, pk: str) -> Response:
        """Say that a closed fall was entered in error. It leaves every figure."""
        alert, given = self.get_object(), self.given(ReasonSerializer)
        return self.show(amendments.void_fall(alert.pk, **given, by=self.user, now=timezone.now()))

    @extend_schema(responses=IncidentSerializer)
    @action(["GET"], detail=True)
    def incident(self, request: Request, pk: str) -> Response:
        """What the sensor saw around it, and the state of its devices."""
        return Response(IncidentSerializer(incident(self.get_object(), now=timezone.now())).data)
