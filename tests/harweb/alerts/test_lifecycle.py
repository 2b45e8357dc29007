from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection

from harweb.alerts import actions
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import Reason
from harweb.alerts.states import Outcome, WrongMoveError
from harweb.residents import admissions
from pipeline.errors import InputError
from recognition.models import Correction
from tests import needs
from tests.home import FALLS, GETS_UP, Home, later


@pytest.fixture
def alert(home):
    home.act(home.resident(), GETS_UP)
    return Alert.objects.get()


def test_an_alert_is_claimed_and_then_resolved_over_the_api(client, home, alert):
    url, headers = f"/api/v1/alerts/{alert.pk}/", home.bearer(home.nurse)

    client.post(url + "claim/", headers=headers)
    answer = client.post(
        url + "resolve/",
        {"outcome": "assisted", "note": "Toilet"},
        "application/json",
        headers=headers,
    )

    told = answer.json()
    assert (told["state"], told["outcome"], told["note"]) == ("resolved", "assisted", "Toilet")
    assert [(e["move"], e["by"]) for e in told["events"]] == [
        ("raised", None),
        ("claimed", "Nurse"),
        ("resolved", "Nurse"),
    ]


def test_a_resolved_alert_cannot_be_claimed_or_resolved_again(client, home, alert):
    actions.resolve_alert(alert.pk, Outcome.REAL, by=home.nurse, now=later(60))
    url, headers = f"/api/v1/alerts/{alert.pk}/", home.bearer(home.staff("caregiver"))

    claim = client.post(url + "claim/", headers=headers)
    resolve = client.post(
        url + "resolve/", {"outcome": "false"}, "application/json", headers=headers
    )

    assert (claim.status_code, resolve.status_code) == (409, 409)
    assert "Nurse" in resolve.json()["detail"]
    assert Alert.objects.get().outcome == "real"


def test_of_two_who_claim_at_once_one_wins_and_the_other_is_told_who(
    transactional_db, postgres, home, alert
):
    if not postgres:
        needs.missing("the tests are not running on PostgreSQL")
    nurses, start = [home.staff("caregiver", name) for name in ("Ada", "Ben")], Barrier(2)

    def claim(nurse):
        start.wait()
        try:
            actions.claim_alert(alert.pk, by=nurse, now=later(60))
        except WrongMoveError as error:
            return str(error)
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        told = list(pool.map(claim, nurses))

    winner = nurses[told.index(None)]
    assert f"{winner} has already claimed this." in told
    assert Alert.objects.get().claimed_by == winner
    assert alert.events.filter(move="claimed").count() == 1


def test_an_open_alert_follows_a_resident_to_another_ward(home, alert):
    oak = Home("Oak")

    admissions.move(alert.resident, oak.room(), now=later(60))

    moved = Alert.objects.get()
    assert (moved.ward, moved.cause_ended_at) == (oak.ward, None)
    assert not alert.resident.assignments.filter(ended_at=None).exists()
    # Oak has a Room 1 too.
    assert oak.cards(later(60))[0]["where"] == "Room 1, Linden, now in Room 1, Oak"


@pytest.mark.parametrize(
    ("outcome", "label"), [(Outcome.REAL, "walking"), (Outcome.FALSE, "sitting_on_bed")]
)
def test_an_outcome_labels_the_moment_and_leaves_the_timeline_alone(home, alert, outcome, label):
    before = list(alert.resident.episodes.values())

    actions.resolve_alert(alert.pk, outcome, by=home.nurse, now=later(60))

    given = Correction.objects.get()
    assert (given.activity, given.started_at, given.by) == (label, alert.occurred_at, home.nurse)
    assert list(alert.resident.episodes.values()) == before


def test_a_missed_fall_is_recorded_and_labels_the_impact_near_it(home):
    resident = home.resident(signal="imu")
    home.plan(resident, fall=["off"])
    home.act(resident, FALLS)

    alert = actions.record_missed_fall(
        resident, later(70), "Found by the door", by=home.nurse, now=later(600)
    )

    assert (alert.kind, alert.state, alert.events.get().move) == ("fall", "resolved", "reported")
    label = Correction.objects.get(activity="fall")
    assert label.started_at < later(15) < label.ended_at
    with pytest.raises(InputError):
        actions.record_missed_fall(resident, later(900), "", by=home.nurse, now=later(600))


def test_someone_who_is_admitted_again_does_not_come_back_with_their_alerts_paused(home):
    resident = home.resident()
    room, fortnight = resident.stay.room, timedelta(days=14)
    actions.pause_alerts(resident, Reason.AWAY, fortnight, by=home.nurse, now=later(hours=-3))
    admissions.discharge(resident, now=later(hours=-2))

    admissions.move(resident, room, now=later(hours=-1))
    home.sweep(later())
    home.sweep(later(1))

    assert home.kinds() == ["not_monitored"]
