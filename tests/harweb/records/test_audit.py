from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.db import IntegrityError, OperationalError, transaction
from django.test import Client
from django.urls import reverse

from harweb.alerts import actions
from harweb.alerts.rules.base import Reason
from harweb.alerts.states import Outcome
from harweb.records import audit
from harweb.records.models import AuditEntry
from harweb.residents import admissions
from tests.home import GETS_UP, NIGHT, Home


def test_an_entry_can_be_neither_changed_nor_removed(home):
    home.resident(signal=None)

    for attempt in (lambda rows: rows.update(text="Nothing"), lambda rows: rows.delete()):
        with pytest.raises(IntegrityError, match="only ever added"), transaction.atomic():
            attempt(AuditEntry.objects.all())


def test_sign_ins_views_changes_pauses_exports_and_promotions_are_logged(home, client):
    resident, manager = home.resident("Zoë Quist"), home.staff("manager")
    room = resident.stay.room
    version = room.deployments.get().model
    client.force_login(manager)

    client.get(reverse("resident", args=[resident.pk]))
    client.get(reverse("days", args=[resident.pk]))
    client.post(reverse("with_them", args=[resident.pk]))
    client.post(reverse("roll_back", args=[room.deployments.get().pk]), {"confirmed": ""})
    client.post(reverse("model", args=[version.pk]), {"rooms": [room.pk]})
    client.get(reverse("download_model", args=[version.pk]))
    client.post(reverse("discharge", args=[resident.pk]))

    entries = AuditEntry.objects.filter(by=manager).order_by("pk")
    assert [(entry.kind, entry.resident_id) for entry in entries] == [
        ("sign_in", None),
        ("view", resident.pk),
        ("pause", resident.pk),
        ("promotion", None),
        ("promotion", None),
        ("export", None),
        ("change", resident.pk),
    ]
    assert "Quist" not in str(list(AuditEntry.objects.values_list()))


def test_a_refused_change_is_not_logged_as_made(home, client):
    resident = home.resident(signal=None)
    client.force_login(home.staff("manager"))

    client.post(reverse("move", args=[resident.pk]), {"room": resident.stay.room_id})
    client.post(reverse("resume", args=[resident.pk]))

    assert not AuditEntry.objects.filter(kind__in=["change", "pause"], by__isnull=False).exists()


def test_reading_a_resident_through_the_api_is_a_view(home, client):
    resident = home.resident(signal=None)

    client.get("/api/v1/episodes/", {"resident": resident.pk}, headers=home.bearer(home.nurse))

    entry = AuditEntry.objects.get(kind="view")
    assert (entry.by, entry.resident) == (home.nurse, resident)


def test_a_manager_searches_their_own_wards_only(home, client):
    oak = Home("Oak")
    home.resident("Émile Here", signal=None)
    home.resident("Someone Else", signal=None)
    moving = oak.resident("Émile There", signal=None)
    client.force_login(home.staff("manager"))

    page = client.get(reverse("audit"), {"q": "émile agreed", "kind": "agreement"}).text
    assert "Émile Here" in page
    assert "Someone Else" not in page
    assert "Émile There" not in page

    admissions.move(moving, home.room(), now=NIGHT)
    assert "Émile There" in client.get(reverse("audit"), {"csv": 1}).text


@pytest.mark.parametrize("route", ["discharge", "api:resident-discharge"])
def test_a_change_whose_entry_cannot_be_stored_is_not_made(home, monkeypatch, route):
    resident, client = home.resident(signal=None), Client(raise_request_exception=False)
    client.force_login(home.staff("manager"))
    monkeypatch.setattr(audit, "record", Mock(side_effect=OperationalError))

    answer = client.post(reverse(route, args=[resident.pk]))

    assert (answer.status_code, answer["Retry-After"]) == (503, "2")
    assert resident.stay


def test_what_staff_do_about_alerts_is_logged_by_the_verb_and_needs_no_request(home):
    resident, by = home.resident(), home.staff("caregiver")
    now, alert = home.act(resident, GETS_UP), resident.alerts.get()

    for _ in range(2):
        actions.claim_alert(alert.pk, by=by, now=now)
    actions.resolve_alert(alert.pk, Outcome.FALSE, "She was in bed", by=by, now=now)
    fall = actions.record_missed_fall(resident, NIGHT, "By the door", by=by, now=now)
    actions.pause_alerts(resident, Reason.AWAY, timedelta(hours=1), by=by, now=now)
    for _ in range(2):
        actions.resume_alerts(resident, by=by, now=now)

    entries = AuditEntry.objects.filter(by=by, resident=resident).order_by("pk")
    assert list(entries.values_list("text", "subject")) == [
        ("Claimed an alert: Bed exit", f"alert {alert.pk}"),
        ("Resolved an alert: Bed exit, false alarm", f"alert {alert.pk}"),
        ("Recorded a fall at 2026-01-14 02:00", f"alert {fall.pk}"),
        ("Paused alerts until 2026-01-14 03:00: Away", f"resident {resident.pk}"),
        ("Ended a pause", f"resident {resident.pk}"),
    ]
