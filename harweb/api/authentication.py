"""Who is calling the API, and how often they may."""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle

from devices import bulk, keys
from devices.models import Gateway
from harweb.access.models import ApiToken
from harweb.access.rights import Right
from harweb.accounts.models import User

# A phone's key works only at its own address.
_gateways = bulk.Query(
    lambda digests, _: Gateway.objects.filter(key_digest__in=digests, phone=None)
)


class BearerAuthentication(BaseAuthentication):
    def authenticate_header(self, request: Request) -> str:
        return "Bearer"

    def key_digest(self, request: Request) -> str | None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        return keys.digest(key.strip()) if scheme.lower() == "bearer" else None


class TokenAuthentication(BearerAuthentication):
    """An API token, which acts as its user."""

    def authenticate(self, request: Request) -> tuple[User, ApiToken] | None:
        if not (digest := self.key_digest(request)):
            return None
        token = ApiToken.objects.select_related("user").filter(key_digest=digest).first()
        if not token or not token.works_at(timezone.now()):
            raise AuthenticationFailed("The token is wrong, expired or revoked.")
        # FHIR lets a search be posted.
        only_reads = getattr((request.parser_context or {}).get("view"), "only_reads", False)
        if token.read_only and request.method not in SAFE_METHODS and not only_reads:
            raise PermissionDenied("This token can only read.")
        token.user.scopes = token.scopes
        return token.user, token


class GatewayAuthentication(BearerAuthentication):
    """A gateway's key, which can only send readings."""

    def authenticate(self, request: Request) -> tuple[AnonymousUser, Gateway]:
        digest = self.key_digest(request)
        if not digest or not (gateways := _gateways.models([digest])):
            raise AuthenticationFailed("The gateway key is missing, wrong or revoked.")
        return AnonymousUser(), gateways[0]


class TokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class: Any = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, Any]:
        return {"type": "http", "scheme": "bearer", "description": self.target_class.__doc__}


class GatewayScheme(TokenScheme):  # type: ignore[no-untyped-call]
    target_class = GatewayAuthentication
    name = "gateway_key"


class TokenThrottle(SimpleRateThrottle):
    """Limits each token. Gateways, people's browsers and answers to alerts are never counted."""

    rate = "1200/minute"

    def get_cache_key(self, request: Request, view: Any) -> str | None:
        if (
            not isinstance(request.auth, ApiToken)
            or getattr(view, "right", "") == Right.ANSWER_ALERTS
        ):
            return None
        return f"throttle:{request.auth.pk}"
