from math import isfinite
from typing import Any, cast

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from devices import metering
from devices.models import Circuit, Gateway
from harweb.api.authentication import GatewayAuthentication
from harweb.monitoring.device_checks import check_devices
from pipeline.errors import InputError
from pipeline.power.plugs import Reading


def _measure() -> serializers.FloatField:
    return serializers.FloatField(min_value=0, max_value=1e7, required=False)


class PowerReadingSerializer(serializers.Serializer[None]):
    circuit = serializers.IntegerField(min_value=1, max_value=2**63 - 1)
    volts = _measure()
    amps = _measure()
    watts = _measure()
    frequency_hz = _measure()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not {"volts", "amps", "watts"} & attrs.keys() or not all(map(isfinite, attrs.values())):
            raise serializers.ValidationError("Give volts, amps or watts, as numbers.")
        return attrs


class PowerView(APIView):
    authentication_classes = [GatewayAuthentication]
    permission_classes = []

    @extend_schema(request=PowerReadingSerializer, responses={202: None})
    def post(self, request: Request) -> Response:
        """Send what a circuit's meter reads now, with the key of a gateway in its ward."""
        ward_id, now = cast(Gateway, request.auth).ward_id, timezone.now()
        reading = PowerReadingSerializer(data=request.data)
        reading.is_valid(raise_exception=True)
        given = reading.validated_data
        circuit_id = given.pop("circuit")
        if not Circuit.objects.filter(pk=circuit_id, ward=ward_id, meter=Circuit.REST):
            raise InputError(f"This ward has no circuit {circuit_id} that takes readings this way.")
        if metering.record(circuit_id, Reading(**given), now=now):
            check_devices(now=now, ward_id=ward_id)
        return Response(status=202)
