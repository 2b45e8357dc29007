"""Faults, maintenance, drills and devices' histories. Nothing here names a resident."""

from functools import cached_property
from math import isfinite

from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from devices.models import DEVICE_TYPES, Commissioning, Fault, LogEntry, Maintenance
from harweb.access.rights import Right
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.filters import FilterSet, IdFilter, InWardFilter
from harweb.faults import actions, evidence
from harweb.faults.outages import Outages, Uncovered
from harweb.faults.states import FAULTS
from harweb.inventory import drills
from pipeline.errors import InputError

ABOUT = ["id", "ward", *DEVICE_TYPES]


class DevicesViewSet(WardViewSet):
    right, write_right = Right.VIEW_DEVICES, Right.MANAGE_DEVICES


class RecordFilter(InWardFilter):
    listener = IdFilter()
    circuit = IdFilter()
    gateway = IdFilter()
    sensor = IdFilter()


class EvidenceSerializer(serializers.Serializer[evidence.Evidence]):
    start = serializers.DateTimeField()
    end = serializers.DateTimeField()
    power = serializers.ListField(help_text="Rows of time, least and most volts, most amps, Hz.")
    frames = serializers.SerializerMethodField(
        help_text="The same for every frame around an event, timed in seconds since 1970."
    )
    read_rate = serializers.ListField(help_text="Rows of time and samples a second.")

    def get_frames(self, found: evidence.Evidence) -> list[list[float | None]]:
        rows = found.detail.rows.tolist() if found.detail else []
        return [[value if isfinite(value) else None for value in row] for row in rows]


class FaultSerializer(serializers.ModelSerializer[Fault]):
    device = serializers.CharField(read_only=True)
    assigned_to = serializers.CharField(source="assigned_to.username", allow_null=True)
    residents_uncovered = serializers.SerializerMethodField()

    class Meta:
        model = Fault
        fields = [
            "id", "device", "assigned_to", "residents_uncovered", "kind", "state", "reason",
            "evidence", "started_at", "since", "times", "rooms", "mended_at", "ended_at",
            "closed_at", "ward", "listener", "circuit", "gateway", "sensor",
        ]  # fmt: skip

    def get_residents_uncovered(self, fault: Fault) -> int:
        return len(self.context["view"].uncovered[fault.pk])


class FaultFilter(RecordFilter):
    kind = filters.CharFilter()
    state = filters.CharFilter()
    going_on = filters.BooleanFilter("ended_at", "isnull")
    open = filters.BooleanFilter("closed_at", "isnull")


class AssignSerializer(serializers.Serializer[None]):
    username = serializers.CharField(allow_null=True)


class NoteSerializer(serializers.Serializer[None]):
    note = serializers.CharField(max_length=2000)


class CloseSerializer(serializers.Serializer[None]):
    note = serializers.CharField(max_length=2000, allow_blank=True, default="")


class FaultViewSet(DevicesViewSet):
    """Faults, newest first. Each lies on exactly one listener, circuit, gateway or sensor."""

    queryset = FAULTS
    serializer_class = FaultSerializer
    filterset_class = FaultFilter
    ordering = ["-id"]

    @cached_property
    def uncovered(self) -> dict[int, list[Uncovered]]:
        return Outages.current().uncovered(now=timezone.now())

    @extend_schema(request=AssignSerializer)
    @action(["POST"], detail=True)
    def assign(self, request: Request, pk: str) -> Response:
        """Give it to one of the ward's technicians or managers, or to nobody."""
        fault, name = self.get_object(), self.given(AssignSerializer)["username"]
        to = actions.assignable(fault, self.user).filter(username=name).first()
        if name and not to:
            raise InputError("Nobody of that name looks after this ward's devices.")
        actions.assign_fault(fault, to, by=self.user, now=timezone.now())
        return self.retrieve(request)

    @extend_schema(request=NoteSerializer)
    @action(["POST"], detail=True)
    def note(self, request: Request, pk: str) -> Response:
        """Add a note, which `device-log` then lists."""
        fault, note = self.get_object(), self.given(NoteSerializer)["note"]
        actions.note_fault(fault, note, by=self.user, now=timezone.now())
        return self.retrieve(request)

    @extend_schema(request=CloseSerializer)
    @action(["POST"], detail=True)
    def close(self, request: Request, pk: str) -> Response:
        """Close it. While it is still going on, the answer is 409."""
        fault, note = self.get_object(), self.given(CloseSerializer)["note"]
        actions.close_fault(fault, note, by=self.user, now=timezone.now())
        return self.retrieve(request)

    @extend_schema(responses=EvidenceSerializer)
    @action(["GET"], detail=True)
    def readings(self, request: Request, pk: str) -> Response:
        """Power and read rate, from ten minutes before it."""
        fault = self.get_object()
        found = evidence.around(fault.device, fault, now=timezone.now())
        return Response(EvidenceSerializer(found).data)


class LogEntrySerializer(serializers.ModelSerializer[LogEntry]):
    by = serializers.CharField(read_only=True, allow_null=True)

    class Meta:
        model = LogEntry
        fields = [*ABOUT, "fault", "at", "by", "text"]


class LogFilter(RecordFilter):
    fault = IdFilter()


class LogViewSet(DevicesViewSet):
    """Devices' dated histories, newest first."""

    queryset = LogEntry.objects.select_related("by")
    serializer_class = LogEntrySerializer
    filterset_class = LogFilter
    ordering = ["-id"]


class MaintenanceSerializer(serializers.ModelSerializer[Maintenance]):
    by = serializers.CharField(read_only=True)

    class Meta:
        model = Maintenance
        fields = [*ABOUT, "note", "by", "started_at", "ends_at"]


class MaintenanceViewSet(DevicesViewSet):
    """Maintenance, newest first. It is started on its device."""

    queryset = Maintenance.objects.select_related("by")
    serializer_class = MaintenanceSerializer
    filterset_class = RecordFilter
    ordering = ["-id"]

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def end(self, request: Request, pk: str) -> Response:
        """End it early."""
        actions.end_maintenance(self.get_object(), by=self.user, now=timezone.now())
        return self.retrieve(request)


class DrillSerializer(serializers.ModelSerializer[Commissioning]):
    serializer_related_field = OwnRow
    by = serializers.CharField(read_only=True)
    passed = serializers.BooleanField(read_only=True)
    spots = serializers.JSONField(source="results", read_only=True)

    class Meta:
        model = Commissioning
        fields = ["id", "room", "sensor", "by", "started_at", "ends_at", "spots", "passed"]
        read_only_fields = ["started_at", "ends_at"]


class SpotSerializer(serializers.Serializer[None]):
    spot = serializers.ChoiceField([*Commissioning.SPOTS, Commissioning.FALL])


class DrillFilter(FilterSet):
    room = IdFilter()
    sensor = IdFilter()


class DrillViewSet(DevicesViewSet):
    """Commissioning drills, newest first."""

    queryset = Commissioning.objects.select_related("by")
    serializer_class = DrillSerializer
    filterset_class = DrillFilter
    ordering = ["-id"]

    def create(self, request: Request) -> Response:
        """Start a drill. For up to 20 minutes the sensor's alerts are marked as one."""
        given = self.given(DrillSerializer)
        drill = drills.start(given["sensor"], given["room"], by=self.user, now=timezone.now())
        return self.show(drill, 201)

    @extend_schema(request=SpotSerializer)
    @action(["POST"], detail=True)
    def check(self, request: Request, pk: str) -> Response:
        """Judge the last ten seconds, as spent at one spot, or the last minute for a `fall`."""
        drill, spot = self.get_object(), self.given(SpotSerializer)["spot"]
        drills.check(drill.pk, spot, by=self.user, now=timezone.now())
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def end(self, request: Request, pk: str) -> Response:
        """End it early."""
        drills.finish(self.get_object(), by=self.user, now=timezone.now())
        return self.retrieve(request)
