"""Schemathesis against a server in this process.

That server runs no sweep and no listener, and keeps its mail, so that none of the addresses that
Schemathesis makes up for webhooks, contacts and listeners is ever contacted.
"""

import os
import subprocess
import sys
from importlib import import_module

import pytest
from django.core.management import call_command
from jsonschema import Draft202012Validator
from rest_framework.serializers import ModelSerializer

from harweb.access.models import ApiToken
from harweb.api.authentication import TokenThrottle
from harweb.api.ingest import BODY_SCHEMA
from tests.harweb.access.furnished import furnished

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "2")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"  # noqa: E501
# The first of everything exists. Half of the requests name it, so that not all end in 404.
HOOKS = """
import random, schemathesis
chance = random.Random(0)

@schemathesis.hook
def before_call(context, case, kwargs):
    if "/ingest/" in case.path or "/power/" in case.path or "/edge/" in case.path:
        key = "{gateway_key}"
    else:
        key = "{token}"
    case.headers["Authorization"] = "Bearer " + key
    for part in (case.path_parameters, case.body):
        if isinstance(part, dict) and chance.random() < 0.8 and case.method != "DELETE":
            for name in part.keys() & set("id ward room sensor gateway circuit".split()):
                part[name] = 1
"""


def test_the_schema_is_valid_and_describes_every_view(tmp_path, db):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")


def descendants(kind):
    return [own for child in kind.__subclasses__() for own in (child, *descendants(child))]


def test_every_serializer_lists_its_fields_so_that_a_new_column_stays_private():
    import_module("harweb.api.urls")
    ours = [kind for kind in descendants(ModelSerializer) if kind.__module__.startswith("harweb")]
    metas = {kind.__name__: kind.Meta for kind in ours if hasattr(kind, "Meta")}

    assert "AlertSerializer" in metas
    assert not [
        name for name, meta in metas.items() if hasattr(meta, "exclude") or meta.fields == "__all__"
    ]


def test_the_schema_of_a_batch_takes_what_ingest_takes_and_refuses_what_it_refuses():
    schema = Draft202012Validator(BODY_SCHEMA)
    decisions = {"can_say": ["lying"], "activity": ["lying"], "confidence": [1]}
    batch = {"sensor": "a", "start": "2025-01-01T00:00:00Z", "time_s": [0], "decisions": decisions}

    assert schema.is_valid({"batches": [batch]})
    for slip in ({"sensor": "a b"}, {"time_s": []}, {"battery": 5}, {"values": {"x": [1]}}):
        assert not schema.is_valid({"batches": [batch | slip]})


@pytest.mark.timeout(3600)
@pytest.mark.django_db(transaction=True, reset_sequences=True)
@pytest.mark.long
def test_schemathesis_finds_no_500_and_no_reply_that_breaks_the_schema(
    live_server, tmp_path, monkeypatch
):
    monkeypatch.setattr(TokenThrottle, "rate", "100000/minute")
    home = furnished()
    # An id that it will not guess, or it would revoke its own token.
    key = ApiToken(pk=918273645, user=home.staff("administrator"), name="Fuzz").issue_key()
    (tmp_path / "hooks.py").write_text(HOOKS.format(gateway_key=home.key, token=key))
    words = f"run {live_server.url}/api/v1/schema/?format=json --checks {CHECKS} --phases fuzzing"
    options = (
        f"-n {EXAMPLES} --seed 1 --no-shrink --no-color --warnings off --suppress-health-check all"
    )

    run = subprocess.run(
        [
            sys.executable,
            "-m",
            "schemathesis.cli",
            *f"{words} {options}".split(),
        ],
        cwd=tmp_path,
        env=os.environ | {"SCHEMATHESIS_HOOKS": "hooks", "NO_PROXY": "localhost,127.0.0.1"},
        capture_output=True,
        text=True,
    )

    print(run.stdout, run.stderr)
    assert run.returncode == 0
