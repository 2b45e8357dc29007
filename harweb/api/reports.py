"""A ward's or a resident's report."""

from typing import Any

from django.utils import timezone
from rest_framework import serializers
from rest_framework.response import Response

from harweb.api.base import Guarded
from harweb.api.filters import DayField
from harweb.reports import figures
from harweb.reports.period import Period


class PeriodSerializer(serializers.Serializer[None]):
    first = DayField(required=False, help_text="By default, 30 days are covered.")
    last = DayField(required=False, help_text="By default, today.")


class ShiftSerializer(serializers.Serializer[Any]):
    shift = serializers.CharField()
    alerts = serializers.IntegerField()
    unanswered = serializers.IntegerField()
    median_s = serializers.FloatField(allow_null=True)
    p90_s = serializers.FloatField(allow_null=True)
    longest_s = serializers.FloatField(allow_null=True)


class FallsSerializer(serializers.Serializer[Any]):
    period = serializers.CharField()
    falls = serializers.IntegerField()
    unconfirmed = serializers.IntegerField()
    resident_days = serializers.FloatField()
    per_1000_days = serializers.FloatField(allow_null=True)


class MonitoredSerializer(serializers.Serializer[Any]):
    resident = serializers.IntegerField()
    name = serializers.CharField()
    staying_hours = serializers.FloatField(help_text="Time away is left out.")
    monitored_hours = serializers.FloatField()
    share = serializers.FloatField(allow_null=True)
    main_gap = serializers.CharField()


class ModelErrorsSerializer(serializers.Serializer[Any]):
    model = serializers.CharField()
    kind = serializers.CharField()
    raised = serializers.IntegerField()
    real = serializers.IntegerField()
    false = serializers.IntegerField()
    missed = serializers.IntegerField(allow_null=True, help_text="Known only of falls.")
    sensor = serializers.CharField(help_text="The kind of sensor, in words.")


class HourSerializer(serializers.Serializer[Any]):
    hour = serializers.IntegerField()
    falls = serializers.IntegerField()


class TallySerializer(serializers.Serializer[Any]):
    answer = serializers.CharField(help_text="As in a fall record, or `not_recorded`.")
    falls = serializers.IntegerField()


class FallerSerializer(serializers.Serializer[Any]):
    resident = serializers.IntegerField(allow_null=True)
    falls = serializers.IntegerField()
    injured = serializers.IntegerField()
    last_at = serializers.DateTimeField()


class OnTheFloorSerializer(serializers.Serializer[Any]):
    known = serializers.IntegerField(help_text="For how many falls the time is known.")
    median_s = serializers.FloatField(allow_null=True)
    longest_s = serializers.FloatField(allow_null=True)
    over_an_hour = serializers.IntegerField()


class FallPatternsSerializer(serializers.Serializer[Any]):
    by_hour = HourSerializer(many=True)
    by_place = TallySerializer(many=True)
    by_injury = TallySerializer(many=True)
    by_resident = FallerSerializer(many=True)
    repeat_fallers = serializers.IntegerField()
    on_the_floor = OnTheFloorSerializer()
    unfinished = serializers.IntegerField(help_text="Falls with no finished record.")


class RoundsDoneSerializer(serializers.Serializer[Any]):
    task = serializers.CharField()
    on_time = serializers.IntegerField()
    late = serializers.IntegerField()
    missed = serializers.IntegerField()


class NightAlertsSerializer(serializers.Serializer[Any]):
    resident = serializers.IntegerField()
    nights = serializers.FloatField()
    night_alerts = serializers.IntegerField()
    a_night = serializers.FloatField(allow_null=True)
    most_false_rule = serializers.CharField(allow_blank=True)
    false_alarms = serializers.IntegerField(help_text="Of that rule, by day and night.")


class FalseAlarmsSerializer(serializers.Serializer[Any]):
    rule = serializers.CharField()
    raised = serializers.IntegerField()
    false = serializers.IntegerField()
    mostly_resident = serializers.IntegerField(allow_null=True)


class ReportSerializer(serializers.Serializer[Any]):
    first = serializers.DateField(source="period.first")
    last = serializers.DateField(source="period.last")
    fall_patterns = FallPatternsSerializer()
    rounds = RoundsDoneSerializer(many=True)
    night_alerts = NightAlertsSerializer(many=True)
    false_alarms = FalseAlarmsSerializer(many=True)
    responses = ShiftSerializer(many=True)
    falls = FallsSerializer(many=True, help_text="Each month, and then the whole period.")
    monitored = MonitoredSerializer(many=True)
    models = ModelErrorsSerializer(many=True)


def answer(view: Guarded) -> Response:
    """Answer with the report of the ward or resident that ``view`` looks up."""
    whose, given = view.get_object(), view.given(PeriodSerializer, view.request.query_params)
    report = figures.report(whose, Period.of(**given), now=timezone.now())
    return Response(ReportSerializer(report).data)
