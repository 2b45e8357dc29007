"""Sign in through the home's identity provider. It says who someone is, and grants nothing."""

import logging
from typing import Any
from urllib.parse import quote_plus

import jwt
import requests
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import SuspiciousOperation
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.crypto import get_random_string
from mozilla_django_oidc import auth, views

from harweb.accounts.models import User
from harweb.core import outbound

logger = logging.getLogger(__name__)

MOST_SKEW_S = 120
# What an answer raises when it is refused, or is not as it should be.
BAD_ANSWER = (SuspiciousOperation, jwt.PyJWTError, LookupError, TypeError, AttributeError)


class Backend(auth.OIDCAuthenticationBackend):  # type: ignore[misc]
    @staticmethod
    def get_settings(name: str, *default: Any) -> Any:
        if name == "OIDC_VERIFY_SSL":
            return outbound.trusted_store()
        return auth.OIDCAuthenticationBackend.get_settings(name, *default)

    def authenticate(self, request: HttpRequest | None, **kwargs: Any) -> Any:
        try:
            return super().authenticate(request, **kwargs)
        except (*BAD_ANSWER, requests.HTTPError, requests.JSONDecodeError) as error:
            logger.warning("Single sign-on failed: %s: %.300s", type(error).__name__, error)
        except requests.RequestException as error:
            logger.warning("Single sign-on cannot reach its provider. %s", outbound.cause_of(error))
        return None

    def _ask(self, method: str, url: str, **parts: Any) -> requests.Response:
        verify = outbound.trusted_store()
        return requests.request(method, url, verify=verify, timeout=settings.OIDC_TIMEOUT, **parts)

    def get_token(self, payload: dict[str, str]) -> Any:
        """Basic is the standard's default. A client may be registered to post its secret."""
        basic = quote_plus(self.OIDC_RP_CLIENT_ID), quote_plus(self.OIDC_RP_CLIENT_SECRET)
        bare = {name: value for name, value in payload.items() if name != "client_secret"}
        answer = self._ask("POST", self.OIDC_OP_TOKEN_ENDPOINT, data=bare, auth=basic)
        if answer.status_code in (400, 401, 403) and "invalid_grant" not in answer.text:
            answer = self._ask("POST", self.OIDC_OP_TOKEN_ENDPOINT, data=payload)
        self.raise_token_response_error(answer)
        return answer.json()

    def retrieve_matching_jwk(self, token: Any) -> Any:
        """A provider with one key need not name it."""
        (answer := self._ask("GET", self.OIDC_OP_JWKS_ENDPOINT)).raise_for_status()
        name = jwt.get_unverified_header(token).get("kid")
        for key in jwt.PyJWKSet.from_dict(answer.json()).keys:
            signs = key.public_key_use != "enc" and key.algorithm_name == self.OIDC_RP_SIGN_ALGO
            if signs and name in (None, key.key_id):
                return key
        raise SuspiciousOperation("The provider lists no RS256 key for this token.")

    def get_payload_data(self, token: Any, key: Any) -> Any:
        claims = jwt.decode(
            token,
            key,
            [self.OIDC_RP_SIGN_ALGO],
            audience=self.OIDC_RP_CLIENT_ID,
            issuer=settings.OIDC_ISSUER or None,
            leeway=MOST_SKEW_S,
        )
        if claims.get("azp", self.OIDC_RP_CLIENT_ID) != self.OIDC_RP_CLIENT_ID:
            raise SuspiciousOperation("The ID token was made for another client.")
        return claims

    def get_userinfo(self, access_token: str, id_token: str, payload: dict[str, Any]) -> Any:
        claims = super().get_userinfo(access_token, id_token, payload)
        if claims["sub"] != payload["sub"]:
            raise SuspiciousOperation("UserInfo is about someone other than the ID token is.")
        return payload | {name: claim for name, claim in claims.items() if claim}

    def verify_claims(self, claims: dict[str, Any]) -> bool:
        return bool(claims.get("sub"))

    def filter_users_by_claims(self, claims: dict[str, Any]) -> QuerySet[User]:
        # Never by email: whoever could set that address at the provider would get the account.
        return User.objects.filter(oidc_subject=claims["sub"])

    def create_user(self, claims: dict[str, Any]) -> User:
        username = User.normalize_username(str(claims.get("preferred_username", "")))[:100]
        if not username or User.named(username):
            username = f"{username or 'staff'}-{get_random_string(6)}"
        return User.objects.create_user(
            username,
            str(claims.get("email", ""))[:254],
            first_name=str(claims.get("name", ""))[:150],
            oidc_subject=claims["sub"],
        )

    def get_user(self, user_id: int) -> User | None:
        return User.objects.filter(pk=user_id, is_active=True).first()


def _if_set_up(view: Any) -> Any:
    @login_not_required
    def guarded(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_RP_CLIENT_ID:
            raise Http404
        response: HttpResponse = view.as_view()(request)
        return response

    return guarded


start = _if_set_up(views.OIDCAuthenticationRequestView)
callback = _if_set_up(views.OIDCAuthenticationCallbackView)
