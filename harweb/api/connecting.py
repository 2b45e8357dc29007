"""Find a room sensor, place it and test it."""

from typing import Any

from django import forms
from django.utils import timezone
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from devices.models import Discovery, Listener, Room, Sensor, Source
from harweb.access.rights import Right
from harweb.api.base import MOST_ITEMS, OwnRow
from harweb.api.devices import DeviceViewSet, ListenerSerializer
from harweb.api.faults import DevicesViewSet
from harweb.api.filters import FilterSet, IdFilter
from harweb.inventory import connecting
from harweb.inventory.mapping_forms import MappingForm, ValuesForm, WatchForm
from pipeline.errors import InputError
from pipeline.makes.finding import Offer


def _text(help_text: str = "") -> serializers.CharField:
    return serializers.CharField(allow_blank=True, required=False, help_text=help_text)


def _checked(shape: type[forms.Form], given: dict[str, Any]) -> Any:
    """The page's form holds the checks."""
    typed = {name: ", ".join(v) if isinstance(v, list | tuple) else v for name, v in given.items()}
    if not (form := shape(typed)).is_valid():
        raise serializers.ValidationError({n: list(map(str, e)) for n, e in form.errors.items()})
    return form


class SearchSerializer(serializers.Serializer[None]):
    q = _text("Part of its name or model.")


class OfferSerializer(serializers.Serializer[Offer]):
    key = serializers.CharField()
    device = serializers.CharField()
    what = serializers.CharField(help_text="One device may give several sensors.")
    model = serializers.CharField()
    kind = serializers.CharField(help_text="A guess at its kind, which may be empty.")
    note = serializers.CharField()


class FoundSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    results = OfferSerializer(many=True, help_text=f"The first {MOST_ITEMS:,}.")


class ValuesSerializer(serializers.Serializer[Any]):
    field = _text("Such as `payload.status`. Empty if the whole message is the value.")
    on = serializers.ListField(child=serializers.CharField(), required=False)
    off = serializers.ListField(child=serializers.CharField(), required=False)
    events = serializers.BooleanField(required=False, help_text="Each `on` is a new event.")
    id_field = _text("Copies of one event share this.")
    only_field = _text("A message counts only if this field has `only_value`.")
    only_value = _text()
    battery_field = _text()


class PlacingSerializer(serializers.Serializer[None]):
    kind = serializers.ChoiceField(Sensor.Kind.choices)
    place = serializers.ChoiceField(Sensor.Place.choices)
    room = OwnRow(queryset=Room.objects.all(), allow_null=True, default=None)
    alerts_from = serializers.TimeField(allow_null=True, default=None)
    alerts_until = serializers.TimeField(allow_null=True, default=None)
    instead_of = OwnRow(queryset=Sensor.objects.all(), allow_null=True, default=None)


class PlaceFoundSerializer(PlacingSerializer):
    key = serializers.CharField(help_text="From `found`.")


class PlaceMappedSerializer(PlacingSerializer, ValuesSerializer):
    topic = serializers.CharField()
    status_topic = _text("Where it or its hub says online and offline.")


class WatchSerializer(serializers.Serializer[None]):
    watch = serializers.CharField(help_text="A topic, which may have + and #.")


class BrokerMessageSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField()
    topic = serializers.CharField()
    text = serializers.CharField()
    retained = serializers.BooleanField()


class WatchedSerializer(serializers.Serializer[Any]):
    results = BrokerMessageSerializer(many=True, help_text="The last 20, newest first.")


class HeardSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField()
    value = serializers.CharField()
    on = serializers.BooleanField(allow_null=True, help_text="Null if it is not understood.")


class SourceSerializer(serializers.ModelSerializer[Source]):
    id = serializers.IntegerField(source="pk", help_text="The same as its sensor's.")
    values = ValuesSerializer(source="mapping")
    heard = serializers.SerializerMethodField()

    class Meta:
        model = Source
        fields = ["id", "key", "name", "topic", "values", "test_until", "heard", "tested_at"]

    @extend_schema_field(HeardSerializer(many=True))
    def get_heard(self, source: Source) -> list[dict[str, Any]]:
        return [one | {"on": source.mapping.is_on(one["value"])} for one in source.test_heard]


class ListenerViewSet(DeviceViewSet):
    queryset = Listener.objects.all()
    serializer_class = ListenerSerializer

    @extend_schema(parameters=[SearchSerializer], responses=FoundSerializer)
    @action(["GET"], detail=True, right=Right.MANAGE_DEVICES)
    def found(self, request: Request, pk: str) -> Response:
        """The room sensors that it has found, and that are not yet placed."""
        wanted = self.given(SearchSerializer, request.query_params).get("q", "")
        offers = [offer for _, offer in connecting.unplaced([self.get_object()], wanted)]
        found = {"count": len(offers), "results": offers[:MOST_ITEMS]}
        return Response(FoundSerializer(found).data)

    @extend_schema(request=PlaceFoundSerializer, responses={201: SourceSerializer})
    @action(["POST"], detail=True)
    def place(self, request: Request, pk: str) -> Response:
        """Enrol a sensor that it has found, and start its test."""
        listener, given = self.get_object(), self.given(PlaceFoundSerializer)
        if not (listed := connecting.offered(listener, given["key"])):
            raise InputError("That device is no longer listed.")
        return self._place(listener, *listed, given)

    @extend_schema(request=PlaceMappedSerializer, responses={201: SourceSerializer})
    @action(["POST"], detail=True)
    def map(self, request: Request, pk: str) -> Response:
        """Enrol a sensor that is not listed, by its topic and values, and start its test."""
        listener, given = self.get_object(), self.given(PlaceMappedSerializer)
        connecting.check_is_broker(listener)
        return self._place(listener, "", _checked(MappingForm, given).offer(given["kind"]), given)

    def _place(
        self, listener: Listener, origin: str, offer: Offer, given: dict[str, Any]
    ) -> Response:
        where = Sensor(**{name: given[name] for name in connecting.PLACING})
        how = {"origin": origin, "instead_of": given["instead_of"]}
        sensor = connecting.place(listener, offer, where, **how, by=self.user, now=timezone.now())
        return Response(SourceSerializer(self.about(sensor).source).data, 201)

    @extend_schema(request=WatchSerializer, responses={202: None})
    @action(["POST"], detail=True)
    def watch(self, request: Request, pk: str) -> Response:
        """Keep the last messages on a topic for 10 minutes, to help map a device."""
        listener, form = self.get_object(), _checked(WatchForm, self.given(WatchSerializer))
        connecting.watch(listener, form.cleaned_data["watch"], by=self.user, now=timezone.now())
        return Response(status=202)

    @extend_schema(responses=WatchedSerializer)
    @action(["GET"], detail=True, right=Right.MANAGE_DEVICES)
    def messages(self, request: Request, pk: str) -> Response:
        """The messages that `watch` has kept."""
        asked = Discovery.objects.filter(listener=self.get_object(), watch_until__gt=timezone.now())
        return Response({"results": asked.values_list("messages", flat=True).first() or []})


class SourceFilter(FilterSet):
    ward = IdFilter("sensor__gateway__ward")
    listener = IdFilter("sensor__gateway__listener")


class SourceViewSet(DevicesViewSet):
    """How each connected room sensor is heard, and its test. A test raises real alerts."""

    right = Right.MANAGE_DEVICES
    queryset = Source.objects.select_related("sensor__gateway")
    serializer_class = SourceSerializer
    filterset_class = SourceFilter
    ordering = ["sensor_id"]

    def about(self, subject: Any) -> Any:
        super().about(subject.sensor)
        return subject

    @extend_schema(request=ValuesSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change how its messages are read, such as to swap `on` and `off`. Then test it again."""
        source = self.get_object()
        stored = {name: getattr(source.mapping, name) for name in ValuesForm.base_fields}
        values = _checked(ValuesForm, stored | self.given(ValuesSerializer)).cleaned_data
        connecting.change_values(source.sensor, **values, by=self.user, now=timezone.now())
        return self.show(source)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Start a test. For 20 minutes, `heard` lists what it says."""
        source = self.get_object()
        connecting.start_test(source.sensor, by=self.user, now=timezone.now())
        return self.show(source)

    @extend_schema(request=None)
    @action(["POST"], detail=True)
    def confirm(self, request: Request, pk: str) -> Response:
        """Say that `heard` agrees with what you did, which passes the test."""
        source = self.get_object()
        connecting.pass_test(source.sensor, by=self.user, now=timezone.now())
        return self.show(source)
