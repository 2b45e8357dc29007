from datetime import timedelta
from threading import Event, Thread

import pytest
from django.db import connection, transaction

from harweb.care import checks, notes
from harweb.integrations import feed
from harweb.privacy import retention
from harweb.records.models import Retention
from tests import needs
from tests.home import GETS_UP, NIGHT, Home


def reader(home, client):
    headers = home.bearer(home.staff("integration"))
    return lambda **query: client.get("/api/v1/events/", query, headers=headers)


def test_the_feed_tells_a_ward_its_own_story_in_pages_and_names_nobody(home, client):
    Home("Oak").resident(signal=None)
    home.sweep(home.act(home.resident("Zdenka"), GETS_UP))
    read = reader(home, client)

    first = read(limit=2).json()
    rest = read(after=first["cursor"]).json()

    types = [event["type"] for event in first["results"] + rest["results"]]
    assert types == ["resident.admitted", "resident.agreement", "alert.raised"]
    assert (first["more"], rest["more"]) == (True, False)
    assert read(after=rest["cursor"]).json()["results"] == []
    assert "Zdenka" not in read().text


def test_the_feed_tells_of_checks_and_notes_once_each_but_never_what_a_note_says(home, client):
    resident, staff = home.resident(signal=None), {"by": home.nurse, "now": NIGHT}
    check, _ = (checks.record_check(resident, note="Asked for Zdenka", **staff) for _ in range(2))
    correction = notes.correct_note(check.note, "Asked for Zdenka twice", **staff)
    checks.void_check(check, "Wrong person", **staff)
    feed.publish(now=NIGHT)

    answer = reader(home, client)()

    whose = {"ward": home.ward.pk, "resident": resident.pk, "external_id": resident.external_id}
    assert [(event["type"], event["data"]) for event in answer.json()["results"][2:]] == [
        ("resident.checked", whose | {"check": check.pk, "task": "check"}),
        ("resident.noted", whose | {"note": check.note.pk, "corrects": None}),
        ("resident.noted", whose | {"note": correction.pk, "corrects": check.note.pk}),
        ("resident.check_voided", whose | {"check": check.pk}),
    ]


@pytest.mark.django_db(transaction=True)
def test_an_event_that_commits_late_is_not_skipped(client, postgres):
    if not postgres:
        needs.missing("only PostgreSQL commits out of order")
    home = Home()
    resident, read = home.resident(signal=None), reader(home, client)
    written, may_commit = Event(), Event()

    def slow():
        with transaction.atomic():
            feed.announce("discharged", resident, home.ward.pk, now=NIGHT)
            written.set()
            may_commit.wait(60)
        connection.close()

    (thread := Thread(target=slow)).start()
    written.wait(60)
    feed.announce("moved", resident, home.ward.pk, now=NIGHT)
    feed.publish(now=NIGHT)
    before = read().json()
    may_commit.set()
    thread.join()
    feed.publish(now=NIGHT)

    assert before["results"][-1]["type"] == "resident.moved"
    assert [e["type"] for e in read(after=before["cursor"]).json()["results"]] == [
        "resident.discharged"
    ]


def test_a_cursor_that_cannot_be_resumed_is_refused(home, client):
    home.resident(signal=None)
    feed.publish(now=NIGHT)
    read = reader(home, client)
    head = read().json()["head"]
    Retention.objects.create(kind="events", days=1)

    retention.expire(now=NIGHT + timedelta(2))

    assert [read(after=n).status_code for n in (head - 1, head, head + 1)] == [410, 200, 410]
