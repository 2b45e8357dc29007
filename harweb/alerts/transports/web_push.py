"""Web Push (RFC 8030, 8291 and 8292): hand one encrypted message to a browser's push service."""

from functools import lru_cache
from hashlib import sha256
from time import time
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from py_vapid import Vapid
from py_vapid.utils import b64urldecode, b64urlencode

from harweb.core import outbound
from pipeline.errors import InputError

# Apple asks that a token is not renewed more than once an hour, and refuses one that lasts a day.
TOKEN_RENEWED_S = 6 * 3600
LONGEST_REST_S = 300


class Address(NamedTuple):
    endpoint: str
    p256dh: str
    auth: str


class Envelope(NamedTuple):
    content: bytes
    topic: str
    """A message takes the place of one with the same topic that has not been delivered yet."""
    urgent: bool
    """Only an urgent message wakes a phone that is saving power."""
    ttl_s: int


class Answer(NamedTuple):
    error: str = ""
    expired: bool = False
    rest_s: int = 0
    """How long the service asked to be left alone."""


def new_key() -> str:
    secret = ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value
    return str(b64urlencode(secret.to_bytes(32)))


def public_key(private_key: str) -> str:
    key = Vapid.from_raw(private_key.encode()).public_key
    return str(b64urlencode(key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)))


def check(address: Address) -> None:
    """Raise InputError if a message could not be sent there. Nothing is sent."""
    outbound.check_url(address.endpoint)
    try:
        point, secret = (b64urldecode(key.encode()) for key in (address.p256dh, address.auth))
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
    except ValueError:
        point = secret = b""
    if (len(point), len(secret)) != (65, 16):
        raise InputError("These are not the keys of a browser's push subscription.")


def send(address: Address, envelope: Envelope, private_key: str, allowed: list[str]) -> Answer:
    try:
        headers = _headers(address, envelope, private_key)
        content = _encrypted(address, envelope.content)
        reply = outbound.exchange(
            "POST", address.endpoint, allowed, headers=headers, content=content
        )
    except Exception as error:
        # Whatever went wrong in a library, the message must be tried again.
        return Answer(outbound.cause_of(error))
    if reply.is_success:
        return Answer()
    asked = reply.headers.get("Retry-After", "")[:9]
    rest_s = min(int(asked), LONGEST_REST_S) if asked.isdecimal() else 0
    return Answer(outbound.status_of(reply), reply.status_code in (404, 410), rest_s)


def _encrypted(address: Address, content: bytes) -> bytes:
    # It brings two HTTP libraries, which only a process that sends should pay for.
    from pywebpush import WebPusher

    keys = {"p256dh": address.p256dh, "auth": address.auth}
    return bytes(WebPusher({"endpoint": address.endpoint, "keys": keys}).encode(content)["body"])


def _headers(address: Address, envelope: Envelope, private_key: str) -> dict[str, str]:
    url = outbound.parse_url(address.endpoint)
    until = (int(time()) // TOKEN_RENEWED_S + 2) * TOKEN_RENEWED_S
    return {
        "Authorization": _token(private_key, f"{url.scheme}://{url.netloc.decode()}", until),
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(envelope.ttl_s),
        # The push service can read this, so it must not tell which phones share an alert.
        "Topic": sha256(f"{address.auth} {envelope.topic}".encode()).hexdigest()[:32],
        "Urgency": "high" if envelope.urgent else "normal",
    }


@lru_cache(maxsize=32)
def _token(private_key: str, service: str, until: int) -> str:
    signer = Vapid.from_raw(private_key.encode())
    # Its own check of the sender refuses an address with a port.
    signer.conf["no-strict"] = True
    sender = settings.PUBLIC_URL or "mailto:harweb@localhost"
    return str(signer.sign({"aud": service, "exp": until, "sub": sender})["Authorization"])
