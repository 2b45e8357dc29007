"""What ``harweb edge`` asks of the server: which models to run, and which clips to send."""

from datetime import datetime, timedelta
from typing import cast

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from devices.clock import as_us
from devices.models import Gateway, Sensor
from harweb.alerts.models import Alert
from harweb.api.authentication import GatewayAuthentication
from pipeline.live.runner import SHADOW
from recognition.active_models import Lineups
from recognition.attribution import tenures_since
from recognition.models import Correction, ModelVersion
from recognition.training.training_data import LEAD_IN

AROUND_ALERT = timedelta(seconds=15)
# An edge holds raw samples for less than this.
LATELY = timedelta(minutes=2)


class OrdersSerializer(serializers.Serializer[None]):
    signal = serializers.CharField()
    models = serializers.DictField(child=serializers.IntegerField(), help_text="Versions, by slot.")
    placement = serializers.CharField(allow_blank=True, help_text="Where a wearable is worn.")
    clips = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="Spans of raw samples to send: from and to, in microseconds since 1970.",
    )


class EdgeView(APIView):
    authentication_classes = [GatewayAuthentication]
    permission_classes = []

    def sensor(self, serial: str) -> Sensor:
        gateway = cast(Gateway, self.request.auth)
        return get_object_or_404(Sensor.objects.in_wards([gateway.ward_id]), serial=serial)


class OrdersView(EdgeView):
    @extend_schema(responses=OrdersSerializer)
    def get(self, request: Request, serial: str) -> Response:
        """The models to run beside a sensor, and the clips that are wanted from it."""
        sensor, now = self.sensor(serial), timezone.now()
        clips = [(as_us(start), as_us(end)) for start, end in _wanted(sensor, now)]
        return Response(
            {
                "signal": sensor.signal,
                "placement": sensor.worn_at,
                "models": _versions(sensor, now),
                "clips": clips,
            }
        )


class BundleView(EdgeView):
    @extend_schema(responses={(200, "application/zip"): bytes})
    def get(self, request: Request, serial: str, version_id: str) -> HttpResponse:
        """The bundle of a model that this sensor is to run."""
        if int(version_id) not in _versions(self.sensor(serial), timezone.now()).values():
            raise Http404
        return HttpResponse(
            bytes(ModelVersion.objects.get(pk=version_id).bundle), "application/zip"
        )


def _versions(sensor: Sensor, now: datetime) -> dict[str, int]:
    rooms = [t.room_id for t in tenures_since([sensor], now)[sensor.pk] if t.ended_at is None]
    versions = Lineups(rooms).of(sensor, rooms[0], sensor.worn_at).versions if rooms else ()
    return {slot: version for slot, version in versions if slot != SHADOW}


def _wanted(sensor: Sensor, now: datetime) -> list[tuple[datetime, datetime]]:
    lessons = sensor.corrections.filter(
        source=Correction.Source.TEACHING, ended_at__gt=now - LATELY
    )
    # A lesson that is going on may be stopped at any moment, so nothing ahead is asked for.
    spans = [(lesson.started_at - LEAD_IN, min(lesson.ended_at, now)) for lesson in lessons]
    if (ward := sensor.gateway.ward).clips_around_alerts:
        alerts = Alert.objects.filter(ward=ward, occurred_at__gt=now - LATELY, spell__sensor=sensor)
        spans += [(a.occurred_at - AROUND_ALERT, a.occurred_at + AROUND_ALERT) for a in alerts]
    return spans
