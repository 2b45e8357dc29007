from typing import Any

from rest_framework.request import Request
from rest_framework.throttling import SimpleRateThrottle

from harweb.access.models import ApiToken
from harweb.access.rights import Right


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
