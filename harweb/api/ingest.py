from typing import Any, cast

from django.utils import timezone
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from devices.models import Gateway
from harweb.api.authentication import GatewayAuthentication
from harweb.monitoring import payloads
from harweb.monitoring.ingest import ingest
from pipeline.signals import SIGNALS, Column, Signal


def _column_schema(column: Column) -> dict[str, Any]:
    number = {"type": "number", "minimum": column.low, "maximum": column.high}
    return {"type": "array", "description": column.meaning, "items": number}


def _values_schema(signal: Signal) -> dict[str, Any]:
    return {
        "title": f"{signal.title} ({signal.name})",
        "type": "object",
        "properties": {column.name: _column_schema(column) for column in signal.columns},
        "required": [column.name for column in signal.columns if not column.optional],
        "additionalProperties": False,
    }


BATCH_SCHEMA = {
    "type": "object",
    "required": ["sensor", "start", "time_s", "values"],
    "properties": {
        "sensor": {"type": "string", "description": "The sensor's serial."},
        "start": {"type": "string", "format": "date-time", "description": "With its offset."},
        "time_s": {
            "type": "array",
            "description": "When each sample was measured, in seconds after start, oldest first.",
            "items": {"type": "number", "minimum": 0},
            "minItems": 1,
            "maxItems": payloads.MAX_SAMPLES,
        },
        "battery_percent": {"type": "number", "minimum": 0, "maximum": 100},
        "values": {
            "description": "One list per column, each as long as time_s.",
            "anyOf": [_values_schema(signal) for signal in SIGNALS.values() if signal.columns],
        },
    },
}
BODY_SCHEMA = {
    "type": "object",
    "required": ["batches"],
    "properties": {
        "batches": {"type": "array", "items": BATCH_SCHEMA, "maxItems": payloads.MAX_BATCHES}
    },
}


class RefusalSerializer(serializers.Serializer[None]):
    batch = serializers.IntegerField(help_text="Its place in the request, from 0.")
    detail = serializers.CharField()


class ReceiptSerializer(serializers.Serializer[None]):
    accepted = serializers.IntegerField()
    errors = RefusalSerializer(many=True)  # type: ignore[assignment]


class IngestView(APIView):
    authentication_classes = [GatewayAuthentication]
    permission_classes = []

    @extend_schema(
        request={"application/json": BODY_SCHEMA},
        responses={
            202: OpenApiResponse(ReceiptSerializer, "Every batch is stored for good."),
            207: OpenApiResponse(ReceiptSerializer, "All but the batches in errors are stored."),
        },
    )
    def post(self, request: Request) -> Response:
        """Send readings. Sending a batch again is harmless, and no batches is a heartbeat.

        The body may be 8 MB at most. After 429, 503 or no answer, send the same request again.
        """
        gateway = cast(Gateway, request.auth)
        receipt = ingest(gateway, payloads.split(request.body), now=timezone.now())
        body: dict[str, Any] = {"accepted": receipt.accepted, "errors": receipt.errors}
        if receipt.errors and not receipt.accepted:
            return Response({"code": "invalid", "detail": receipt.errors[0]["detail"]} | body, 400)
        return Response(body, 207 if receipt.errors else 202)
