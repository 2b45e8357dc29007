"""Wards and rooms, and what is done for a whole one."""

from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from devices.models import Room, Sensor, Ward
from harweb.access import wards
from harweb.access.rights import Right
from harweb.api import handover, reports
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.fall_records import ObservationPlanSerializer
from harweb.api.filters import InWardFilter
from harweb.api.handover import SignatureSerializer, WhichShiftSerializer
from harweb.api.rounds import StopsSerializer
from harweb.board.state import View, live_state
from harweb.care import falls, notes, rounds_list
from harweb.care.models import ObservationPlan
from harweb.importing import resident_list, sheets, spreadsheet
from harweb.training import actions as training
from harweb.training import labelling
from pipeline.activities import FALL, TEACHABLE
from pipeline.errors import InputError
from recognition.models import Schedule

MANAGE = Right.MANAGE_WARD


class RoomSerializer(serializers.ModelSerializer[Room]):
    serializer_related_field = OwnRow
    ward_name = serializers.CharField(source="ward.name", read_only=True)

    class Meta:
        model = Room
        fields = ["id", "name", "ward", "ward_name"]


class LessonSerializer(serializers.Serializer[None]):
    sensor = OwnRow(queryset=Sensor.objects.all())
    activity = serializers.ChoiceField(
        [*TEACHABLE, FALL], allow_null=True, default=None, help_text="Null stops the lesson."
    )
    undo = serializers.BooleanField(default=False, help_text="Take back your last tap instead.")
    train = serializers.BooleanField(
        default=False, help_text="Then train the room's model. If that is refused, the tap stands."
    )


class RoomViewSet(WardViewSet):
    right, write_right = Right.VIEW_DEVICES, Right.MANAGE_DEVICES
    queryset = Room.objects.select_related("ward")
    serializer_class = RoomSerializer
    filterset_class = InWardFilter

    def create(self, request: Request) -> Response:
        """Add a room."""
        room = wards.add_room(**self.given(RoomSerializer), by=self.user, now=timezone.now())
        return self.show(room, 201)

    @extend_schema(request=LessonSerializer, responses={204: None})
    @action(["POST"], detail=True, write_right=Right.GIVE_CARE)
    def teach(self, request: Request, pk: str) -> Response:
        """Say which activity is being acted from now on, for three minutes at most."""
        room, given = self.get_object(), self.given(LessonSerializer)
        train, now = given.pop("train"), timezone.now()
        labelling.teach(room, **given, by=self.user, now=now)
        if train:
            labelling.train(room, given["sensor"], by=self.user, now=now)
        return Response(status=204)


class WardSerializer(serializers.ModelSerializer[Ward]):
    class Meta:
        model = Ward
        fields = ["id", "name"]


class TileSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    room = serializers.CharField()
    status = serializers.CharField(help_text="live, quiet or unmonitored.")
    activity = serializers.CharField()
    headline = serializers.CharField()
    detail = serializers.CharField()
    pause = serializers.CharField(allow_null=True)
    blind_spots = serializers.ListField(
        child=serializers.CharField(), help_text="Rules that are on, but that no sensor can raise."
    )
    just_lost = serializers.ListField(
        child=serializers.CharField(), help_text="Those of them that were covered an hour ago."
    )


class WardLineSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    residents = serializers.IntegerField()
    seen = serializers.IntegerField(help_text="How many of them a sensor sees now.")
    open_alerts = serializers.IntegerField(help_text="One for each unresolved incident.")
    unclaimed = serializers.IntegerField()
    kind = serializers.CharField(allow_null=True, help_text="That of its most urgent alert.")
    priority = serializers.CharField(source="alarm", allow_null=True)


class OverviewSerializer(serializers.Serializer[Any]):
    trouble = serializers.CharField(help_text="If not empty, monitoring cannot be relied on now.")
    wards = WardLineSerializer(many=True)


class BoardSerializer(serializers.Serializer[Any]):
    trouble = serializers.CharField(help_text="If not empty, monitoring cannot be relied on now.")
    warning = serializers.CharField()
    residents = TileSerializer(many=True)


class ScheduleSerializer(serializers.ModelSerializer[Schedule]):
    # OpenAPI's own time format needs an offset, and this is the clock on the wall.
    at = serializers.RegexField(r"^([01][0-9]|2[0-3]):[0-5][0-9](:00)?$", required=False)

    class Meta:
        model = Schedule
        fields = ["every_days", "at", "promotes", "next_at"]


class ListSerializer(serializers.Serializer[None]):
    file = serializers.FileField(help_text="CSV or xlsx.")
    encoding = serializers.CharField(
        default="",
        max_length=40,
        help_text="For a CSV file that is not Unicode: one of `spellings`.",
    )
    confirm = serializers.BooleanField(default=False, help_text="Otherwise it is a preview.")


class ImportedRowSerializer(serializers.Serializer[Any]):
    where = serializers.CharField(source="row.where")
    about = serializers.CharField()
    id = serializers.CharField(source="row.id")
    left_out = serializers.CharField(
        source="row.left_out", help_text="Why the row is not imported, if it is not."
    )
    changes = serializers.ListField(child=serializers.CharField())
    warnings = serializers.ListField(child=serializers.CharField())
    problem = serializers.CharField()


class SpellingSerializer(serializers.Serializer[Any]):
    encoding = serializers.CharField()
    names = serializers.CharField()


class ImportedSerializer(serializers.Serializer[Any]):
    rows = ImportedRowSerializer(many=True)
    ignored_columns = serializers.ListField(child=serializers.CharField())
    spellings = SpellingSerializer(many=True, help_text="The likeliest first. Empty for Unicode.")


class WardsViewSet(WardViewSet):
    right, write_right = Right.VIEW_DEVICES, MANAGE
    queryset = Ward.objects.all()
    serializer_class = WardSerializer

    def check_permissions(self, request: Request) -> None:
        if self.action == "create":
            self.write_right = Right.ADMINISTER
        super().check_permissions(request)

    def create(self, request: Request) -> Response:
        """Add a ward."""
        ward = wards.add_ward(**self.given(WardSerializer), by=self.user, now=timezone.now())
        return self.show(ward, 201)

    @extend_schema(responses=OverviewSerializer)
    @action(["GET"], detail=False, right=Right.VIEW_BOARD, pagination_class=None)
    def overview(self, request: Request) -> Response:
        """All your wards, each with its residents and open alerts counted."""
        view = View(tuple(self.get_queryset().values_list("pk", flat=True)), is_overview=True)
        return Response(OverviewSerializer(live_state(view, now=timezone.now())).data)

    @extend_schema(responses=BoardSerializer)
    @action(["GET"], detail=True, right=Right.VIEW_BOARD)
    def board(self, request: Request, pk: str) -> Response:
        """What the board shows of each resident now."""
        ward = self.get_object()
        self.note_reading()
        state = live_state(View((ward.pk,), ward.pk), now=timezone.now())
        return Response(BoardSerializer(state).data)

    @extend_schema(parameters=[WhichShiftSerializer], responses=handover.HandoverSerializer)
    @action(["GET"], detail=True, right=Right.VIEW_RESIDENTS)
    def handover(self, request: Request, pk: str) -> Response:
        """The last shift that had ended by a moment."""
        ward, now = self.get_object(), timezone.now()
        shift = handover.asked_for(self.given(WhichShiftSerializer, request.query_params), now)
        self.note_reading()
        return Response(handover.of(ward, shift, now))

    @extend_schema(request=WhichShiftSerializer, responses=SignatureSerializer)
    @action(["POST"], detail=True, write_right=Right.GIVE_CARE, url_path="sign-handover")
    def sign_handover(self, request: Request, pk: str) -> Response:
        """Say that you have read the handover of the last shift, or of the one going on."""
        ward, now = self.get_object(), timezone.now()
        (shift := handover.asked_for(self.given(WhichShiftSerializer), now)).check_fresh(now)
        signature = notes.sign(ward, shift.start, by=self.user, now=now)
        return Response(SignatureSerializer(signature).data)

    @extend_schema(responses=StopsSerializer)
    @action(["GET"], detail=True, right=Right.VIEW_RESIDENTS)
    def rounds(self, request: Request, pk: str) -> Response:
        """What is due for each resident now."""
        stops = rounds_list.stops(self.get_object(), now=timezone.now())
        self.note_reading()
        return Response(StopsSerializer({"results": stops}).data)

    @extend_schema(request=ObservationPlanSerializer, responses=ObservationPlanSerializer)
    @action(["GET", "POST"], detail=True, right=MANAGE, url_path="observation-plan")
    def observation_plan(self, request: Request, pk: str) -> Response:
        """How often someone is observed after a fall."""
        ward = self.get_object()
        if request.method == "POST":
            given = self.given(ObservationPlanSerializer)
            falls.set_observation_plan(ward, **given, by=self.user, now=timezone.now())
        return Response(ObservationPlanSerializer(ObservationPlan.of(ward.pk)).data)

    @extend_schema(parameters=[reports.PeriodSerializer], responses=reports.ReportSerializer)
    @action(["GET"], detail=True, right=Right.KEEP_RECORDS)
    def report(self, request: Request, pk: str) -> Response:
        """Response times, falls, monitored time, and false and missed alerts."""
        return reports.answer(self)

    @extend_schema(request=ScheduleSerializer, responses=ScheduleSerializer)
    @action(["GET", "PATCH"], detail=True, right=MANAGE)
    def schedule(self, request: Request, pk: str) -> Response:
        """When the ward's models are retrained."""
        ward = self.get_object()
        schedule = Schedule.of(ward)
        if request.method == "PATCH":
            for name, value in self.given(ScheduleSerializer, partial=True).items():
                setattr(schedule, name, value)
            schedule.clean_fields()
            training.save_schedule(schedule, by=self.user, now=timezone.now())
        return Response(ScheduleSerializer(schedule).data)

    @extend_schema(request=None, responses={202: None})
    @action(["POST"], detail=True)
    def train(self, request: Request, pk: str) -> Response:
        """Train now, wherever the ward has labels."""
        training.train_all(self.get_object(), by=self.user, now=timezone.now())
        return Response(status=202)

    @extend_schema(request=ListSerializer, responses=ImportedSerializer)
    @action(["POST"], detail=True, url_path="import", parser_classes=[MultiPartParser])
    def import_list(self, request: Request, pk: str) -> Response:
        """Preview or import a list of residents, rooms and sensors, unless a row is wrong."""
        ward, given = self.get_object(), self.given(ListSerializer)
        rows, ignored = spreadsheet.read(content := given["file"].read(), given["encoding"])
        spellings = sheets.spellings(content)
        if given["confirm"] and not given["encoding"] and len({s.names for s in spellings[:3]}) > 1:
            raise InputError(
                "The file's accents are in doubt. Save it as UTF-8, or give `encoding`."
            )
        lines = resident_list.apply(
            ward, rows, preview=not given["confirm"], by=self.user, now=timezone.now()
        )
        return Response(
            ImportedSerializer(
                {"rows": lines, "ignored_columns": ignored, "spellings": spellings}
            ).data
        )
