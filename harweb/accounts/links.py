"""The token in a link that sets a password."""

from typing import Any

from django.contrib.auth.tokens import PasswordResetTokenGenerator


class _Tokens(PasswordResetTokenGenerator):
    def check_token(self, user: Any, token: str | None) -> bool:
        return bool(user and user.is_active and super().check_token(user, token))

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        return f"{super()._make_hash_value(user, timestamp)}{user.closings or ''}"


tokens = _Tokens()
