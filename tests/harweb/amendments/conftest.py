from datetime import datetime

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from tests.harweb.forms.browsing import browser, form_at
from tests.home import later

API = {
    "amend_alert": "api:alert-amend",
    "void_fall": "api:alert-void",
    "amend_stay": "api:stay-amend",
    "void_admission": "api:stay-void",
}


@pytest.fixture
def now():
    with time_machine.travel(moment := later(hours=50), tick=False):
        yield moment


@pytest.fixture(params=["page", "api"])
def ask(request, home, client, now):
    """Return a function that asks for an amendment, and gives the refusal if there is one."""
    manager = home.staff("manager", "Mia")

    def by_page(route, row, **sent):
        typed = {
            name: f"{timezone.localtime(value):%Y-%m-%dT%H:%M}"
            for name, value in sent.items()
            if isinstance(value, datetime)
        }
        own = browser(manager)
        answer = form_at(own, reverse(route, args=[row.pk])).send(own, **sent | typed)
        return "" if answer.status_code == 302 else answer.context["form"].errors.as_text()

    def by_api(route, row, **sent):
        url = reverse(API[route], args=[row.pk])
        answer = client.post(url, sent, "application/json", headers=home.bearer(manager))
        return answer.json().get("detail", "") if answer.status_code != 200 else ""

    asking = by_page if request.param == "page" else by_api
    asking.manager = manager
    return asking
