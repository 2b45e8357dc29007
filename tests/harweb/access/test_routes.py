"""Walk every route as every role, in the viewer's own ward and in another."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import transaction
from django.urls import URLResolver, get_resolver, reverse
from django.utils import timezone

from harweb.access import stations
from harweb.accounts.models import Role
from harweb.demo import director
from harweb.records.models import AuditEntry
from pipeline.simulation.actors import record
from recognition.models import ImportedRecording
from tests.harweb.access.routes import LETTERS, PUBLIC, ROUTES
from tests.harweb.faults.wiring import one_of_each_device
from tests.home import GETS_UP, Home

NAME, WARD = "Zdenka Secret", "Hiddenward"
REFUSED = (401, 403, 404)


def every_route(patterns=None, prefix=""):
    """Yield each route's name and its parameters."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            inner = f"{prefix}{entry.namespace}:" if entry.namespace else prefix
            yield from every_route(entry.url_patterns, inner)
        else:
            yield f"{prefix}{entry.name}", list(entry.pattern.regex.groupindex)


OURS = [(name, params) for name, params in every_route() if not name.startswith("admin:")]


@pytest.fixture
def ward(db, monkeypatch):
    """A ward with one of everything, each under the name that routes use for it."""
    now = timezone.now()
    home = Home(WARD, since=now - timedelta(days=1))
    resident = home.resident(NAME)
    home.act(resident, GETS_UP, now - timedelta(minutes=1))
    stations.add_station(home.ward, "Corridor", now=now)
    room = resident.stay.room
    recording = ImportedRecording.of(
        record("rfid", GETS_UP), ward=home.ward, room=room, imported_at=now
    )
    recording.save()
    deployment = room.deployments.get()
    monkeypatch.setattr(director, "current", SimpleNamespace(cue=str))
    things = {
        "ward": home.ward,
        "membership": home.nurse.memberships.get(),
        "token": home.nurse.tokens.create(name=WARD, key_digest="0"),
        "room": room,
        "sensor": resident.sensor,
        "resident": resident,
        "assignment": resident.assignments.get(),
        "episode": resident.episodes.first(),
        "alert": resident.alerts.get(),
        "contact": home.ward.contacts.create(name="On call", address="a@example.org", after_s=60),
        "station": home.ward.stations.get(),
        "deployment": deployment,
        "version": deployment.model,
        "modelversion": deployment.model,
        "recording": recording,
    } | one_of_each_device(home, resident, now)
    home.ids = {name: thing.pk for name, thing in things.items()}
    return home


def address(name, params, ids):
    def value(param):
        thing = name.removeprefix("api:").split("-")[0] if param == "pk" else param
        return "fall" if param in ("name", "serial") else ids[thing.removesuffix("_id")]

    query = f"?with={ids['version']}" if name == "compare_models" else ""
    return reverse(name, kwargs={param: value(param) for param in params}) + query


def stored():
    ours = [
        m
        for m in apps.get_models()
        if m._meta.app_label not in ("sessions", "auth", "contenttypes") and m is not AuditEntry
    ]
    return {m: list(m.objects.order_by("pk").values_list()) for m in ours}


def answers(client, url):
    """Yield the answer to each method that the route takes, and undo what it did."""
    for method in ("get", "post", "patch", "delete"):
        with transaction.atomic():
            answer = getattr(client, method)(url)
            transaction.set_rollback(True)
        allowed = answer.headers.get("Allow")
        if answer.status_code != 405 and (not allowed or method.upper() in allowed):
            yield method, answer


def test_every_route_is_known():
    assert sorted(name for name, _ in OURS) == sorted([*ROUTES, *PUBLIC])


def test_nothing_is_shown_to_someone_who_is_not_signed_in(client, ward):
    for name, params in OURS:
        for method, answer in (
            answers(client, address(name, params, ward.ids)) if name in ROUTES else ()
        ):
            to_login = answer.status_code == 302 and answer.url.startswith("/login/")
            assert to_login or answer.status_code in (401, 403), (name, method)


@pytest.mark.parametrize("role", [role for role in Role if role != Role.ADMINISTRATOR])
def test_another_wards_staff_see_and_change_nothing(client, ward, role):
    client.force_login(Home("Oak").staff(role))
    before = stored()

    for name, params in OURS:
        if name in ROUTES:
            url = address(name, params, ward.ids)
            for method, answer in answers(client, url):
                assert not params or answer.status_code in REFUSED, (name, method)
                assert NAME not in answer.text, name
                assert WARD not in answer.text, name
            if name.endswith("-list"):
                filters = {key: ward.ids[key] for key in ("ward", "resident", "room", "sensor")}
                assert client.get(url, filters).json().get("results", []) == [], name
            client.post(url)

    assert stored() == before


@pytest.mark.parametrize(("letter", "role"), LETTERS.items())
def test_each_role_may_do_what_the_table_says_and_no_more(client, ward, letter, role):
    client.force_login(ward.staff(role))

    for name, params in OURS:
        for method, answer in (
            answers(client, address(name, params, ward.ids)) if name in ROUTES else ()
        ):
            may = letter in ROUTES[name] or (method == "get" and letter.lower() in ROUTES[name])
            assert (answer.status_code not in REFUSED) == may, (name, method, answer.status_code)
            if role == Role.TECHNICIAN:
                assert NAME not in answer.text, name


@pytest.mark.parametrize("role", [role for role in Role if role != Role.ADMINISTRATOR])
def test_only_an_administrator_gets_into_setup(client, ward, role):
    client.force_login(ward.staff(role))
    pages = [
        name
        for name, params in every_route()
        if name.endswith(("_changelist", "_add")) and not params
    ]

    assert pages
    for name in pages:
        assert client.get(reverse(name)).status_code == 302


def test_access_that_has_expired_is_gone(client, ward):
    client.force_login(ward.nurse)
    ward.nurse.memberships.update(expires_at=timezone.now())

    assert client.get(reverse("board", args=[ward.ward.pk])).status_code == 404
