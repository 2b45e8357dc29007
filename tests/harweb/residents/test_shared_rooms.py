import pytest
from django.urls import reverse

from harweb.records.models import AuditEntry
from harweb.residents import admissions


@pytest.fixture
def first(home, client):
    """Someone whom only their room's radar watches."""
    client.force_login(home.staff("manager"))
    resident = home.resident("Ann First", signal=None)
    radar = home.sensor("uwb", room=resident.stay.room)
    admissions.assign_sensor(resident, radar, at=home.since)
    return resident


@pytest.mark.parametrize("verb", ["admit", "move"])
def test_taking_a_radar_from_the_first_resident_is_asked_about_and_recorded(
    home, client, first, verb
):
    url = reverse(verb, args=[home.ward.pk if verb == "admit" else home.resident(signal=None).pk])
    given = {"name": "Bo Second", "room": first.stay.room_id}

    assert "Ann First would have no sensor" in client.post(url, given).text
    assert first.assignments.get().ended_at is None
    client.post(url, given | {"confirmed": ""})

    assert first.assignments.get().ended_at
    assert AuditEntry.objects.filter(resident=first, text__contains="is now shared").count() == 1
    assert "Room 1 is shared" in client.get(reverse("stay", args=[first.pk])).text


def test_a_room_with_no_radar_is_shared_without_a_question(home, client, first):
    given = {"name": "Bo Second", "room": home.resident(signal="imu").stay.room_id}

    assert client.post(reverse("admit", args=[home.ward.pk]), given).status_code == 302


def test_a_shared_rooms_radar_is_not_offered_as_a_free_sensor(home, client, first):
    second = admissions.admit("Bo Second", first.stay.room, at=home.since)

    assert "no free sensor" in client.get(reverse("stay", args=[second.pk])).text
