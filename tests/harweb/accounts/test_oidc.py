"""Sign in through an identity provider that the test runs on this machine."""

import json
import time
from base64 import b64encode
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.contrib.auth import get_user
from django.urls import reverse
from jwt.algorithms import RSAAlgorithm

from harweb.accounts.models import User
from tests.receiver import Receiver

KEY = rsa.generate_private_key(65537, 2048)
SIGNING_KEY = jwt.PyJWK.from_json(RSAAlgorithm.to_jwk(KEY))
KID = {"kid": "1"}
PERSON = {"sub": "42", "email": "boss@example.org", "preferred_username": "ada", "name": "Ada"}


@pytest.fixture
def sign_in(settings, client, db, authority):
    with Receiver(authority.context) as provider:
        settings.AUTHENTICATION_BACKENDS = ["harweb.accounts.oidc.Backend"]
        settings.OIDC_RP_CLIENT_ID, settings.OIDC_RP_CLIENT_SECRET = "harweb", "se cret:"
        for name in ("AUTHORIZATION", "TOKEN", "USER", "JWKS"):
            setattr(settings, f"OIDC_OP_{name}_ENDPOINT", f"{provider.url}/{name}")

        def through_provider(audience="harweb", person=PERSON, header=KID, trusted=True, **more):
            if trusted:
                authority.install()
            asked = parse_qs(urlsplit(client.get(reverse("oidc_authentication_init")).url).query)
            claims = {"sub": "42", "aud": audience, "nonce": asked["nonce"][0], **more}
            public = json.loads(RSAAlgorithm.to_jwk(KEY.public_key()))
            signed = jwt.encode(claims, SIGNING_KEY, "RS256", header)
            provider.bodies = {
                "/TOKEN": {"id_token": signed, "access_token": "a"},
                "/JWKS": {"keys": [public | {"kid": "1", "alg": "RS256"}]},
                "/USER": person,
            }
            answer = {"code": "c", "state": asked["state"][0]}
            through_provider.end = client.get(reverse("oidc_authentication_callback"), answer)
            return get_user(client)

        through_provider.provider = provider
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


def test_the_providers_clock_may_be_ahead_and_its_one_key_unnamed(sign_in):
    ahead = int(time.time()) + 30

    assert sign_in(iat=ahead, nbf=ahead, exp=ahead + 300, header=None).is_authenticated


@pytest.mark.parametrize("way", ["basic", "post"])
def test_the_secret_goes_in_the_way_that_the_provider_takes(sign_in, way):
    def answer(request):
        basic = (
            request.headers.get("Authorization")
            == f"Basic {b64encode(b'harweb:se+cret%3A').decode()}"
        )
        posted = b"client_secret=" in request.body
        fits = (basic, posted) == (way == "basic", way == "post")
        return 200 if fits or request.path != "/TOKEN" else 401

    sign_in.provider.answer = answer

    assert sign_in().is_authenticated


def test_the_name_may_come_from_the_id_token(sign_in):
    assert sign_in(person={"sub": "42"}, preferred_username="grace").username == "grace"


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"person": PERSON | {"sub": "43"}}, "someone other than"),
        ({"exp": 1_000_000}, "expired"),
        ({"iss": "https://other.example"}, "issuer"),
        ({"audience": ["harweb", "other"], "azp": "other"}, "another client"),
        ({"trusted": False}, "certificate is not trusted"),
    ],
)
def test_a_wrong_answer_signs_nobody_in_and_says_why(sign_in, client, settings, caplog, how, cause):
    settings.OIDC_ISSUER = "https://id.example"

    assert not sign_in(**{"iss": settings.OIDC_ISSUER} | how).is_authenticated
    assert "could not sign you in" in client.get(sign_in.end.url).text
    assert cause in caplog.text
