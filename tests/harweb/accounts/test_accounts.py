import re
from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from harweb.access import staff, stations
from harweb.accounts import throttling
from harweb.accounts.models import Attempt, User
from harweb.records.models import AuditEntry
from pipeline.errors import InputError
from tests.home import Home

PASSWORD = "correct horse battery"


def with_password(user, email=""):
    user.set_password(PASSWORD)
    user.email = email
    user.save()
    return user


def signs_in(user, password=PASSWORD, door="/login/", address="127.0.0.1"):
    client = Client(REMOTE_ADDR=address)
    client.post(door, {"username": user.username, "password": password})
    return get_user(client).is_authenticated


def choose_password(link, password):
    client = Client()
    form = client.get(link, follow=True).request["PATH_INFO"]
    client.post(form, {"new_password1": password, "new_password2": password})
    return get_user(client)


@pytest.fixture
def manager(home, client):
    client.force_login(manager := home.staff("manager"))
    return manager


@pytest.mark.parametrize("door", ["/login/", "/admin/login/"])
def test_guessing_stops_for_one_account_and_the_station_stays_usable(home, client, door):
    target, colleague = with_password(home.staff("administrator")), with_password(home.nurse)
    code = stations.add_station(home.ward, "Desk", now=timezone.now())
    client.post(reverse("pair"), {"code": code})

    for _ in range(throttling.FROM_EVERYWHERE + 1):
        signs_in(target, "guess", door)

    assert not signs_in(target, door=door)
    assert signs_in(colleague)
    assert client.get(reverse("board", args=[home.ward.pk])).status_code == 200
    refusal = client.post("/login/", {"username": target.username, "password": PASSWORD})
    assert "Too many wrong passwords" in refusal.text
    with time_machine.travel(timezone.now() + throttling.WINDOW):
        assert signs_in(target, door=door)


def test_guessing_from_one_machine_does_not_lock_the_account_on_another(home):
    nurse = with_password(home.nurse)
    for _ in range(throttling.FROM_EVERYWHERE + 1):
        signs_in(nurse, "guess", address="127.0.0.2")

    assert signs_in(nurse)


def test_guessing_from_many_machines_stops_too(home):
    nurse = with_password(home.nurse)
    for number in range(throttling.FROM_EVERYWHERE):
        signs_in(nurse, "guess", address=f"127.0.1.{number}")

    assert not signs_in(nurse)


def test_a_password_typed_as_the_username_is_not_stored(home, client):
    client.post("/login/", {"username": PASSWORD, "password": "x"})

    assert AuditEntry.objects.get().text == "Sign-in failed"
    assert PASSWORD not in str([*Attempt.objects.values_list(), *AuditEntry.objects.values_list()])


def test_someone_invited_sets_a_password_once_and_their_access_expires(
    home, client, manager, mailoutbox
):
    ends = timezone.localtime() + timedelta(days=2)
    person = {"name": "Agency", "username": "agency", "email": "a@example.org", "role": "caregiver"}
    client.post(reverse("invite", args=[home.ward.pk]), person | {"expires_at": f"{ends:%F %R}"})
    [link] = re.findall(r"http\S+", mailoutbox[0].body)

    user = choose_password(link, PASSWORD)
    assert user.username == "agency"
    assert not choose_password(link, "another long password").is_authenticated

    client.force_login(user)
    board = reverse("board", args=[home.ward.pk])
    assert client.get(board).status_code == 200
    with time_machine.travel(ends):
        assert client.get(board).status_code == 404


def test_a_reset_link_comes_by_email_and_tells_a_stranger_nothing(home, client, mailoutbox):
    nurse = with_password(home.nurse, "nurse@example.org")

    known = client.post(reverse("reset_password"), {"email": "nurse@example.org"})
    unknown = client.post(reverse("reset_password"), {"email": "nobody@example.org"})
    [mail] = mailoutbox
    choose_password(re.findall(r"http\S+", mail.body)[0], "a new long password")

    assert known.text == unknown.text
    assert signs_in(nurse, "a new long password")
    assert not signs_in(nurse)


def test_someone_whose_invitation_ran_out_can_ask_for_a_link(home, client, manager, mailoutbox):
    for role in ("caregiver", "integration"):
        staff.invite(home.ward, role, "New", role, "a@example.org", by=manager, now=timezone.now())

    Client().post(reverse("reset_password"), {"email": "A@example.org"})

    [mail] = mailoutbox
    assert choose_password(re.findall(r"http\S+", mail.body)[0], PASSWORD).username == "caregiver"


def test_a_manager_cannot_take_over_an_account_that_has_another_ward(home, client, manager):
    outsider, now = Home("Oak").nurse, timezone.now()
    member = staff.grant(home.ward, outsider.username, by=manager, now=now)
    change = reverse("change_member", args=[member.pk])

    assert "/password/set/" not in client.post(change, {"do": "link"}, follow=True).text
    client.post(change, {"do": "close", "confirmed": ""})
    client.post(change, {"do": "revoke", "confirmed": ""})

    assert User.objects.get(pk=outsider.pk).is_active
    assert [m.ward.name for m in outsider.memberships.all()] == ["Oak"]


def test_nobody_gives_more_than_they_have(home, client, manager):
    now = timezone.now()
    manager.memberships.update(expires_at=now + timedelta(1))
    boss = {"name": "Boss", "username": "boss", "role": "administrator"}

    client.post(reverse("invite", args=[home.ward.pk]), boss)
    assert not User.objects.filter(username="boss").exists()
    with pytest.raises(InputError, match="No other member"):
        staff.grant(home.ward, manager.username, by=manager, now=now)
    with pytest.raises(InputError, match="cannot outlast yours"):
        staff.invite(home.ward, "friend", "Friend", "manager", by=manager, now=now)


def test_a_token_does_only_what_its_scopes_say_until_it_expires(home, client, manager):
    wanted = {"name": "Records", "user": manager.pk, "scopes": ["view_residents"], "days": 1}
    [key] = re.findall(r"hwt_[\w-]+", client.post(reverse("tokens"), wanted).text)
    program = Client(headers={"Authorization": f"Bearer {key}"})

    assert program.get("/api/v1/residents/").status_code == 200
    assert program.get("/api/v1/models/").status_code == 403
    assert program.post("/api/v1/alerts/1/claim/").status_code == 403
    with time_machine.travel(timezone.now() + timedelta(1)):
        assert program.get("/api/v1/residents/").status_code == 401


def test_a_token_that_only_reads_changes_nothing(home, manager):
    scopes = ["view_residents", "answer_alerts"]
    _, key = staff.issue_token(manager, "Wall", scopes, 1, True, by=manager, now=timezone.now())
    program = Client(headers={"Authorization": f"Bearer {key}"})

    assert program.get("/api/v1/alerts/").status_code == 200
    assert program.post("/api/v1/alerts/1/claim/").json()["detail"] == "This token can only read."
