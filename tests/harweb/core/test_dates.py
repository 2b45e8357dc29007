"""A slip in the year is refused, wherever a date can be given."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from tests.harweb.access.furnished import furnished
from tests.harweb.access.test_routes import stored

SLIPS = ["0001-01-01", "0026-01-14", "1926-01-14", "9999-12-31"]
REFUSAL = "Check the year"


@pytest.fixture
def ward(db, client):
    home = furnished()
    client.force_login(home.staff("administrator"))
    return home


def test_pages_refuse_an_absurd_year(client, ward):
    resident, own = ward.ids["resident"], ward.ids["ward"]
    room, spare, nurse = ward.ids["room"], ward.sensor().pk, ward.nurse
    before = stored()
    for day in SLIPS:
        at = f"{day}T00:10"
        setup = {"memberships-TOTAL_FORMS": 1, "memberships-INITIAL_FORMS": 0}
        setup |= {"memberships-0-expires_at_0": day, "memberships-0-expires_at_1": "00:10"}
        for page, pk, sent in [
            ("admit", own, {"name": "New", "room": room, "at": at}),
            ("stay", resident, {"sensor": spare, "at": at}),
            ("missed_fall", resident, {"at": at}),
            ("resident", resident, {"start": at, "end": f"{day}T00:20", "activity": "lying"}),
            ("amend_stay", ward.ids["stay"], {"started_at": at}),
            ("away", resident, {"until": at}),
            ("agreement", resident, {"review_on": day}),
            ("grant", own, {"username": nurse.username, "expires_at": at}),
            ("admin:accounts_user_change", nurse.pk, setup),
        ]:
            assert REFUSAL in client.post(reverse(page, args=[pk]), sent).text, (page, day)
        for url in (reverse("reports", args=[own]), reverse("audit")):
            assert REFUSAL in client.get(url, {"first": day, "last": day}).text, (url, day)
        listed = SimpleUploadedFile("l.csv", f"ID,Name,Room,Admitted\n1,New,9,{day}".encode())
        assert REFUSAL in client.post(reverse("import_list", args=[own]), {"file": listed}).text

    assert stored() == before


def test_the_api_refuses_an_absurd_year(client, ward):
    one, own = f"residents/{ward.ids['resident']}", ward.ids["ward"]
    for day in SLIPS:
        at = f"{day}T00:10:00Z"
        for path, field, value in [
            ("residents/", "at", at),
            (f"{one}/assign/", "at", at),
            (f"{one}/missed-fall/", "at", at),
            (f"{one}/correct/", "start", at),
            (f"{one}/agreement/", "review_on", day),
            (f"stays/{ward.ids['stay']}/amend/", "ended_at", at),
            (f"alerts/{ward.ids['alert']}/amend/", "at", at),
            ("staff/", "expires_at", at),
        ]:
            answer = client.post(f"/api/v1/{path}", {field: value}, "application/json")
            assert f"{field}: {REFUSAL}" in answer.json()["detail"], (path, day)
        for path, field, value in [
            ("alerts/", "since", at),
            ("episodes/", "until", at),
            ("days/", "first", day),
            (f"{one}/timeline/", "day", day),
            (f"wards/{own}/report/", "first", day),
            (f"wards/{own}/handover/", "before", at),
        ]:
            answer = client.get(f"/api/v1/{path}", {field: value})
            assert (answer.status_code, REFUSAL in answer.text) == (400, True), (path, day)
