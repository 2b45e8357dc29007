"""A ward's or a resident's report."""

from dataclasses import asdict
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


class ReportSerializer(serializers.Serializer[Any]):
    first = serializers.DateField()
    last = serializers.DateField()
    responses = ShiftSerializer(many=True)
    falls = FallsSerializer(many=True, help_text="Each month, and then the whole period.")
    monitored = MonitoredSerializer(many=True)
    models = ModelErrorsSerializer(many=True)


def answer(view: Guarded) -> Response:
    """Answer with the report of the ward or resident that ``view`` looks up."""
    whose, given = view.get_object(), view.given(PeriodSerializer, view.request.query_params)
    report = figures.report(whose, Period.of(**given), now=timezone.now())
    return Response(ReportSerializer(asdict(report)).data)
