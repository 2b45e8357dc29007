"""A shift's handover."""

from datetime import datetime
from typing import Any

from rest_framework import serializers

from devices.models import Ward
from harweb.alerts.models import Alert
from harweb.api.filters import MomentField
from harweb.api.rounds import NoteSerializer
from harweb.care.models import Signature
from harweb.reports import handover


class WhichShiftSerializer(serializers.Serializer[None]):
    before = MomentField(past=True, required=False, help_text="By default, now.")
    going_on = serializers.BooleanField(
        default=False, help_text="The shift going on then, not the last that had ended."
    )


class HandoverLineSerializer(serializers.Serializer[Any]):
    resident = serializers.IntegerField(source="stay.resident_id")
    monitored = serializers.FloatField(allow_null=True)
    in_bed_s = serializers.FloatField()
    on_feet_s = serializers.FloatField()
    risings = serializers.ListField(child=serializers.DateTimeField())
    alerts = serializers.SerializerMethodField()
    rounds_due = serializers.IntegerField()
    rounds_on_time = serializers.IntegerField()

    def get_alerts(self, line: handover.Line) -> list[int]:
        return [alert.pk for alert in line.alerts]


class SignatureSerializer(serializers.ModelSerializer[Signature]):
    by = serializers.CharField(read_only=True)

    class Meta:
        model = Signature
        fields = ["by", "at"]


class HandoverSerializer(serializers.Serializer[Any]):
    start = serializers.DateTimeField()
    end = serializers.DateTimeField()
    notices = serializers.ListField(child=serializers.IntegerField(), help_text="Quiet alerts.")
    notes = NoteSerializer(many=True)
    signatures = SignatureSerializer(many=True)
    residents = HandoverLineSerializer(many=True)


def asked_for(given: dict[str, Any], now: datetime) -> handover.Shift:
    find = handover.shift_at if given["going_on"] else handover.shift_before
    return find(given.get("before", now))


def of(ward: Ward, shift: handover.Shift, now: datetime) -> dict[str, Any]:
    notices = handover.notices(Alert.objects.all(), ward, shift, now=now)
    parts = {
        "notices": [alert.pk for alert in notices],
        "notes": handover.notes(ward, shift, now=now),
        "signatures": ward.signatures.filter(shift_start=shift.start).select_related("by"),
        "residents": handover.lines(ward, *shift, now=now),
    }
    return dict(HandoverSerializer(shift._asdict() | parts).data)
