import pytest
from django.urls import reverse

from harweb.alerts import actions
from harweb.alerts.models import Alert
from harweb.alerts.states import Outcome
from tests.home import NIGHT, Home, later
from tests.live.acting import raise_alert


@pytest.fixture
def alerts(client, home):
    """A: room 1, just after midnight. B: room 2, resolved. C: room 12. And one of another ward."""
    first, second = (home.resident(name, signal=None) for name in ("Özlem Müller", "Jo O'Neil"))
    for _ in range(9):
        home.room()
    found = {
        "A": raise_alert(first, "fall", "high"),
        "B": raise_alert(second),
        "C": raise_alert(home.resident("Karl Strauß", signal=None)),
    }
    raise_alert(Home("Oak").resident("Özlem Müller", signal=None), "fall", "high")
    actions.resolve_alert(found["B"].pk, Outcome.FALSE, "100% the cat", by=home.nurse, now=NIGHT)
    Alert.objects.filter(pk=found["A"].pk).update(occurred_at=later(minutes=-119))
    client.force_login(home.nurse)
    return {alert.pk: letter for letter, alert in found.items()}


def listed(client, home, alerts, **query):
    page = client.get(reverse("alerts", args=[home.ward.pk]), query)
    return "".join(sorted(alerts[alert.pk] for alert in page.context["page"]))


def test_the_page_and_the_api_find_words_as_people_type_them(client, home, alerts):
    expected = {
        **dict.fromkeys(["özlem", "MULLER", " müller,  Ozlem ", "1", "Room 1", "fall"], "A"),
        **dict.fromkeys(["oneil", "O'Neil", "cat", "%", "exit jo"], "B"),
        **dict.fromkeys(["strauss", "12", "room12"], "C"),
        "": "ABC",
        "bed exit": "BC",
        "fall karl": "",
        "_": "",
    }
    for text, letters in expected.items():
        results = client.get("/api/v1/alerts/", {"search": text}).json()["results"]
        assert "".join(sorted(alerts[alert["id"]] for alert in results)) == letters, text
        assert listed(client, home, alerts, q=text) == letters, text


def test_filters_narrow_each_other_and_days_are_the_homes(client, home, alerts):
    for query, letters in [
        ({"kind": "bed_exit", "result": "unresolved"}, "C"),
        ({"priority": "high"}, "A"),
        ({"result": "false"}, "B"),
        ({"first": "2026-01-14", "last": "2026-01-14"}, "A"),
        ({"last": "2026-01-13"}, ""),
    ]:
        assert listed(client, home, alerts, **query) == letters, query


def test_a_wrong_filter_says_why_and_lists_nothing(client, home, alerts):
    for query in [
        {"first": "2026-02-01", "last": "2026-01-01"},
        {"first": "0001-01-01"},
        {"kind": "nonsense"},
        {"q": "a" * 101},
        {"q": "a\0"},
    ]:
        page = client.get(reverse("alerts", args=[home.ward.pk]), query)
        assert ("errorlist" in page.text, list(page.context["page"])) == (True, []), query
