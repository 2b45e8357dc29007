"""Everything that a caregiver reads goes through gettext, and has its German."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from babel.messages import pofile
from django.apps import apps
from django.db import transaction
from django.utils import timezone, translation

from harweb.accounts.models import User
from harweb.alerts.models import Alert
from harweb.alerts.rules import RULES
from harweb.board.state import View, live_state
from harweb.core.languages import LOCALES
from harweb.records.models import AuditEntry
from tests import needs
from tests.harweb.access.furnished import furnished
from tests.harweb.access.routes import ROUTES
from tests.harweb.access.test_routes import OURS, address
from tests.harweb.dashboard import pseudo

ROOT = LOCALES.parents[1]
SIGNING_IN = ("login", "reset_password", "pair")
PAGES = [
    (name, params)
    for name, params in OURS
    if not name.startswith("api:") and ("C" in ROUTES.get(name, "").upper() or name in SIGNING_IN)
]
# The same in every language.
NAMES = {"harweb", "English", "Deutsch", "Hz", "dBm", "CSV", "PMU", "MQTT", "RFID", "UTC"}
TYPED = ("name", "first_name", "username", "serial", "address", "text", "reason", "note", "owner")
TYPED += ("method", "origin")


@pytest.fixture
def ward(db, monkeypatch):
    home, now = furnished(), timezone.now()
    resident = home.things["resident"]
    for kind in RULES:
        where = {"ward": home.ward, "room": resident.stay.room, "resident": resident}
        Alert.objects.create(
            kind=kind, priority="low", state="open", occurred_at=now, raised_at=now, **where
        )
    User.objects.filter(pk=home.nurse.pk).update(language="de")
    pseudo.take_over("de", monkeypatch)
    return home


def english_in(texts, typed):
    plain = (re.sub(rf"\{{\w+\}}|{typed}", "", text) for text in texts)
    found = (text for text in plain if set(re.findall(r"[A-Za-z]{2,}", text)) - NAMES)
    return {" ".join(text.split()) for text in found}


def what_people_typed():
    found = {
        value
        for model in apps.get_models()
        if model._meta.app_label not in ("auth", "records") and model.__name__ != "LogEntry"
        for field in model._meta.concrete_fields
        if field.name in TYPED and not field.is_relation and not field.choices
        for value in model.objects.values_list(field.name, flat=True)
    }
    return "|".join(map(re.escape, sorted(filter(None, found), key=len, reverse=True)))


def test_a_caregivers_pages_have_no_untranslated_text_and_the_audit_log_no_translated(ward, client):
    typed, left, logged = what_people_typed(), {}, []
    client.force_login(ward.nurse)
    for name, params in [*PAGES, ("missing", None)]:
        url = "/missing/" if params is None else address(name, params, ward.ids)
        # An empty form brings out the page's complaints.
        for ask in (client.get, client.post):
            with transaction.atomic():
                page = ask(url, follow=True, headers={"Accept-Language": "de"})
                logged += AuditEntry.objects.values_list("text", flat=True)
                transaction.set_rollback(True)
            if page["Content-Type"].startswith("text/html"):
                left |= dict.fromkeys(
                    english_in(pseudo.Shown(page.text).texts, typed) - set(left), name
                )

    assert not left, "\n".join(f"{name}: {text}" for text, name in left.items())
    assert not list(filter(pseudo.is_pseudo, logged))


def test_the_live_state_has_no_untranslated_text(ward):
    words = ("title", "headline", "detail", "when", "where", "who", "over", "owner", "steps")
    words += ("priority_words", "trouble", "warning", "advice", "blind", "paused")
    with translation.override("de"):
        state = live_state(View((ward.ward.pk,), ward.ward.pk), now=timezone.now())

    texts = list(pseudo.strings_in(state, words))
    assert len(texts) > 5 * len(RULES)
    assert english_in(texts, what_people_typed()) == set()


def test_scripts_have_no_sentences_of_their_own():
    code = "".join(path.read_text() for path in (ROOT / "static/js").glob("*.js"))
    code = re.sub(r"^\s*(//|/?\*|console\.).*$", "", code, flags=re.MULTILINE)

    assert re.findall(r"""["`][A-Z][a-z]+ [a-z]{2}[^"`]*["`]""", code) == []


def messages_of(path):
    with path.open("rb") as file:
        catalogue = pofile.read_po(file)
    assert list(catalogue.check()) == []
    return {(message.context, message.id): message for message in catalogue if message.id}


def test_every_message_has_its_german(tmp_path):
    needs.program("xgettext")
    for name in ("harweb", "recognition", "devices", "pipeline", "templates"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    german = Path("harweb/locale/de/LC_MESSAGES/django.po")
    own = {"PYTHONPATH": str(tmp_path), "DJANGO_SETTINGS_MODULE": "harweb.settings"}
    extract = [sys.executable, "-m", "django", "makemessages", "--all", "--no-obsolete"]
    subprocess.run(extract, cwd=tmp_path, env=os.environ | own, check=True)

    found = messages_of(tmp_path / german)

    plain = {key: [m.string] if isinstance(m.string, str) else m.string for key, m in found.items()}
    assert [key for key in found if found[key].fuzzy or not all(plain[key])] == []
    assert found.keys() == messages_of(ROOT / german).keys()
    assert [
        text for own in plain.values() for text in own if re.search(r"\bF[aä]lle?\b", text)
    ] == []
