from typing import Any, cast

import msgspec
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


def _inlined(part: Any, named: dict[str, Any]) -> Any:
    """Write out msgspec's references, whose names would clash with the serializers'."""
    if isinstance(part, list):
        return [_inlined(item, named) for item in part]
    if not isinstance(part, dict):
        return part
    if "$ref" in part:
        return _inlined(named[part["$ref"]], named)
    if "pattern" in part:
        # JSON Schema's patterns are JavaScript's.
        return part | {"pattern": part["pattern"].replace(r"\Z", "$")}
    return {key: _inlined(value, named) for key, value in part.items()}


def _body_schema() -> dict[str, Any]:
    shapes, named = msgspec.json.schema_components(
        [payloads.Envelope, payloads.Batch], ref_template="{name}"
    )
    body, batch = _inlined(list(shapes), named)
    body["properties"]["batches"]["items"] = batch
    batch["properties"]["time_s"]["items"]["minimum"] = 0
    batch["properties"]["values"] = {
        "description": "One list per column, each as long as time_s.",
        "anyOf": [_values_schema(signal) for signal in SIGNALS.values() if signal.columns],
    }
    return dict(body)


MESSAGEPACK = "application/msgpack"
BODY_SCHEMA = _body_schema()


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
