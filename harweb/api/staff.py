"""Staff, their access to wards, and API tokens."""

from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import DestroyModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from devices.models import Ward
from harweb.access import staff
from harweb.access.models import ApiToken, Membership
from harweb.access.rights import Right
from harweb.accounts.views import site_address
from harweb.api.base import OwnRow, WardViewSet
from harweb.api.filters import InWardFilter, MomentField
from harweb.core.languages import language_choices
from pipeline.errors import InputError


class MemberSerializer(serializers.ModelSerializer[Membership]):
    username = serializers.CharField(source="user.username")
    name = serializers.CharField(source="user")
    role = serializers.ChoiceField(staff.INVITED_ROLES, source="user.role")
    active = serializers.BooleanField(source="user.is_active")
    language = serializers.ChoiceField(language_choices(), source="user.language", allow_blank=True)

    class Meta:
        model = Membership
        fields = ["id", "ward", "username", "name", "role", "active", "language", "expires_at"]


class GrantSerializer(serializers.Serializer[None]):
    ward = OwnRow(queryset=Ward.objects.all())
    username = serializers.CharField(max_length=150)
    expires_at = MomentField(allow_null=True, default=None)


class InvitationSerializer(GrantSerializer):
    name = serializers.CharField(max_length=150)
    email = serializers.EmailField(max_length=254, required=False)
    role = serializers.ChoiceField(staff.INVITED_ROLES)


class ActiveSerializer(serializers.Serializer[None]):
    active = serializers.BooleanField()


class LanguageSerializer(serializers.Serializer[None]):
    language = serializers.ChoiceField(language_choices(), allow_blank=True)


class LinkSerializer(serializers.Serializer[None]):
    link = serializers.CharField()
    mailed = serializers.BooleanField()


class StaffViewSet(DestroyModelMixin, WardViewSet):
    """Who has access to which ward. Deleting a row takes that access away."""

    right = Right.MANAGE_STAFF
    queryset = staff.MEMBERS
    serializer_class = MemberSerializer
    filterset_class = InWardFilter

    @extend_schema(request=GrantSerializer)
    def create(self, request: Request) -> Response:
        """Grant a ward to an account, or change when its access ends."""
        member = staff.grant(**self.given(GrantSerializer), by=self.user, now=timezone.now())
        return self.show(member, 201)

    def perform_destroy(self, instance: Any) -> None:
        staff.revoke(instance, by=self.user, now=timezone.now())

    @extend_schema(request=InvitationSerializer, responses={201: MemberSerializer})
    @action(["POST"], detail=False)
    def invite(self, request: Request) -> Response:
        """Make an account. It has no password until its `link` is used."""
        member = staff.invite(**self.given(InvitationSerializer), by=self.user, now=timezone.now())
        return self.show(member, 201)

    @extend_schema(request=None, responses=LinkSerializer)
    @action(["POST"], detail=True)
    def link(self, request: Request, pk: str) -> Response:
        """Make a link that sets their password, and email it if they have an address."""
        member = self.get_object()
        link = staff.password_link(member, site_address(request), by=self.user, now=timezone.now())
        return Response({"link": link, "mailed": staff.mail_link(member.user, link)})

    @extend_schema(request=ActiveSerializer)
    @action(["POST"], detail=True)
    def account(self, request: Request, pk: str) -> Response:
        """Close their account, or open it again."""
        member = self.get_object()
        staff.set_active(member, **self.given(ActiveSerializer), by=self.user, now=timezone.now())
        return self.show(member)

    @extend_schema(request=LanguageSerializer)
    @action(["POST"], detail=True)
    def language(self, request: Request, pk: str) -> Response:
        """Set the language of their pages and phones. Empty means their browser's."""
        member = self.get_object()
        user = member.user if member.user == self.user else staff.controlled(member, self.user)
        staff.choose_language(
            user, **self.given(LanguageSerializer), by=self.user, now=timezone.now()
        )
        return self.show(member)


class TokenSerializer(serializers.ModelSerializer[ApiToken]):
    username = serializers.CharField(source="user.username")
    scopes = serializers.ListField(child=serializers.ChoiceField(list(Right)), allow_null=True)

    class Meta:
        model = ApiToken
        fields = ["id", "name", "username", "scopes", "read_only", "expires_at"]


class KeyedTokenSerializer(TokenSerializer):
    key = serializers.CharField(help_text="It is not shown again.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "key"]


class IssueSerializer(serializers.Serializer[None]):
    name = serializers.CharField(max_length=100)
    username = serializers.CharField(help_text="Your own, or an integration's.")
    scopes = serializers.ListField(child=serializers.ChoiceField(list(Right)), allow_empty=False)
    read_only = serializers.BooleanField(default=False)  # type: ignore[assignment]
    days = serializers.IntegerField(min_value=1, max_value=staff.LONGEST_TOKEN.days, default=365)


class TokenViewSet(DestroyModelMixin, WardViewSet):
    right = Right.MANAGE_STAFF
    queryset = ApiToken.objects.select_related("user")
    serializer_class = TokenSerializer

    def scoped(self, rows: Any) -> Any:
        return (
            rows.filter(pk__in=staff.tokens_of(self.user)) if self.user.is_active else rows.none()
        )

    @extend_schema(request=IssueSerializer, responses={201: KeyedTokenSerializer})
    def create(self, request: Request) -> Response:
        """Issue a token, with no scope that the caller lacks."""
        given = self.given(IssueSerializer)
        if not (
            user := staff.token_holders(self.user).filter(username=given.pop("username")).first()
        ):
            raise InputError("A token acts as you, or as an integration of your wards.")
        token, key = staff.issue_token(user, **given, by=self.user, now=timezone.now())
        return self.show(token, 201, key=key)

    def perform_destroy(self, instance: Any) -> None:
        staff.revoke_token(instance, by=self.user, now=timezone.now())
