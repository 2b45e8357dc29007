"""Residents, and all that is done for one of them."""

from datetime import timedelta
from typing import Any

import msgspec
from django.http import FileResponse
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from devices.models import Room, Sensor
from devices.models.hardware import placement_choices
from harweb.access.rights import Right
from harweb.alerts import actions, plan_preview
from harweb.alerts.models import CarePlan
from harweb.alerts.notifications import paging
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Reason
from harweb.api import care, reports
from harweb.api.alerts import AlertSerializer, SpanSerializer
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.filters import DayField, InWardFilter, MomentField
from harweb.api.model_versions import RunSerializer
from harweb.api.stays import StaySerializer
from harweb.core.downloads import LargeDownload
from harweb.core.spans import day_bounds
from harweb.privacy import erasure
from harweb.privacy import export as privacy_export
from harweb.reports.timeline import timelines
from harweb.residents import admissions
from harweb.residents.agreements import record_agreement
from harweb.training import actions as training
from harweb.training import labelling
from pipeline.conditions import Kind
from recognition.models import Agreement, Resident, Stay

CARE, MANAGE, RECORDS = Right.GIVE_CARE, Right.MANAGE_WARD, Right.KEEP_RECORDS


class ResidentSerializer(serializers.ModelSerializer[Resident]):
    stays = StaySerializer(many=True, read_only=True)
    assignments = care.AssignmentSerializer(many=True, read_only=True)

    class Meta:
        model = Resident
        fields = ["id", "name", "external_id", "ward", "simulated", "stays", "assignments"]


class NameSerializer(serializers.Serializer[None]):
    name = serializers.CharField(max_length=100)
    external_id = serializers.CharField(max_length=64, allow_blank=True, required=False)


class MoveSerializer(serializers.Serializer[None]):
    room = OwnRow(queryset=Room.objects.all())


class AdmissionSerializer(NameSerializer, MoveSerializer):
    at = MomentField(
        past=True,
        required=False,
        source="here_since",
        help_text="When they came. Monitoring begins now.",
    )


class HandOutSerializer(serializers.Serializer[None]):
    sensor = OwnRow(queryset=Sensor.objects.all())
    placement = serializers.ChoiceField(
        placement_choices(),
        required=False,
        help_text="Of a wearable. By default, where it was last worn.",
    )
    at = MomentField(past=True, required=False, help_text="By default, now.")


class MissedFallSerializer(serializers.Serializer[None]):
    at = MomentField(past=True)
    note = serializers.CharField(max_length=2000, allow_blank=True, default="")


class ErasureSerializer(serializers.Serializer[None]):
    confirmation = serializers.CharField(help_text="Their name.")


class WhichDaySerializer(serializers.Serializer[None]):
    day = DayField(required=False, help_text="By default, today.")


class TimelineSerializer(serializers.Serializer[Any]):
    results = SpanSerializer(many=True)


class ResidentFilter(InWardFilter):
    external_id = filters.CharFilter(lookup_expr="iexact")
    staying = filters.BooleanFilter(method="by_staying")

    def by_staying(self, residents: Any, name: str, wanted: bool) -> Any:
        staying = Stay.objects.filter(ended_at=None).values("resident")
        return (residents.filter if wanted else residents.exclude)(pk__in=staying)


class ResidentViewSet(WardViewSet):
    """Residents. Their whole history goes with them to the ward of their latest stay."""

    queryset = Resident.objects.prefetch_related("stays__amendments__by", "assignments__sensor")
    serializer_class = ResidentSerializer
    filterset_class = ResidentFilter
    write_right = MANAGE

    @extend_schema(request=AdmissionSerializer)
    def create(self, request: Request) -> Response:
        """Admit a resident."""
        given = self.given(AdmissionSerializer)
        return self.show(admissions.admit(**given, at=timezone.now(), by=self.user), 201)

    @extend_schema(request=NameSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change their name or external id."""
        resident = self.get_object()
        known = {"name": resident.name, "external_id": resident.external_id}
        admissions.rename(
            resident, **known | self.given(NameSerializer, partial=True), by=self.user
        )
        return self.show(resident)

    @extend_schema(request=MoveSerializer)
    @action(["POST"], detail=True)
    def move(self, request: Request, pk: str) -> Response:
        """Move them, or admit them again."""
        resident = self.get_object()
        admissions.move(resident, **self.given(MoveSerializer), by=self.user, now=timezone.now())
        return self.show(resident)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def discharge(self, request: Request, pk: str) -> Response:
        """End their stay, and free their sensors."""
        admissions.discharge(resident := self.get_object(), by=self.user, now=timezone.now())
        return self.show(resident)

    @extend_schema(request=HandOutSerializer, responses={201: care.AssignmentSerializer})
    @action(["POST"], detail=True, write_right=CARE)
    def assign(self, request: Request, pk: str) -> Response:
        """Give them a sensor."""
        resident, given = self.get_object(), {"at": timezone.now()} | self.given(HandOutSerializer)
        assignment = admissions.assign_sensor(resident, **given, by=self.user)
        return Response(care.AssignmentSerializer(assignment).data, 201)

    @extend_schema(request=care.PlanSerializer, responses=care.PlanSerializer)
    @action(["GET", "PATCH"], detail=True, right=CARE, write_right=CARE)
    def plan(self, request: Request, pk: str) -> Response:
        """Their care plan. A change names a preset, or only the rules that it changes."""
        resident = self.get_object()
        plan = CarePlan.of(resident.pk)
        if request.method == "PATCH":
            draft = care.drafted(plan, **self.given(care.PlanSerializer))
            plan = actions.save_plan(resident, draft, by=self.user, now=timezone.now())
        return Response({"rules": msgspec.to_builtins(plan.settings)})

    @extend_schema(request=care.PlanSerializer, responses=care.RehearsalSerializer)
    @action(["POST"], detail=True, write_right=CARE)
    def rehearse(self, request: Request, pk: str) -> Response:
        """Count the alerts that a changed plan would have raised in the last seven nights."""
        resident = self.get_object()
        plan = CarePlan.of(resident.pk)
        draft = care.drafted(plan, **self.given(care.PlanSerializer))
        return Response({"alerts": plan_preview.rehearse(resident, draft, now=timezone.now())})

    @extend_schema(request=care.PauseSerializer, responses={201: care.PauseSerializer})
    @action(["POST"], detail=True, write_right=CARE)
    def pause(self, request: Request, pk: str) -> Response:
        """Pause their alerts. A fall still raises one."""
        resident, given = self.get_object(), self.given(care.PauseSerializer)
        reason, length = Reason(given["reason"]), timedelta(minutes=given["minutes"])
        pause = actions.pause_alerts(
            resident, reason, length, given.get("note", ""), by=self.user, now=timezone.now()
        )
        return Response(care.PauseSerializer(pause).data, 201)

    @extend_schema(request=None, responses={204: None})
    @action(["POST"], detail=True, write_right=CARE)
    def resume(self, request: Request, pk: str) -> Response:
        """End their pause."""
        actions.resume_alerts(self.get_object(), by=self.user, now=timezone.now())
        return Response(status=204)

    @extend_schema(request=MissedFallSerializer, responses={201: AlertSerializer})
    @action(["POST"], detail=True, write_right=CARE, url_path="missed-fall")
    def missed_fall(self, request: Request, pk: str) -> Response:
        """Record a fall that raised no alert."""
        resident, given = self.get_object(), self.given(MissedFallSerializer)
        alert = actions.record_missed_fall(resident, **given, by=self.user, now=timezone.now())
        return Response(AlertSerializer(alert).data, 201)

    @extend_schema(request=care.RaiseSerializer, responses={201: AlertSerializer, 204: None})
    @action(["POST"], detail=True, write_right=Right.ANSWER_ALERTS, url_path="raise")
    def raise_alert(self, request: Request, pk: str) -> Response:
        """Raise a call or a fall now. The answer is 204 if their plan raises nothing yet."""
        resident, kind = self.get_object(), self.given(care.RaiseSerializer)["kind"]
        spell = Kind(RULES[kind].spell)
        alert = actions.raise_for(resident, spell, by=self.user, now=(now := timezone.now()))
        paging.page_if_raised(now=now)
        return Response(AlertSerializer(alert).data, 201) if alert else Response(status=204)

    @extend_schema(request=care.CorrectSerializer, responses={204: None})
    @action(["POST"], detail=True, write_right=CARE)
    def correct(self, request: Request, pk: str) -> Response:
        """Say what they were really doing."""
        resident, given = self.get_object(), self.given(care.CorrectSerializer)
        labelling.correct(resident, **given, by=self.user, now=timezone.now())
        return Response(status=204)

    @extend_schema(request=care.AgreementSerializer, responses={201: care.AgreementSerializer})
    @action(["POST"], detail=True, write_right=CARE)
    def agreement(self, request: Request, pk: str) -> Response:
        """Record a decision. With `monitoring` false, collection stops at once."""
        decision = Agreement(resident=self.get_object(), **self.given(care.AgreementSerializer))
        record_agreement(decision, by=self.user, now=timezone.now())
        return Response(care.AgreementSerializer(decision).data, 201)

    @extend_schema(request=None, responses={201: RunSerializer})
    @action(["POST"], detail=True, url_path="find-states")
    def find_states(self, request: Request, pk: str) -> Response:
        """Ask for a run that finds states in their unlabelled days."""
        run = training.find_states(self.get_object(), by=self.user, now=timezone.now())
        return Response(RunSerializer(run).data, 201)

    @extend_schema(parameters=[WhichDaySerializer], responses=TimelineSerializer)
    @action(["GET"], detail=True)
    def timeline(self, request: Request, pk: str) -> Response:
        """A day in which every moment is an activity, or a gap with its cause."""
        resident, given = self.get_object(), self.given(WhichDaySerializer, request.query_params)
        bounds = day_bounds(given.get("day") or timezone.localdate())
        [spans] = timelines([resident.pk], *bounds, now=timezone.now()).values()
        return Response(TimelineSerializer({"results": spans}).data)

    @extend_schema(parameters=[reports.PeriodSerializer], responses=reports.ReportSerializer)
    @action(["GET"], detail=True, right=RECORDS)
    def report(self, request: Request, pk: str) -> Response:
        """The figures of their inspection pack."""
        return reports.answer(self)

    @extend_schema(request=None, responses={(200, "application/zip"): bytes})
    @action(["POST"], detail=True, write_right=RECORDS)
    def export(self, request: Request, pk: str) -> FileResponse:
        """Everything that is held about them."""
        file = privacy_export.export(self.get_object(), by=self.user, now=timezone.now())
        return LargeDownload(file, as_attachment=True, filename=f"resident-{pk}.zip")

    @extend_schema(request=ErasureSerializer, responses={204: None})
    @action(["POST"], detail=True, write_right=RECORDS)
    def erase(self, request: Request, pk: str) -> Response:
        """Erase a discharged resident for good."""
        resident, given = self.get_object(), self.given(ErasureSerializer)
        erasure.erase(resident, **given, by=self.user, now=timezone.now())
        return Response(status=204)
