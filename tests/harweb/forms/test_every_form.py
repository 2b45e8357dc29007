"""Walk every form of every page. A new form is found, filled in and tested by itself."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from tests.harweb.access.furnished import furnished
from tests.harweb.access.routes import ROUTES
from tests.harweb.access.test_routes import OURS, address
from tests.harweb.forms.browsing import browser, forms_of, writes

SETUP = {"admin:accounts_user_change": "user", "admin:devices_ward_change": "ward"}
PAGES = [(name, params) for name, params in OURS if name in ROUTES and ":" not in name]
# Undo takes back the tap that was just made. A page that voids something is the question.
DELETES_UNASKED = {"teach", "void_admission", "remove_logger_file", "void_check"}


@pytest.fixture
def ward(db):
    return furnished()


@pytest.fixture
def admin(ward):
    return browser(ward.staff("administrator"))


@pytest.fixture
def forms(ward, admin):
    """Each form, with the name and address of the first page that has it."""
    pages = [(name, address(name, params, ward.ids)) for name, params in PAGES]
    ids = ward.ids | {"user": ward.nurse.pk}
    pages += [(name, reverse(name, args=[ids[thing]])) for name, thing in SETUP.items()]
    found = {}
    for name, url in pages:
        for form in forms_of(admin.get(url)):
            targets = tuple(button.get("formaction", form.action) for button in form.buttons)
            found.setdefault((targets, tuple(form.inputs)), (name, url, form))
    assert len(found) > 45
    return list(found.values())


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def filled(form):
    """Return something for each field that is required and empty."""
    samples = {
        "number": "1",
        "datetime-local": f"{timezone.localtime() - timedelta(minutes=5):%Y-%m-%dT%H:%M}",
        "url": "https://example.org/",
        "address": "someone@example.org",
    }
    return {
        name: next(filter(None, field["options"]), "")
        or samples.get(name, samples.get(field["type"], "Walker"))
        for name, field in form.inputs.items()
        if (field["type"] == "radio" or "required" in field) and not any(form.values[name])
    }


def other_value(field, values):
    if field["options"]:
        return [option for option in field["options"] if option and option not in values][:1]
    if field["type"] == "number":
        return [f"{float(values[0] or 999) + 1:g}"]
    return ["03:30"] if field["type"] == "time" else [f"{values[0]}x"] if values else []


def is_audited(statements):
    return not statements or any("records_auditentry" in sql for sql in statements)


def test_every_button_acts_once_and_asks_before_it_deletes(admin, forms):
    acted, asked = set(), set()
    for name, _, form in forms:
        for index, button in enumerate(form.buttons):
            what, values = (name, button["text"].strip()), filled(form)
            with undone():
                with writes() as first:
                    answer = form.send(admin, index, **values)
                assert answer.status_code in (200, 302), what
                deletes = any(sql.startswith("DELETE") for sql in first)
                assert not deletes or name in DELETES_UNASKED, what
                assert is_audited(first), what
                if answer.streaming:
                    continue
                with writes() as second:
                    again = form.send(admin, index, **values)
                assert second == [], what
                assert (again.content, again.get("Location")) == (
                    answer.content,
                    answer.get("Location"),
                ), what
                acted |= {name} if first else set()
                for question in forms_of(answer):
                    if "confirmed" in question.values:
                        assert first == [], what
                        with writes() as confirmed:
                            assert question.send(admin).status_code == 302, what
                        assert confirmed, what
                        assert is_audited(confirmed), what
                        asked.add(what)

    assert acted >= {"admit", "missed_fall", "teach", "tokens", "add_webhook", "add_gateway"}
    assert acted >= {"rotate_key", "add_station", "invite", "add_contact", "agreement"}
    assert asked >= {("staff", "Remove from ward"), ("staff", "Close account")}
    assert asked >= {("reach", "Remove"), ("tokens", "Revoke"), ("webhooks", "Remove")}


def test_no_form_that_shows_what_is_stored_undoes_a_later_change(admin, forms):
    def now_shown(url, name):
        return [form.values[name] for form in forms_of(admin.get(url)) if name in form.inputs]

    editors = set()
    for page, url, form in forms:
        for name, field in list(form.inputs.items())[:4]:
            if not form.buttons or not (theirs := other_value(field, form.values[name])):
                continue
            with undone():
                saved = form.send(admin, **filled(form) | {name: theirs}, confirmed="")
                if saved.status_code != 302 or now_shown(url, name) != [theirs]:
                    continue
                form.send(admin, **filled(form), confirmed="")
                assert now_shown(url, name) == [theirs], (page, name)
                editors.add(page)

    assert editors >= {"care_plan", "fault", "rename", "retention", "schedule", "edit_gateway"}
    assert editors >= set(SETUP)


def test_every_form_can_say_that_it_is_unsaved_and_keeps_what_was_typed(admin, forms):
    refused = 0
    for page, _, form in forms:
        if not form.inputs or not form.buttons or page.startswith("admin:"):
            continue
        # static/js/forms.js offers this button.
        assert any("primary" in button.get("class", "") for button in form.buttons), page
        texts = [n for n, f in form.inputs.items() if f["type"] in ("text", "textarea", "password")]
        typed = {name: ["Typed"] for name in texts}
        with undone():
            answer = form.send(admin, **dict.fromkeys(form.inputs, "?") | typed)
        if answer.status_code == 200 and "errorlist" in answer.text and page != "change_password":
            refused += 1
            assert "data-unsaved" in answer.text, page
            [again] = [
                each for each in forms_of(answer) if each.inputs.keys() == form.inputs.keys()
            ]
            assert {name: again.values[name] for name in texts} == typed, page

    assert refused > 20


def test_no_stale_tab_and_no_address_of_a_button_gives_a_raw_page(admin, forms):
    admin.cookies["csrftoken"] = "a" * 32

    for page, _, form in forms:
        for index, button in enumerate(form.buttons):
            stale = form.send(admin, index)
            assert (stale.status_code, "was out of date" in stale.text) == (403, True), page
            assert "</main>" in admin.get(button.get("formaction", form.action)).text or (
                page.startswith("admin:")
            ), page
