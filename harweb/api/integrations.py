"""What other systems are told: webhooks and the event feed."""

from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import APIException
from rest_framework.mixins import DestroyModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from harweb.api.base import Guarded, OwnRow
from harweb.api.escalation import ReachViewSet
from harweb.api.filters import FilterSet, IdFilter
from harweb.integrations import feed
from harweb.integrations.models import EVENT_TYPES, Event, Webhook, WebhookDelivery
from harweb.webhooks import sending


class WebhookSerializer(serializers.ModelSerializer[Webhook]):
    serializer_related_field = OwnRow
    host = serializers.CharField(read_only=True)
    types = serializers.ListField(
        child=serializers.ChoiceField(EVENT_TYPES),
        max_length=len(EVENT_TYPES),
        required=False,
        help_text="Empty means all.",
    )

    class Meta:
        model = Webhook
        fields = ["id", "ward", "name", "url", "host", "types", "error"]
        extra_kwargs = {"url": {"write_only": True}}


class NewWebhookSerializer(WebhookSerializer):
    class Meta(WebhookSerializer.Meta):
        fields = [*WebhookSerializer.Meta.fields, "secret"]


class WebhookDeliverySerializer(serializers.ModelSerializer[WebhookDelivery]):
    class Meta:
        model = WebhookDelivery
        fields = [
            "id", "message_id", "payload", "created_at", "try_at", "attempts", "result", "sent_at",
            "webhook", "resident",
        ]  # fmt: skip


class WebhookViewSet(DestroyModelMixin, ReachViewSet):
    queryset = Webhook.objects.all()
    serializer_class = WebhookSerializer

    @extend_schema(responses={201: NewWebhookSerializer})
    def create(self, request: Request) -> Response:
        """Add a webhook. Its secret is not shown again."""
        webhook = Webhook(**self.given(WebhookSerializer))
        sending.add(webhook, by=self.user, now=timezone.now())
        return self.show(webhook, 201, secret=webhook.secret)

    def perform_destroy(self, instance: Any) -> None:
        sending.remove(instance, by=self.user, now=timezone.now())

    @extend_schema(request=None, responses={202: WebhookDeliverySerializer})
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Send it an event of the type `test`, once."""
        queued = sending.queue_test(self.get_object(), by=self.user, now=timezone.now())
        return Response(WebhookDeliverySerializer(queued).data, 202)


class WebhookDeliveryFilter(FilterSet):
    ward = IdFilter("webhook__ward")
    webhook = IdFilter()


class WebhookDeliveryViewSet(ReachViewSet):
    """The delivery log, newest first."""

    queryset = WebhookDelivery.objects.all()
    serializer_class = WebhookDeliverySerializer
    filterset_class = WebhookDeliveryFilter
    ordering = ["-id"]


class WhichEventsSerializer(serializers.Serializer[None]):
    after = serializers.IntegerField(
        min_value=0, required=False, help_text="Your last `cursor`. By default, the oldest kept."
    )
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=200)
    ward = serializers.IntegerField(min_value=1, max_value=2**63 - 1, required=False)
    resident = serializers.IntegerField(min_value=1, max_value=2**63 - 1, required=False)
    type = serializers.ChoiceField(EVENT_TYPES, required=False)


class EventSerializer(serializers.Serializer[None]):
    id = serializers.IntegerField()
    type = serializers.ChoiceField(EVENT_TYPES)
    timestamp = serializers.DateTimeField()
    data = serializers.DictField()  # type: ignore[assignment]


class EventsSerializer(serializers.Serializer[None]):
    results = EventSerializer(many=True)
    cursor = serializers.IntegerField(help_text="Send it as `after` next time.")
    more = serializers.BooleanField(help_text="More are waiting already.")
    head = serializers.IntegerField(help_text="The cursor from which only new events come.")


class GoneError(APIException):
    status_code, default_code = 410, "gone"
    default_detail = "The feed cannot be resumed from there. Read the lists, and start afresh."


class EventViewSet(Guarded):
    pagination_class = None

    @extend_schema(parameters=[WhichEventsSerializer], responses=EventsSerializer)
    def read(self, request: Request) -> Response:
        """Events, oldest first. Resuming from a cursor never skips one."""
        given, head = self.given(WhichEventsSerializer, request.query_params), feed.state().head
        after, limit = given.pop("after", None), given.pop("limit")
        # Past the head: the database was restored from a backup.
        if (after or 0) > head:
            raise GoneError
        found = self.scoped(Event.objects).filter(
            position__gt=after or 0, position__lte=head, **given
        )
        events = list(found.order_by("position")[: limit + 1])
        if after is not None and after < feed.state().expired_to:
            raise GoneError
        more = len(events) > limit
        cursor = events[limit - 1].position if more else head
        results = [event.payload for event in events[:limit]]
        return Response({"results": results, "cursor": cursor, "more": more, "head": head})
