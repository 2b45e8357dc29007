from datetime import timedelta
from urllib.parse import urlencode

import time_machine
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from harweb.access import stations
from harweb.asgi import application
from harweb.forms import once
from harweb.forms.models import Submission
from recognition.models import Resident
from tests.harweb.forms.browsing import browser, form_at
from tests.home import Home


def test_a_key_is_shown_again_only_for_a_while_and_is_never_stored_readably(home):
    manager = browser(home.staff("manager"))
    form = form_at(manager, reverse("rotate_key", args=[home.gateway.pk]))
    key = form.send(manager).context["secret"]
    digests = list(home.ward.gateways.values_list("key_digest"))

    assert key in form.send(manager).text
    assert key.encode() not in bytes(Submission.objects.get().answer)
    for later in (timedelta(minutes=11), timedelta(days=13)):
        with time_machine.travel(timezone.now() + later):
            pages = [form.send(manager)]
            once.expire(now=timezone.now())
            pages.append(form.send(manager))
        assert all("sent already" in page.text and key not in page.text for page in pages)
    assert list(home.ward.gateways.values_list("key_digest")) == digests
    once.expire(now=timezone.now() + timedelta(days=15))
    assert not Submission.objects.exists()


def test_the_same_values_from_a_new_page_are_a_new_request(home):
    manager, values = browser(home.staff("manager")), {"name": "Ann Lee", "room": home.room().pk}

    for _ in range(2):
        form = form_at(manager, reverse("admit", args=[home.ward.pk]))
        form.send(manager, **values)
        # The second tap's answer is the one that the browser shows.
        del manager.cookies["messages"]
        assert "Ann Lee is admitted" in manager.get(form.send(manager, **values)["Location"]).text

    assert Resident.objects.count() == 2


def test_a_double_tap_still_pairs_a_display_and_still_signs_in(home):
    home.nurse.set_password("a long one")
    home.nurse.save()
    code = stations.add_station(home.ward, "Hall", now=timezone.now())
    credentials = {"username": home.nurse.username, "password": "a long one"}

    for url, values in [("/pair/", {"code": code}), ("/login/", credentials)]:
        first, second = Client(enforce_csrf_checks=True), Client(enforce_csrf_checks=True)
        form = form_at(first, url)
        second.cookies["csrftoken"] = first.cookies["csrftoken"].value
        form.send(first, **values)
        form.send(second, **values)
        assert second.get(reverse("board", args=[home.ward.pk])).status_code == 200, url


def test_a_form_whose_first_sending_has_not_finished_is_not_done_again(home, monkeypatch):
    monkeypatch.setattr(once, "WAIT_S", 0.3)
    manager, values = browser(home.staff("manager")), {"name": "Ann Lee", "room": home.room().pk}
    form = form_at(manager, reverse("admit", args=[home.ward.pk]))
    form.send(manager, **values)
    Submission.objects.update(answer=None)

    assert "still being worked on" in form.send(manager, **values).text
    assert Resident.objects.count() == 1


def test_a_change_is_finished_and_remembered_though_its_sender_hangs_up(transactional_db):
    home = Home()
    manager, url = browser(home.staff("manager")), reverse("admit", args=[home.ward.pk])
    form, values = form_at(manager, url), {"name": ["Ann Lee"], "room": [home.room().pk]}
    cookies = "; ".join(f"{name}={cookie.value}" for name, cookie in manager.cookies.items())
    headers = {"content-type": "application/x-www-form-urlencoded", "cookie": cookies}
    scope = {"type": "http", "method": "POST", "path": url, "server": ("localhost", 80)}
    scope["headers"] = [(name.encode(), text.encode()) for name, text in headers.items()]
    body = urlencode(form.values | values, doseq=True).encode()

    async def tap_and_hang_up():
        request = ApplicationCommunicator(application, scope)
        await request.send_input({"type": "http.request", "body": body})
        await request.send_input({"type": "http.disconnect"})
        await request.wait(30)

    async_to_sync(tap_and_hang_up)()

    assert Resident.objects.count() == 1
    assert Submission.objects.get().answer
