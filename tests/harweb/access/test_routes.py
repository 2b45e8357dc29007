"""Walk every route as every role, in the viewer's own ward and in another."""

from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import transaction
from django.urls import URLResolver, get_resolver, reverse
from django.utils import timezone

from harweb.accounts.models import Role
from harweb.demo import director
from harweb.records.models import AuditEntry
from harweb.residents import admissions
from tests.harweb.access.furnished import NAME, WARD, furnished
from tests.harweb.access.routes import LETTERS, PUBLIC, ROUTES
from tests.home import Home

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
    monkeypatch.setattr(director, "current", SimpleNamespace(cue=str))
    return furnished()


def address(name, params, ids):
    if "kind" in params:
        return reverse(name, args=["Patient", ids["resident"]][: len(params)])

    def value(param):
        thing = name.removeprefix("api:").split("-")[0] if param == "pk" else param
        return "fall" if param in ("name", "serial") else ids[thing.removesuffix("_id")]

    query = f"?with={ids['version']}" if name == "compare_models" else ""
    return reverse(name, kwargs={param: value(param) for param in params}) + query


def body(answer):
    return "" if answer.streaming else answer.content.decode(errors="replace")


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


# A manager has every right that the other roles have.
@pytest.mark.parametrize(
    "role",
    [
        pytest.param(role, marks=() if role == Role.MANAGER else pytest.mark.long)
        for role in Role
        if role != Role.ADMINISTRATOR
    ],
)
def test_another_wards_staff_see_and_change_nothing(client, ward, role):
    client.force_login(Home("Oak").staff(role))
    before = stored()

    for name, params in OURS:
        if name in ROUTES:
            url = address(name, params, ward.ids)
            for method, answer in answers(client, url):
                assert params in ([], ["kind"]) or answer.status_code in REFUSED, (name, method)
                assert NAME not in body(answer), name
                assert WARD not in body(answer), name
            if name.endswith("-list"):
                filters = {key: ward.ids[key] for key in ("ward", "resident", "room", "sensor")}
                listed = client.get(url, filters).json().get("results", [])
                # A list of wards has no filter, and holds their own.
                assert [row for row in listed if row.get("name") != "Oak"] == [], name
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
                assert NAME not in body(answer), name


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


def test_another_wards_ids_in_a_body_are_refused_as_if_they_did_not_exist(client, ward):
    oak = Home("Oak")
    own = oak.resident("Their Own")
    mine, room, manager = own.pk, own.stay.room, oak.staff("manager")
    version, ids = room.deployments.get().model_id, ward.ids
    spare = ward.sensor().pk
    in_ward, person = {"ward": ids["ward"], "name": "X"}, {"username": "x", "role": "manager"}
    attempts = [
        ("admit", oak.ward.pk, {"name": "X", "room": ids["room"]}),
        ("move", mine, {"room": ids["room"]}),
        ("stay", mine, {"sensor": spare}),
        ("model", version, {"rooms": [ids["room"]]}),
        ("train_method", oak.ward.pk, {"room": ids["room"], "signal": "rfid", "method": "rfid"}),
        (
            "tokens",
            None,
            {
                "name": "X",
                "user": ward.staff("integration").pk,
                "scopes": ["view_board"],
                "days": 1,
            },
        ),
        ("api:resident-list", None, {"name": "X", "room": ids["room"]}),
        ("api:resident-move", mine, {"room": ids["room"]}),
        ("api:resident-assign", mine, {"sensor": spare}),
        ("api:room-list", None, in_ward),
        ("api:room-teach", room.pk, {"sensor": spare, "activity": "lying"}),
        ("api:modelversion-promote", version, {"rooms": [ids["room"]]}),
        ("api:modelversion-shadow", version, {"rooms": [ids["room"]]}),
        (
            "api:trainingrun-list",
            None,
            {"ward": oak.ward.pk, "room": ids["room"], "signal": "rfid", "method": "rfid"},
        ),
        ("api:modelversion-compare", version, {"rival": ids["version"]}),
        ("api:contact-list", None, in_ward | {"address": "x@example.org", "after_s": 1}),
        ("api:station-list", None, in_ward),
        ("api:webhook-list", None, in_ward | {"url": "https://example.org/"}),
        ("api:membership-list", None, in_ward | {"username": oak.nurse.username}),
        ("api:membership-invite", None, in_ward | person),
        ("api:gateway-list", None, in_ward),
        ("api:sensor-list", None, {"gateway": ids["gateway"], "serial": "x", "signal": "imu"}),
    ]
    client.force_login(manager)
    before = stored()

    for name, pk, sent in attempts:
        how = {"content_type": "application/json"} if name.startswith("api:") else {}
        answer = client.post(reverse(name, args=[pk] if pk else []), sent, **how)
        assert ("does not exist" if how else "Select a valid choice") in answer.text, name

    assert stored() == before


def test_a_resident_who_has_moved_is_the_new_wards_alone(client, ward):
    oak, resident = Home("Oak"), ward.things["resident"]
    admissions.move(resident, oak.room(), now=timezone.now())
    theirs = (
        "resident",
        "stay",
        "assignment",
        "episode",
        "day",
        "pause",
        "correction",
        "agreement",
    )
    routes = [
        address(name, params, ward.ids)
        for name, params in OURS
        if name == "api:fhir_read"
        or {f"{thing}_id" for thing in theirs} & set(params)
        or (params and name.startswith(tuple(f"api:{thing}-" for thing in theirs)))
    ]

    assert len(routes) > 35
    for home, may in ((oak, True), (ward, False)):
        client.force_login(home.staff("manager"))
        for url in routes:
            for method, answer in answers(client, url):
                assert (answer.status_code not in REFUSED) == may, (url, method)
        for path in ("episodes/?resident=", "labels/?resident=", "fhir/Observation?patient="):
            found = client.get(f"/api/v1/{path}{resident.pk}").json()
            assert bool(found.get("results") or found.get("entry")) == may, path
