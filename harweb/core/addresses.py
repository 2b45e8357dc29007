"""Settings that are addresses. They may hold a password, so a refusal never quotes one."""

import os
import re
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

ESCAPES = "In a password, write # as %23, / as %2F, ? as %3F, [ as %5B, ] as %5D and % as %25."


def address(name: str, *schemes: str, text: str | None = None) -> str:
    """Return the variable ``name``, or ``text`` in its place, if it is empty or a sound URL."""
    text = (os.environ.get(name, "") if text is None else text).strip()
    if not text:
        return ""
    if not text.lower().startswith(tuple(f"{scheme}://" for scheme in schemes)):
        ways = " or ".join(f"{scheme}://" for scheme in schemes[:3])
        raise ImproperlyConfigured(f"{name} must start with {ways}.")
    try:
        parts = urlsplit(text)
        # PostgreSQL takes several hosts, with commas between.
        for host in parts.netloc.rpartition("@")[2].split(","):
            _ = urlsplit(f"//{host}").port
        # What follows such a mark in a password would pass for the rest of the address.
        if "#" in text or "@" in parts.path or re.match(r"[^=]*@", parts.query):
            raise ValueError
    except ValueError:
        raise ImproperlyConfigured(f"{name} is not a sound address. {ESCAPES}") from None
    return text


def public_address(name: str) -> str:
    text = address(name, "https", "http").rstrip("/")
    parts = urlsplit(text)
    if text and (parts.path or parts.query or parts.username or not parts.hostname):
        raise ImproperlyConfigured(
            f"{name} can have no path, only a host and a port, as in https://ward.example.org. "
            "Give harweb a host name or a port of its own."
        )
    return text.lower()
