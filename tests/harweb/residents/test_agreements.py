from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from devices.models import Fault, ReadingBatch
from harweb.board.tiles import Roster
from harweb.monitoring.recognise import recognise_pending
from harweb.reports.timeline import Cause, timelines
from harweb.residents import admissions
from pipeline.conditions import Kind
from pipeline.errors import InputError
from recognition.models import Stay
from recognition.training import labels, retraining, scheduling, training_data
from tests.home import FALLS, GETS_UP, IN_BED, NIGHT, acted, later


def test_withdrawal_stops_collection_and_the_board_says_so(home):
    resident = home.resident(signal="imu")
    now = home.act(resident, [("walking", 15)])
    home.agree(resident, monitoring=False, now=now)
    stored = ReadingBatch.objects.count()

    home.act(resident, FALLS, later(60))
    home.sweep(later(minutes=30))
    home.sweep(later(minutes=60))

    assert ReadingBatch.objects.count() == stored
    assert home.kinds() == []
    [tile] = Roster(Stay.objects.all(), now=now).tiles(now=now)
    assert (tile["headline"], tile["detail"]) == ("Not monitored", "Agreement withdrawn")
    [spans] = timelines([resident.pk], later(60), later(120), now=later(120)).values()
    assert [span.why for span in spans] == [Cause.WITHDRAWN]


def test_a_withdrawal_ends_the_timers_that_were_running(home):
    resident = home.resident()
    home.agree(resident, monitoring=False, now=home.act(resident, GETS_UP))

    home.sweep(later(minutes=40))

    assert home.kinds() == ["bed_exit"]


def test_agreeing_again_resumes_but_never_takes_in_the_time_between(home):
    resident = home.resident()
    home.agree(resident, monitoring=False, now=NIGHT - timedelta(hours=1))
    home.agree(resident, now=later(100))
    home.sweep(later(101))
    home.sweep(later(102))

    home.send(resident.sensor, acted(GETS_UP, NIGHT), now=later(110))
    assert not ReadingBatch.objects.exists()
    home.act(resident, GETS_UP, later(120))
    assert home.kinds() == ["bed_exit"]


def test_assigning_a_sensor_from_earlier_does_not_undo_a_withdrawal(home):
    resident = home.resident(signal="imu")
    home.agree(resident, monitoring=False, now=later(-120))
    admissions.take_back(resident.assignments.get(), now=later(-60))
    # It is nobody's now, so what it sends is stored.
    now = home.act(resident, FALLS)
    home.post(resident.sensor, acted(FALLS, now, "imu"), now=later(55))

    admissions.assign_sensor(resident, resident.sensor, at=later(-60))
    while recognise_pending(now=later(60)):
        pass

    assert (resident.episodes.count(), home.kinds()) == (0, [])
    # An export, and learning their states, go by these dates.
    assert resident.assignments.last().started_at > max(
        b.last_at for b in ReadingBatch.objects.all()
    )


def test_nor_does_it_once_they_have_agreed_again(home):
    resident = home.resident(signal="imu")
    home.agree(resident, monitoring=False, now=later(-120))
    admissions.take_back(resident.assignments.get(), now=later(-60))
    home.act(resident, FALLS)
    home.agree(resident, now=later(60))

    with pytest.raises(InputError, match="refused until 14 January 2026, 02:01"):
        admissions.assign_sensor(resident, resident.sensor, at=later(-60))
    assert admissions.assign_sensor(resident, resident.sensor, at=later(60))


def test_a_sensor_in_their_room_stops_and_one_handed_on_works(home):
    refusing, other = home.resident(), home.resident(signal=None)
    fixed = home.sensor(room=refusing.stay.room)
    home.agree(refusing, monitoring=False)
    admissions.take_back(refusing.assignments.get(), now=later(-60))
    admissions.assign_sensor(other, refusing.sensor, at=later(-60))

    home.send(fixed, acted([IN_BED], NIGHT))
    home.send(refusing.sensor, acted([IN_BED], NIGHT))

    assert [batch.sensor for batch in ReadingBatch.objects.all()] == [refusing.sensor]


def test_a_sensor_that_a_refusal_stops_is_not_reported_as_silent(home):
    resident, room = home.resident(signal=None), home.room()
    home.send(home.sensor(room=room), acted([IN_BED], NIGHT))
    home.agree(resident, monitoring=False, now=later(30))
    admissions.move(resident, room, now=later(30))

    home.sweep(later(minutes=20))
    admissions.discharge(resident, now=later(minutes=21))
    home.sweep(later(minutes=22))

    assert not Fault.objects.exists()
    home.sweep(later(minutes=27))
    assert Fault.objects.get().kind == "silent"


def test_the_board_asks_no_more_of_the_database_for_more_refusals(home):
    def queries():
        home.agree(home.resident(signal="imu"), monitoring=False)
        with CaptureQueriesContext(connection) as asked:
            Roster(Stay.objects.all(), now=NIGHT).tiles(now=NIGHT)
        return len(asked)

    assert queries() == queries() == queries()


def test_with_no_record_monitoring_runs_and_is_flagged(home, client):
    resident = home.resident()
    resident.agreements.all().delete()
    client.force_login(home.nurse)
    listing = reverse("residents", args=[home.ward.pk])

    home.act(resident, GETS_UP)
    assert home.kinds() == ["bed_exit"]
    assert "No agreement recorded" in client.get(listing).text

    decision = {"monitoring": "yes", "basis": "resident", "decided_by": "Her", "reason": "Falls"}
    review_on = timezone.localdate() + timedelta(30)
    client.post(reverse("agreement", args=[resident.pk]), decision | {"review_on": review_on})
    assert "No agreement recorded" not in client.get(listing).text
    assert not resident.agreements.get().training

    resident.agreements.update(review_on=timezone.localdate())
    assert "due for review" in client.get(listing).text


@pytest.mark.parametrize("training", [True, False])
def test_labels_train_a_model_only_with_a_yes_of_its_own(home, client, training):
    resident = home.resident()
    room, now = resident.stay.room, home.act(resident, [IN_BED])
    labels.correct(resident, "lying", NIGHT, now, by=home.nurse, now=now)
    home.agree(resident, training=training)
    client.force_login(home.nurse)

    found = training_data.gather(home.ward, room, "rfid", "rfid", now=now)
    run = scheduling.ask(home.ward, room, "rfid", "rfid", {}, by=home.nurse, now=now)
    retraining.carry_out(run)
    page = client.get(reverse("teach", args=[room.pk, resident.sensor.pk]))

    assert bool(found.learn) == training
    assert ("has not agreed to training" in run.message) != training
    assert ("has not agreed to training" in page.text) != training


def test_an_outcome_in_a_shared_room_trains_no_model(home):
    room = home.room()
    fixed = home.sensor(room=room)
    now = home.send(fixed, acted([IN_BED], NIGHT))
    labels.label_event(fixed, later(10), Kind.OUT_OF_BED, False, by=home.nurse, now=now)

    found = training_data.gather(home.ward, room, "rfid", "rfid", now=now)

    assert (found.learn, found.withheld) == ([], 1)
