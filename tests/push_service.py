"""A push service and its phones. It decrypts by RFC 8291 and 8292, with no push library."""

import json
import os
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from types import SimpleNamespace

from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from harweb.alerts.notifications import subscriptions
from harweb.alerts.transports.web_push import Address
from harweb.integrations.models import AllowedNetwork
from tests.receiver import Receiver


def to_text(raw):
    return urlsafe_b64encode(raw).decode().rstrip("=")


def to_bytes(text):
    return urlsafe_b64decode(text + "==")


def point(raw):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), raw)


class Phone:
    """A browser's subscription. ``got`` has each push, decrypted, with its ``headers``."""

    def __init__(self, endpoint):
        self.key, self.secret = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        self.public = self.key.public_key().public_bytes(
            Encoding.X962, PublicFormat.UncompressedPoint
        )
        self.address = Address(endpoint, to_text(self.public), to_text(self.secret))
        keys = {"p256dh": self.address.p256dh, "auth": self.address.auth}
        self.as_json = {"endpoint": endpoint, "keys": keys}
        self.got, self.tries, self.status = [], 0, 201

    def decrypt(self, body):
        salt, sender, sealed = body[:16], body[21 : 21 + body[20]], body[21 + body[20] :]
        shared = self.key.exchange(ec.ECDH(), point(sender))
        info = b"WebPush: info\0" + self.public + sender
        material = HKDF(SHA256(), 32, self.secret, info).derive(shared)
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(material)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(material)
        return AESGCM(key).decrypt(nonce, sealed, None).rstrip(b"\0").removesuffix(b"\2").decode()

    @property
    def titles(self):
        """Those of the pushes about alerts."""
        return [push.title for push in self.got if push.tag.startswith("alert-")]


class PushService(Receiver):
    def __init__(self):
        super().__init__()
        self.phones = {}
        AllowedNetwork.objects.get_or_create(network="127.0.0.1", defaults={"reason": "Test"})

    def phone(self, owner=None, now=None, language=""):
        phone = self.phones[path] = Phone(self.url + (path := f"/{os.urandom(16).hex()}"))
        if owner:
            phone.row = subscriptions.subscribe(phone.address, "", language, by=owner, now=now)
        return phone

    def answer(self, request):
        phone, headers = self.phones[request.path], request.headers
        phone.tries += 1
        assert headers["Content-Encoding"] == "aes128gcm"
        assert len(request.body) <= 4096
        assert len(headers["Topic"]) <= 32
        signer = self.signer(headers["Authorization"])
        if phone.status == 201:
            text = phone.decrypt(request.body)
            more = {"text": text, "headers": headers, "signer": signer, "at": time.time()}
            phone.got.append(SimpleNamespace(**json.loads(text), **more))
        return phone.status

    def signer(self, authorization):
        parts = dict(part.split("=") for part in authorization.removeprefix("vapid ").split(","))
        signed, _, signature = parts["t"].rpartition(".")
        r, s = (int.from_bytes(to_bytes(signature)[at : at + 32]) for at in (0, 32))
        key = point(to_bytes(parts["k"]))
        key.verify(utils.encode_dss_signature(r, s), signed.encode(), ec.ECDSA(SHA256()))
        claims = json.loads(to_bytes(signed.split(".")[1]))
        assert claims["aud"] == self.url
        assert time.time() < claims["exp"] <= time.time() + 24 * 3600
        return parts["k"]
