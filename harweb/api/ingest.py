from typing import Any, cast

from django.utils import timezone
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from devices.models import Gateway
from harweb.api.authentication import GatewayAuthentication
from harweb.core.limits import DATABASE_DOWN
from harweb.monitoring import health, payloads
from harweb.monitoring.ingest import BusyError, ingest
from pipeline.live.sensor_health import SET_ASIDE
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


def _list_of(kind: str, description: str) -> dict[str, Any]:
    return {"type": "array", "items": {"type": kind}, "description": description}


MESSAGEPACK = "application/msgpack"
FRAMES_SCHEMA = {
    "type": "object",
    "description": "For radar, in place of values: one frame for each time.",
    "required": ["dtype", "shape", "data"],
    "properties": {
        "dtype": {"enum": ["float32", "complex64"]},
        "shape": _list_of(
            "integer",
            "uwb: antenna, tap. fmcw: antenna, chirp, sample. points: 64 rows of x, y, z in m, "
            "speed in m/s and SNR in dB, padded with NaN.",
        ),
        "data": {"type": "string", "description": "Little-endian, in C order; base64 in JSON."},
    },
}
DECISIONS_SCHEMA = {
    "type": "object",
    "description": "In place of values, from a device that recognises by itself. Repeat the "
    "present activity at least every 5 s, since silence is unknown.",
    "required": ["can_say", "activity", "confidence"],
    "properties": {
        "can_say": _list_of("string", "Every activity that the device can tell."),
        "activity": _list_of("string", "One for each time."),
        "confidence": _list_of("number", "From 0 to 1."),
        "abnormal": _list_of("boolean", "The signal is unlike what the device knows."),
        "note": _list_of("string", "Why it says so."),
        "models": {"type": "object", "description": "The harweb model versions that it runs."},
    },
}
FAULT_SCHEMA = {
    "type": "object",
    "description": "In place of decisions, for as long as the device finds its sensor unfit.",
    "required": ["kind", "reason"],
    "properties": {"kind": {"enum": list(SET_ASIDE)}, "reason": {"type": "string"}},
}
BATCH_SCHEMA = {
    "type": "object",
    "required": ["sensor", "start", "time_s"],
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
        "frames": FRAMES_SCHEMA,
        "decisions": DECISIONS_SCHEMA,
        "fault": FAULT_SCHEMA,
        "clip": {"type": "boolean", "description": "Store these samples, but recognise nothing."},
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
        request={"application/json": BODY_SCHEMA, MESSAGEPACK: BODY_SCHEMA},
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
        binary = request.content_type == MESSAGEPACK
        batches = payloads.split(request.body, binary=binary)
        try:
            receipt = ingest(gateway, batches, now=timezone.now(), binary=binary, may_defer=True)
        except DATABASE_DOWN:
            health.note_failed_store(now=timezone.now())
            raise
        except BusyError:
            raise Throttled(2, "Recognition is behind on these sensors. Send this again.") from None
        body: dict[str, Any] = {"accepted": receipt.accepted, "errors": receipt.errors}
        if receipt.errors and not receipt.accepted:
            return Response({"code": "invalid", "detail": receipt.errors[0]["detail"]} | body, 400)
        return Response(body, 207 if receipt.errors else 202)
