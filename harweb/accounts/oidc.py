"""Sign in through the home's identity provider. It says who someone is, and grants nothing."""

from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import SuspiciousOperation
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.crypto import get_random_string
from mozilla_django_oidc import auth, views

from harweb.accounts.models import User


class Backend(auth.OIDCAuthenticationBackend):  # type: ignore[misc]
    def verify_token(self, token: Any, **kwargs: Any) -> Any:
        claims = super().verify_token(token, **kwargs)
        audience = claims.get("aud")
        if self.OIDC_RP_CLIENT_ID not in (audience if isinstance(audience, list) else [audience]):
            raise SuspiciousOperation("The ID token was made for another client.")
        return claims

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
