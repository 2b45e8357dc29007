"""Sign in through an identity provider that the test runs on this machine."""

import json
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.contrib.auth import get_user
from django.urls import reverse

from harweb.accounts.models import User
from tests.receiver import Receiver

KEY = rsa.generate_private_key(65537, 2048)
PERSON = {"sub": "42", "email": "boss@example.org", "preferred_username": "ada", "name": "Ada"}


@pytest.fixture
def sign_in(settings, client, db):
    with Receiver() as provider:
        settings.AUTHENTICATION_BACKENDS = ["harweb.accounts.oidc.Backend"]
        settings.OIDC_RP_CLIENT_ID, settings.OIDC_RP_CLIENT_SECRET = "harweb", "secret"
        for name in ("AUTHORIZATION", "TOKEN", "USER", "JWKS"):
            setattr(settings, f"OIDC_OP_{name}_ENDPOINT", f"{provider.url}/{name}")

        def through_provider(audience="harweb"):
            asked = parse_qs(urlsplit(client.get(reverse("oidc_authentication_init")).url).query)
            claims = {"sub": "42", "aud": audience, "nonce": asked["nonce"][0]}
            public = json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key()))
            signed = jwt.encode(claims, KEY, "RS256", {"kid": "1"})
            provider.bodies = {
                "/TOKEN": {"id_token": signed, "access_token": "a"},
                "/JWKS": {"keys": [public | {"kid": "1", "alg": "RS256"}]},
                "/USER": PERSON,
            }
            answer = {"code": "c", "state": asked["state"][0]}
            client.get(reverse("oidc_authentication_callback"), answer)
            return get_user(client)

        yield through_provider


def test_the_provider_grants_nothing_even_to_an_administrators_address(home, client, sign_in):
    boss = User.objects.create_user("boss", PERSON["email"], role="administrator")

    user = sign_in()

    assert user.is_authenticated
    assert user != boss
    assert sign_in() == user
    assert client.get(reverse("board", args=[home.ward.pk])).status_code == 404
    assert client.get("/api/v1/residents/").json()["results"] == []


def test_closing_the_account_ends_its_session(client, sign_in):
    User.objects.filter(pk=sign_in().pk).update(is_active=False)

    assert not get_user(client).is_authenticated
    assert not sign_in().is_authenticated


def test_a_token_made_for_another_client_is_refused(sign_in):
    assert not sign_in(audience="other").is_authenticated


def test_it_is_off_until_it_is_set_up(client, db):
    assert client.get(reverse("oidc_authentication_init")).status_code == 404
