from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from harweb.records.models import AuditEntry
from pipeline import bundles
from pipeline.signals import RFID
from pipeline.simulation.actors import record
from recognition.models import ModelVersion, Schedule
from recognition.training import registry
from tests.home import NIGHT, later, simulated_rfid_bundle
from tests.recognition.training.teaching import ROUND, running, teach, train_now
from tests.wearing import DAY, worn

EXITS = "Bed exit, Chair exit, Not back in bed"


def stored(home, bundle, room=None):
    return registry.register(bundle, home.ward, room, "Test", now=NIGHT)[0]


def test_a_model_never_tested_on_a_bed_exit_waits_for_a_person_and_says_so(manager, home):
    Schedule.objects.create(ward=home.ward, promotes=True)
    resident = home.resident(taught=False)
    # Each lesson begins on foot and ends in bed, so nobody is ever seen to leave it.
    for minutes in (0, 10):
        teach(home, resident, rounds=1, start=later(minutes=minutes), script=[*ROUND[2:], ROUND[0]])

    run = train_now(manager, home)

    assert run.message == "Not promoted: it was never tested on a bed exit."
    assert running(resident.stay.room) == []
    page = manager.get(reverse("model", args=[run.candidate_id])).text
    assert "never tested on a bed exit" in page
    assert "0 of 0" not in page


def test_automatic_promotion_never_costs_a_room_an_alert(manager, home):
    Schedule.objects.create(ward=home.ward, promotes=True)
    resident = home.resident(taught=False)
    # Untrained, the tag sees someone sit up in bed. This lesson leaves that out.
    script = [step for step in ROUND if step[0] != "sitting_on_bed"]
    teach(home, resident, rounds=2, script=script)

    run = train_now(manager, home)

    assert run.message == "Not promoted: it cannot raise every alert that the current model can."
    assert running(resident.stay.room) == []


def test_states_must_be_named_before_their_model_is_promoted(manager, home):
    room = home.resident(signal="imu").stay.room
    unlabelled = replace(worn(DAY * 2), labels=None)
    version = stored(home, bundles.train("sd-hmm", [unlabelled], {}, simulated=True), room)
    url = reverse("model", args=[version.pk])

    page = manager.post(url, {"rooms": [room.pk], "accept_lost_cover": "on"})

    assert "Name its states first" in page.context["form"].non_field_errors()[0]
    assert running(room) == []


def test_promoting_says_which_alerts_would_stop_and_waits_for_a_yes(manager, home):
    room = home.resident().stay.room
    before, version = running(room), stored(home, bundles.untrained("posture", RFID), room)
    url, given = reverse("model", args=[version.pk]), {"rooms": [room.pk]}

    assert EXITS in manager.get(url).text
    assert EXITS in manager.post(url, given).context["form"].non_field_errors()[0]
    assert running(room) == before

    manager.post(url, given | {"accept_lost_cover": "on"})
    assert running(room) == [version]
    assert EXITS in AuditEntry.objects.get(kind="promotion").text


def test_the_api_asks_for_the_same_yes(client, home):
    room = home.resident().stay.room
    version = stored(home, bundles.untrained("posture", RFID), room)
    url, headers = f"/api/v1/models/{version.pk}/promote/", home.bearer(home.staff("manager"))

    def promote(**more):
        return client.post(url, {"rooms": [room.pk]} | more, "application/json", headers=headers)

    assert EXITS in promote().text
    assert version not in running(room)
    assert promote(accept_lost_cover=True).status_code == 200
    assert running(room) == [version]


def test_rolling_back_asks_before_any_alert_stops(manager, home):
    room = home.resident().stay.room

    assert EXITS in manager.get(reverse("models", args=[home.ward.pk])).text
    url = reverse("roll_back", args=[room.deployments.get().pk])
    assert EXITS in manager.post(url).text
    assert running(room)
    done = manager.post(url, {"confirmed": ""}, follow=True)
    assert EXITS in str(*done.context["messages"])


def test_the_api_asks_before_rolling_back_too_and_the_log_says_what_stopped(client, home):
    room = home.resident().stay.room
    url = f"/api/v1/deployments/{room.deployments.get().pk}/end/"
    headers = home.bearer(home.staff("manager"))

    assert EXITS in client.post(url, "", "application/json", headers=headers).text
    assert running(room)
    client.post(url, {"accept_lost_cover": True}, "application/json", headers=headers)
    assert not running(room)
    assert EXITS in AuditEntry.objects.get(kind="promotion").text


@pytest.fixture
def two_rooms():
    lessons = [replace(record("rfid", ROUND), room=name) for name in ("east", "west")]
    packed = bundles.pack(bundles.train("rfid", lessons, {}, simulated=True))
    return SimpleUploadedFile("both.harweb", packed)


@pytest.mark.parametrize("names_a_room", [True, False])
def test_the_manager_says_which_room_each_model_of_a_bundle_is_for(
    manager, home, two_rooms, names_a_room
):
    first, second = home.room(), home.room()
    given = {"bundle": two_rooms, "room": first.pk if names_a_room else ""}

    url = manager.post(reverse("upload_model", args=[home.ward.pk]), given).url
    east, west = ModelVersion.objects.order_by("pk")
    assert (east.room, west.room) == (None, None)
    early = manager.post(reverse("model", args=[east.pk]), {"rooms": [first.pk]})
    assert "Say first which room" in early.context["form"].non_field_errors()[0]

    def choose(*rooms):
        page = manager.post(
            url, {f"model_{v.pk}": r.pk for v, r in zip((east, west), rooms, strict=True)}
        )
        return page, dict(ModelVersion.objects.values_list("room_name", "room"))

    page, chosen = choose(first, first)
    assert "a room of its own" in page.text
    assert chosen == {"east": None, "west": None}
    assert choose(first, second)[1] == {"east": first.pk, "west": second.pk}
    assert choose(second, first)[1] == {"east": second.pk, "west": first.pk}
    manager.post(reverse("model", args=[east.pk]), {"rooms": [second.pk]})
    assert running(second) == [east]


def test_a_model_keeps_its_room_once_it_has_run(client, home, two_rooms):
    first, second = home.room(), home.room()
    headers = home.bearer(home.staff("manager"))
    given = {"bundle": two_rooms, "ward": home.ward.pk}
    east = client.post("/api/v1/models/upload/", given, headers=headers).json()["results"][0]

    def post(version, verb, **body):
        url = f"/api/v1/models/{version}/{verb}/"
        return client.post(url, body, "application/json", headers=headers)

    assert post(east["id"], "room", room=first.pk).json()["room"] == first.pk
    assert post(east["id"], "promote", rooms=[first.pk]).status_code == 200
    assert post(east["id"], "room", room=second.pk).status_code == 400
    trained_here = stored(home, simulated_rfid_bundle(), first)
    assert post(trained_here.pk, "room", room=second.pk).status_code == 400
