import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured


@pytest.fixture
def settings_with(monkeypatch, tmp_path):
    def load(**variables):
        for name in ("DATABASE_URL", "REDIS_URL"):
            monkeypatch.delenv(name, raising=False)
        for name, value in {"HARWEB_DATA_DIR": str(tmp_path), **variables}.items():
            monkeypatch.setenv(name, value)
        return runpy.run_module("harweb.settings")

    return load


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("EMAIL_URL", "smtp://ward:4711#xyzzy@mail.example", "%23"),
        ("EMAIL_URL", "smtp://ward:4711/xyzzy@mail.example", "%2F"),
        ("EMAIL_URL", "smtp://ward:xyzzy?1@mail.example", "%3F"),
        ("EMAIL_URL", "xyzzy:4711@mail.example", "must start with smtp"),
        ("DATABASE_URL", "postgres://ward:xyzzy/4711@db.example/harweb", "%2F"),
        ("DATABASE_URL", "mysql://ward:xyzzy@db.example/harweb", "must start with postgres"),
        ("REDIS_URL", "redis://:4711?xyzzy@cache.example", "%3F"),
        ("HARWEB_URL", "https://home.example/care/", "no path"),
        ("HARWEB_URL", "home.example", "must start with https://"),
        ("HARWEB_SHIFT_CHANGES", "7am", "like 07:00"),
    ],
)
def test_a_wrong_setting_is_named_and_no_password_is_quoted(settings_with, name, value, cause):
    with pytest.raises(ImproperlyConfigured, match=f"{name}.*{cause}") as refusal:
        settings_with(**{name: value})

    assert not any(secret in str(refusal.value) for secret in ("4711", "xyzzy"))


def test_sound_addresses_keep_their_passwords(settings_with):
    found = settings_with(
        EMAIL_URL="smtps://a@home.example:p%23q@mail.example:465",
        DATABASE_URL="postgres://u:p#q@one.example:5432,two.example:5432/db?application_name=a@b",
    )

    assert found["EMAIL_HOST_PASSWORD"] == found["DATABASES"]["default"]["PASSWORD"] == "p#q"
    assert (found["EMAIL_USE_SSL"], found["EMAIL_USE_TLS"]) == (True, False)


def test_metrics_are_not_redirected_to_https(settings, client, db):
    settings.SECURE_SSL_REDIRECT, settings.METRICS_TOKEN = True, "t"

    assert client.get("/metrics", headers={"Authorization": "Bearer t"}).status_code == 200
    assert client.get("/login/").status_code == 301
