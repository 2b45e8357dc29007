"""Listeners, circuits, gateways and sensors: their settings, their states and their upkeep."""

from copy import copy
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from devices.models import Circuit, Device, Gateway, Listener, Sensor, Ward, about
from devices.models.supply import DeviceState
from harweb.access.rights import Right, wards_for
from harweb.api.base import OwnRow
from harweb.api.faults import DevicesViewSet, EvidenceSerializer, MaintenanceSerializer
from harweb.api.filters import FilterSet, IdFilter, InWardFilter
from harweb.faults import actions, evidence
from harweb.faults.states import States
from harweb.inventory import enrolment
from harweb.inventory.enrolment import SETTINGS
from harweb.monitoring import phones


class HealthSerializer(serializers.Serializer[Any]):
    state = serializers.ChoiceField(DeviceState.choices)
    reason = serializers.CharField()
    fault = serializers.IntegerField(
        source="fault.pk", allow_null=True, help_text="Its own, or the one upstream that stops it."
    )
    maintenance_until = serializers.DateTimeField(source="maintenance.ends_at", allow_null=True)


class DeviceSerializer(serializers.ModelSerializer[Any]):
    serializer_related_field = OwnRow
    health = serializers.SerializerMethodField()

    @extend_schema_field(HealthSerializer)
    def get_health(self, device: Device) -> Any:
        return HealthSerializer(self.context["view"].states.of(device)).data

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        model: Any = self.Meta.model
        self.device = device = copy(self.instance) or model()
        for name, value in attrs.items():
            setattr(device, name, value)
        ward_id = about(self.instance or device)["ward_id"]
        for name in ("ward", "listener", "circuit", "gateway", "room"):
            if (row := attrs.get(name)) and getattr(row, "ward_id", row.pk) != ward_id:
                raise serializers.ValidationError({name: "A device keeps to one ward."})
        try:
            device.clean()
        except ValidationError as error:
            raise serializers.ValidationError(error.message_dict) from error
        return attrs


class ListenerSerializer(DeviceSerializer):
    class Meta:
        model = Listener
        fields = ["id", "ward", *SETTINGS["listener"], "counts", "offers", "health"]
        extra_kwargs = {"password": {"write_only": True}}


class CircuitSerializer(DeviceSerializer):
    class Meta:
        model = Circuit
        fields = ["id", "ward", *SETTINGS["circuit"], "seen_at", "latest", "health"]


class GatewaySerializer(DeviceSerializer):
    class Meta:
        model = Gateway
        fields = ["id", "ward", *SETTINGS["gateway"], "seen_at", "refusal", "refused_at", "health"]


class KeyedGatewaySerializer(GatewaySerializer):
    key = serializers.CharField(read_only=True, help_text="It is not shown again.")

    class Meta(GatewaySerializer.Meta):
        fields = [*GatewaySerializer.Meta.fields, "key"]


class SensorSerializer(DeviceSerializer):
    ward = serializers.IntegerField(source="gateway.ward_id", read_only=True)
    seen_at = serializers.DateTimeField(source="track.seen_at", read_only=True, allow_null=True)

    class Meta:
        model = Sensor
        fields = ["id", "ward", *SETTINGS["sensor"], "simulated", "seen_at", "retired_at", "health"]


class PhoneSerializer(SensorSerializer):
    address = serializers.CharField(
        read_only=True, help_text="For the app's HTTP push. It holds a key, and is not shown again."
    )

    class Meta(SensorSerializer.Meta):
        fields = [*SensorSerializer.Meta.fields, "address"]


class NewPhoneSerializer(serializers.Serializer[None]):
    ward = OwnRow(queryset=Ward.objects.all())


class LengthSerializer(serializers.Serializer[None]):
    minutes = serializers.IntegerField(min_value=1, max_value=actions.MOST_MAINTENANCE_MINUTES)
    note = serializers.CharField(max_length=100, allow_blank=True, default="")


class SwapSerializer(serializers.Serializer[None]):
    serial = serializers.CharField(max_length=64, help_text="The new one's.")


class DeviceViewSet(DevicesViewSet):
    filterset_class = InWardFilter

    @cached_property
    def states(self) -> States:
        return States(wards_for(self.user, Right.VIEW_DEVICES), now=timezone.now())

    def create(self, request: Request) -> Response:
        """Enrol it."""
        return self._save(request, None, 201)

    def partial_update(self, request: Request, pk: str) -> Response:
        """Change its settings."""
        return self._save(request, self.get_object(), 200)

    def _save(self, request: Request, old: Device | None, status: int) -> Response:
        given: Any = self.get_serializer(old, data=request.data, partial=bool(old))
        given.is_valid(raise_exception=True)
        has_password = "password" in given.validated_data
        key = enrolment.save_device(given.device, has_password, by=self.user, now=timezone.now())
        return self.show(given.device, status, **{"key": key} if key else {})

    @extend_schema(request=LengthSerializer, responses={201: MaintenanceSerializer})
    @action(["POST"], detail=True)
    def maintenance(self, request: Request, pk: str) -> Response:
        """Hold back the alerts of its faults, and of those behind it, but not `not_monitored`."""
        device, given = self.get_object(), self.given(LengthSerializer)
        started = actions.start_maintenance(device, **given, by=self.user, now=timezone.now())
        return Response(MaintenanceSerializer(started).data, 201)

    @extend_schema(responses=EvidenceSerializer)
    @action(["GET"], detail=True)
    def readings(self, request: Request, pk: str) -> Response:
        """Power and read rate over the last half hour."""
        found = evidence.around(self.get_object(), None, now=timezone.now())
        return Response(EvidenceSerializer(found).data)


class CircuitViewSet(DeviceViewSet):
    queryset = Circuit.objects.all()
    serializer_class = CircuitSerializer


@extend_schema_view(create=extend_schema(responses={201: KeyedGatewaySerializer}))
class GatewayViewSet(DeviceViewSet):
    queryset = Gateway.objects.all()
    serializer_class = GatewaySerializer

    @extend_schema(request=None, responses=KeyedGatewaySerializer)
    @action(["POST"], detail=True)
    def key(self, request: Request, pk: str) -> Response:
        """Replace its key. The old one stops working at once. MQTT and LLRP use no key."""
        gateway = self.get_object()
        return self.show(
            gateway, key=enrolment.rotate_key(gateway, by=self.user, now=timezone.now())
        )

    @extend_schema(request=SwapSerializer, responses=KeyedGatewaySerializer)
    @action(["POST"], detail=True)
    def swap(self, request: Request, pk: str) -> Response:
        """Record new hardware in its place, and replace its key."""
        gateway, serial = self.get_object(), self.given(SwapSerializer)["serial"]
        key = enrolment.swap_gateway(gateway, serial, by=self.user, now=timezone.now())
        return self.show(gateway, key=key)


class SensorFilter(FilterSet):
    ward = IdFilter("gateway__ward")
    gateway = IdFilter()
    serial = filters.CharFilter()


class SensorViewSet(DeviceViewSet):
    queryset = Sensor.objects.select_related("gateway", "track").defer("track__state")
    serializer_class = SensorSerializer
    filterset_class = SensorFilter

    @extend_schema(request=NewPhoneSerializer, responses={201: PhoneSerializer})
    @action(["POST"], detail=False)
    def phone(self, request: Request) -> Response:
        """Add a phone with the Sensor Logger app as a wearable."""
        ward = self.given(NewPhoneSerializer)["ward"]
        phone, key = enrolment.add_phone(ward, by=self.user, now=timezone.now())
        return self.show(phone.sensor, 201, address=phones.address(request._request, key))

    @extend_schema(request=SwapSerializer)
    @action(["POST"], detail=True)
    def swap(self, request: Request, pk: str) -> Response:
        """Put a new or spare sensor in its place, with its wearer. The answer is the new one."""
        old, serial = self.get_object(), self.given(SwapSerializer)["serial"]
        return self.show(enrolment.swap_sensor(old, serial, by=self.user, now=timezone.now()))

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def retire(self, request: Request, pk: str) -> Response:
        """Take it out of use."""
        enrolment.retire_sensor(sensor := self.get_object(), by=self.user, now=timezone.now())
        return self.show(sensor)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def restore(self, request: Request, pk: str) -> Response:
        """Put it back in use: a worn one as a spare, and a radar in its room."""
        enrolment.restore_sensor(sensor := self.get_object(), by=self.user, now=timezone.now())
        return self.show(sensor)
