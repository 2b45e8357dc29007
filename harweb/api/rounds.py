"""Rounds, checks and notes."""

from datetime import timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from harweb.access.rights import Right
from harweb.api.alerts import ReasonSerializer
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.filters import FilterSet, IdFilter, MomentField, MomentFilter
from harweb.care import checks, notes, rounds_list
from harweb.care.models import Check, Note, Round, Task
from recognition.models import Resident


class DutySerializer(serializers.Serializer[Any]):
    task = serializers.ChoiceField(Task.choices)
    due_at = serializers.DateTimeField(allow_null=True)
    standing = serializers.ChoiceField([standing.value for standing in rounds_list.Standing])


class StopSerializer(serializers.Serializer[Any]):
    resident = serializers.IntegerField(source="agenda.stay.resident_id")
    room = serializers.IntegerField(source="agenda.stay.room_id")
    duties = DutySerializer(many=True)


class StopsSerializer(serializers.Serializer[Any]):
    results = StopSerializer(many=True, help_text="In room order.")


class CheckSerializer(serializers.ModelSerializer[Check]):
    by = serializers.CharField(read_only=True)
    voided_by = serializers.CharField(read_only=True, allow_null=True)
    note = serializers.IntegerField(source="note.pk", read_only=True, allow_null=True)

    class Meta:
        model = Check
        fields = [
            "id", "resident", "room", "task", "found", "note", "by", "at", "recorded_at",
            "voided_by", "voided_at", "void_reason",
        ]  # fmt: skip


class NewCheckSerializer(serializers.Serializer[None]):
    resident = OwnRow(queryset=Resident.objects.all())
    task = serializers.ChoiceField(Task.choices, default=Task.CHECK.value)
    found = serializers.ChoiceField(Check.Found.choices, allow_blank=True, default="")
    note = serializers.CharField(max_length=notes.LONGEST_NOTE, allow_blank=True, default="")
    at = MomentField(past=True, required=False, help_text="By default, now.")
    seconds_ago = serializers.IntegerField(
        min_value=0, max_value=10**9, default=0, help_text="In place of `at`, if your clock is off."
    )
    key = serializers.CharField(
        max_length=64, default="", help_text="Any text. Sending it again adds no second check."
    )


class ResidentsWardFilter(IdFilter):
    def filter(self, rows: Any, ward_id: int | None) -> Any:
        return rows.in_wards([ward_id]) if ward_id else rows


class DatedFilter(FilterSet):
    resident = IdFilter()
    ward = ResidentsWardFilter()
    since = MomentFilter("at", "gte")
    until = MomentFilter("at", "lt")


class CheckViewSet(WardViewSet):
    """Checks, repositionings and observations that staff recorded, newest first."""

    queryset = Check.objects.select_related("by", "voided_by", "note")
    serializer_class = CheckSerializer
    filterset_class = DatedFilter
    write_right = Right.GIVE_CARE
    ordering = ["-id"]

    @extend_schema(request=NewCheckSerializer, responses={201: CheckSerializer})
    def create(self, request: Request) -> Response:
        """Record that you were with a resident, up to 48 hours ago. It closes its late alert."""
        given, now = self.given(NewCheckSerializer), timezone.now()
        given.setdefault("at", now - timedelta(seconds=given.pop("seconds_ago")))
        return self.show(checks.record_check(**given, by=self.user, now=now), 201)

    @extend_schema(request=ReasonSerializer)
    @action(["POST"], detail=True)
    def void(self, request: Request, pk: str) -> Response:
        """Take back a check that was recorded in error. What it had met is due again."""
        check, given = self.get_object(), self.given(ReasonSerializer)
        return self.show(checks.void_check(check, **given, by=self.user, now=timezone.now()))


class RoundSerializer(serializers.ModelSerializer[Round]):
    class Meta:
        model = Round
        fields = ["id", "resident", "task", "due_at", "late_at", "result", "met_by"]


class RoundFilter(DatedFilter):
    since = MomentFilter("due_at", "gte")
    until = MomentFilter("due_at", "lt")


class RoundViewSet(WardViewSet):
    """Each round that has been made or missed, newest first."""

    queryset = Round.objects.all()
    serializer_class = RoundSerializer
    filterset_class = RoundFilter
    ordering = ["-id"]


class NoteSerializer(serializers.ModelSerializer[Note]):
    by = serializers.CharField(read_only=True)
    stands = serializers.BooleanField(
        read_only=True, help_text="False once it is corrected, or its check is taken back."
    )

    class Meta:
        model = Note
        fields = ["id", "resident", "text", "by", "at", "stands", "corrects", "with_check"]


class NoteTextSerializer(serializers.Serializer[None]):
    text = serializers.CharField(max_length=notes.LONGEST_NOTE)


class NewNoteSerializer(NoteTextSerializer):
    resident = OwnRow(queryset=Resident.objects.all())


class NoteViewSet(WardViewSet):
    """Notes on residents, newest first. None is ever edited."""

    queryset = notes.NOTES
    serializer_class = NoteSerializer
    filterset_class = DatedFilter
    write_right = Right.GIVE_CARE
    ordering = ["-id"]

    @extend_schema(request=NewNoteSerializer, responses={201: NoteSerializer})
    def create(self, request: Request) -> Response:
        """Write a note, for their timeline and the handover."""
        given = self.given(NewNoteSerializer)
        return self.show(notes.add_note(**given, by=self.user, now=timezone.now()), 201)

    @extend_schema(request=NoteTextSerializer, responses={201: NoteSerializer})
    @action(["POST"], detail=True)
    def correct(self, request: Request, pk: str) -> Response:
        """Write a new note in its place. If someone already has, the answer is 409."""
        note, given = self.get_object(), self.given(NoteTextSerializer)
        return self.show(notes.correct_note(note, **given, by=self.user, now=timezone.now()), 201)
