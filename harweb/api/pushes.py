"""Web Push: the caller's own phones, and what was pushed in a ward."""

from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone, translation
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin, ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from harweb.access.rights import Right
from harweb.access.stations import COOKIE_LASTS
from harweb.alerts.models import Push, PushKey, Subscription
from harweb.alerts.notifications import subscriptions
from harweb.alerts.transports import web_push
from harweb.api.base import Guarded
from harweb.api.escalation import ReachViewSet


class SubscriptionSerializer(serializers.ModelSerializer[Subscription]):
    state = serializers.SerializerMethodField(help_text="working, failing or expired.")

    class Meta:
        model = Subscription
        fields = ["id", "name", "state", "error", "created_at", "reached_at"]

    def get_state(self, phone: Subscription) -> str:
        return phone.state(timezone.now())


class PushKeysSerializer(serializers.Serializer[None]):
    p256dh = serializers.CharField(max_length=100)
    auth = serializers.CharField(max_length=30)


class SubscribeSerializer(serializers.Serializer[None]):
    """What a browser's PushSubscription.toJSON() gives."""

    endpoint = serializers.CharField(max_length=2000)
    keys = PushKeysSerializer()
    name = serializers.CharField(max_length=100, allow_blank=True, default="")


class BrowserSerializer(serializers.Serializer[Any]):
    key = serializers.CharField(help_text="The applicationServerKey to subscribe with.")
    subscription = SubscriptionSerializer(allow_null=True, help_text="This browser's, if yours.")


class PushSerializer(serializers.ModelSerializer[Push]):
    to = serializers.CharField(source="user")

    class Meta:
        model = Push
        fields = [
            "id", "to", "kind", "created_at", "try_at", "error", "sent_at", "last_sent_at",
            "shown_at", "subscription", "ward", "alert",
        ]  # fmt: skip


class SubscriptionViewSet(ListModelMixin, RetrieveModelMixin, DestroyModelMixin, Guarded):
    """Your own phones. They get a ward's alerts while you are on shift there."""

    queryset = Subscription.objects.all()
    serializer_class = SubscriptionSerializer
    right = Right.GIVE_CARE

    def scoped(self, rows: Any) -> QuerySet[Any]:
        return Subscription.objects.filter(user=self.user.pk or 0)

    @extend_schema(request=SubscribeSerializer, responses={201: SubscriptionSerializer})
    def create(self, request: Request) -> Response:
        """Turn on alerts on a browser. If it was someone else's, it is yours now."""
        given, earlier = self.given(SubscribeSerializer), subscriptions.of_browser(request)
        phone = subscriptions.subscribe(
            web_push.Address(given["endpoint"], **given["keys"]),
            given["name"],
            translation.get_language_from_request(request),
            replaces=earlier.digest if earlier else "",
            by=self.user,
            now=timezone.now(),
        )
        response = self.show(phone, 201)
        if not request.auth:
            response.set_cookie(
                subscriptions.COOKIE,
                phone.digest,
                COOKIE_LASTS,
                samesite="Lax",
                secure=bool(settings.SESSION_COOKIE_SECURE),
                httponly=True,
            )
        return response

    def perform_destroy(self, instance: Any) -> None:
        subscriptions.unsubscribe(instance, by=self.user, now=timezone.now())

    @extend_schema(responses=BrowserSerializer)
    @action(["GET"], detail=False)
    def browser(self, request: Request) -> Response:
        """What the calling browser needs in order to subscribe, and how it stands."""
        phone = subscriptions.of_browser(request)
        own = phone if phone and phone.user == self.user else None
        found = {
            "key": web_push.public_key(PushKey.get()),
            "subscription": own,
        }
        return Response(BrowserSerializer(found).data)

    @extend_schema(request=None, responses={202: PushSerializer})
    @action(["POST"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        """Push a test. The phone's `reached_at` changes once it has shown it."""
        push = subscriptions.queue_test(self.get_object(), by=self.user, now=timezone.now())
        return Response(PushSerializer(push).data, 202)


class PushViewSet(ReachViewSet):
    """What was pushed to the phones of those on shift, newest first."""

    queryset = Push.objects.select_related("user")
    serializer_class = PushSerializer
    ordering = ["-id"]
