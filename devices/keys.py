"""Secret keys, of which only a digest is ever stored."""

import hashlib
import secrets


def new_key(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def digest(key: str) -> str:
    # A key is 256 random bits, so a slow password hash would add nothing but latency.
    return hashlib.sha256(key.encode()).hexdigest()
