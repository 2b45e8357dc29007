"""Questions before a loss, and plain words after a failure."""

import asyncio
import socket

import pytest
from django.urls import reverse

from devices.models import Listener
from harweb.accounts.models import User
from harweb.listeners.base import Runner
from harweb.records.models import Retention
from recognition.models import Resident
from tests.harweb.forms.browsing import browser, form_at, forms_of


@pytest.mark.parametrize("change", [{"role": "manager"}, {"is_active": []}])
def test_only_the_last_administrator_is_asked_before_stepping_down(home, change):
    admins = [home.staff("administrator") for _ in range(2)]
    left = User.objects.filter(role="administrator", is_active=True)

    for admin in admins:
        client = browser(admin)
        form = form_at(client, reverse("admin:accounts_user_change", args=[admin.pk]))
        page = form.send(client, **change)
        assert list(left.all()) == admins[1:]

    assert "You are the only one" in page.text
    forms_of(page)[-1].send(client)
    assert not left.exists()


def test_keeping_data_for_less_time_asks_first_and_for_more_does_not(home):
    admin = browser(home.staff("administrator"))
    form_at(admin, "/retention/").send(admin, samples=300)

    question = form_at(admin, "/retention/").send(admin, samples=3)

    assert "older than 3 days" in question.text
    assert Retention.objects.get().days == 300
    forms_of(question)[-1].send(admin)
    assert Retention.objects.get().days == 3


@pytest.mark.parametrize("origin", ["http://testserver", "http://testserver.example.org", "null"])
def test_a_stale_tab_can_send_what_was_typed_again_and_another_site_cannot(home, origin):
    manager = browser(home.staff("manager"))
    form = form_at(manager, reverse("admit", args=[home.ward.pk]))
    manager.cookies["csrftoken"], manager.defaults["HTTP_ORIGIN"] = "a" * 32, origin

    page = form.send(manager, name="Ann Lee", room=home.room().pk)

    assert (page.status_code, Resident.objects.count()) == (403, 0)
    for offered in forms_of(page):
        offered.send(manager)
    assert Resident.objects.exists() == (origin == "http://testserver")


def test_an_address_that_harweb_is_not_set_up_for_gets_plain_words(client):
    page = client.get("/", headers={"host": "elsewhere.example.org"})

    assert (page.status_code, "check HARWEB_URL" in page.text) == (400, True)


@pytest.mark.parametrize(
    ("typed", "who"),
    [("JÜRGEN", "Jürgen"), ("jürgen", "Jürgen"), ("ann", "ann"), ("Ann", "Ann"), ("ANN", None)],
)
def test_signing_in_ignores_letter_case_unless_two_accounts_differ_by_it(db, client, typed, who):
    for name in ("Jürgen", "ann", "Ann"):
        User.objects.create_user(name, password="a long one")

    client.post("/login/", {"username": typed, "password": "a long one"})

    signed_in = User.objects.exclude(last_login=None)
    assert signed_in.values_list("username", flat=True).first() == who


def test_a_listener_that_cannot_connect_says_so_in_words():
    class Knocking(Runner):
        async def listen(self):
            await asyncio.open_connection("127.0.0.1", closed.getsockname()[1])

    async def first_error():
        running = asyncio.create_task((runner := Knocking(Listener(), asyncio.Event())).run())
        while runner.error == "Connecting":
            await asyncio.sleep(0.01)
        running.cancel()
        return runner.error

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert asyncio.run(first_error()) == "It refused the connection."
