"""How alerts reach people: contacts, their messages, and wall displays."""

from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from harweb.access import stations
from harweb.access.models import Station
from harweb.access.rights import Right
from harweb.alerts import contacts, delivery, transports
from harweb.alerts.models import Contact, Delivery
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.filters import InWardFilter
from harweb.core.languages import language_choices


class ReachViewSet(WardViewSet):
    right = Right.MANAGE_WARD
    filterset_class: Any = InWardFilter


class ContactSerializer(serializers.ModelSerializer[Contact]):
    serializer_related_field = OwnRow
    shown_address = serializers.CharField(read_only=True)
    days = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=6),
        min_length=1,
        required=False,
        help_text="The days on which their hours begin. Monday is 0. Without it, every day.",
    )

    class Meta:
        model = Contact
        fields = [
            "id", "shown_address", "error", "name", "address", "after_s", "lowest_priority",
            "names_residents", "language", "days", "hours_from", "hours_until", "ward",
        ]  # fmt: skip
        extra_kwargs = {
            "address": {"write_only": True, "validators": [transports.check_address]},
            "after_s": {"max_value": 4 * 3600},
        }

    def validate_days(self, days: list[int]) -> list[int]:
        return sorted(set(days))


class ContactChangeSerializer(ContactSerializer):
    class Meta(ContactSerializer.Meta):
        fields = [name for name in ContactSerializer.Meta.fields if name not in ("address", "ward")]


class MessageSerializer(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = [
            "id", "to", "title", "body", "created_at", "try_at", "attempts", "error", "in_summary",
            "sent_at", "contact", "ward", "alert",
        ]  # fmt: skip


class ContactViewSet(DestroyModelMixin, ReachViewSet):
    """The links of each ward's escalation chain."""

    queryset = Contact.objects.all()
    serializer_class = ContactSerializer

    def create(self, request: Request) -> Response:
        contact = Contact(**self.given(ContactSerializer))
        contacts.add_contact(contact, by=self.user, now=timezone.now())
        return self.show(contact, 201)

    @extend_schema(request=ContactChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change anything but their address and ward."""
        contact, given = self.get_object(), self.given(ContactChangeSerializer, partial=True)
        return self.show(
            contacts.change_contact(contact.pk, given, by=self.user, now=timezone.now())
        )

    def perform_destroy(self, instance: Any) -> None:
        contacts.remove_contact(instance, by=self.user, now=timezone.now())

    @extend_schema(request=None, responses={202: MessageSerializer})
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Send them a test."""
        message = delivery.queue_test(self.get_object(), by=self.user, now=timezone.now())
        return Response(MessageSerializer(message).data, 202)


class MessageViewSet(ReachViewSet):
    """Messages to contacts, newest first."""

    queryset = Delivery.objects.all()
    serializer_class = MessageSerializer
    ordering = ["-id"]


class StationSerializer(serializers.ModelSerializer[Station]):
    serializer_related_field = OwnRow
    language = serializers.ChoiceField(
        language_choices(), source="user.language", allow_blank=True, default=""
    )

    class Meta:
        model = Station
        fields = ["id", "ward", "name", "language"]


class PairingSerializer(serializers.Serializer[None]):
    code = serializers.CharField(help_text="To type at /pair/ within 15 minutes.")


class StationViewSet(DestroyModelMixin, ReachViewSet):
    """Wall displays."""

    queryset = Station.objects.select_related("user")
    serializer_class = StationSerializer

    @extend_schema(responses={201: PairingSerializer})
    def create(self, request: Request) -> Response:
        given = self.given(StationSerializer)
        ward, name, language = given["ward"], given["name"], given["user"]["language"]
        code = stations.add_station(ward, name, language, by=self.user, now=timezone.now())
        return Response({"code": code}, 201)

    def perform_destroy(self, instance: Any) -> None:
        stations.remove_station(instance, by=self.user, now=timezone.now())
