"""A page that stays open shows what one opened afresh would, and asks the database for little."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from devices.models import Room, Sensor, Ward
from harweb.accounts.models import User
from harweb.alerts import actions, shifts
from harweb.alerts.models import Alert, Contact
from harweb.alerts.rules.base import Reason
from harweb.board.memo import Memo
from harweb.board.state import LiveState, View, live_state
from harweb.core.push import Changed
from harweb.monitoring import health
from harweb.reports.models import MonitoredShare
from harweb.residents import admissions
from recognition.models import Deployment, Resident
from tests.home import FALLS, IN_BED, NIGHT, Home, later
from tests.live.acting import raise_alert


class OpenPage:
    def __init__(self, view, now):
        self.view, self.state, self.now = view, LiveState(view, Memo()), now
        self.shown = self.state.read(Changed.ANYTHING, now=now)

    def follows(self, now=None):
        """With no word of the change, one heartbeat must show it."""
        self.now, before = now or self.now, self.shown
        self.shown = self.state.read(Changed.ANYTHING, now=self.now)
        assert self.shown == live_state(self.view, now=self.now)
        return self.shown != before

    def queries(self, changed, now):
        with CaptureQueriesContext(connection) as asked:
            self.state.read(changed, now=now)
        return len(asked)


def test_a_change_that_nobody_announced_shows_at_the_next_heartbeat(home):
    ada, bea = home.resident("Ada"), home.resident("Bea", signal="imu")
    now = home.act(ada, [IN_BED])
    page, nurse = OpenPage(View((home.ward.pk,), home.ward.pk), now), home.nurse
    alerts = Alert.objects.filter(resident=ada)
    changes = [
        lambda: raise_alert(ada),
        lambda: actions.claim_alert(alerts.get().pk, by=nurse, now=now),
        lambda: Resident.objects.filter(pk=ada.pk).update(name="Ada King"),
        lambda: Room.objects.filter(stays__resident=ada).update(name="Blue room"),
        lambda: User.objects.filter(pk=nurse.pk).update(first_name="Nina"),
        lambda: alerts.update(escalations=1),
        lambda: alerts.update(phrase={"code": "no_sound"}),
        lambda: MonitoredShare.objects.create(resident=ada, share=0.5, at=now),
        lambda: actions.pause_alerts(ada, Reason.AWAY, timedelta(hours=1), by=nurse, now=now),
        lambda: shifts.start_shift(home.ward, by=nurse, now=now),
        lambda: Deployment.objects.update(ended_at=now),
        lambda: home.plan(ada, bed_exit=["off"]),
        lambda: Sensor.objects.filter(pk=bea.sensor.pk).update(placement="wrist"),
        lambda: home.act(bea, FALLS),
        lambda: home.sweep(later(minutes=10)),
        lambda: home.agree(bea, monitoring=False),
        lambda: admissions.move(ada, home.room(), now=now),
        lambda: home.resident("Cleo"),
        lambda: Contact.objects.create(ward=home.ward, name="Desk", after_s=0),
        lambda: Contact.objects.update(failures=9),
    ]

    for number, change in enumerate(changes):
        change()
        assert page.follows(), number


def test_what_ends_by_the_clock_alone_ends_on_an_open_page(home):
    ada = home.resident("Ada")
    admissions.assign_sensor(ada, spare := home.sensor("imu"), at=home.since)
    now = home.act(ada, [IN_BED])
    admissions.take_back(ada.assignments.get(sensor=spare), now=now)
    actions.pause_alerts(ada, Reason.WITH_THEM, timedelta(minutes=15), by=home.nurse, now=now)
    MonitoredShare.objects.create(resident=ada, share=0.5, at=now)
    shifts.start_shift(home.ward, by=home.nurse, now=now)
    Alert.objects.filter(pk=raise_alert(ada).pk).update(occurred_at=NIGHT)
    actions.claim_alert(Alert.objects.get().pk, by=home.nurse, now=now)
    page = OpenPage(View((home.ward.pk,), home.ward.pk), now)
    assert all(page.shown["residents"][0][name] for name in ("pause", "monitored", "lost"))

    for seconds in (1, 31, 59, 61, 16 * 60, 31 * 60, 61 * 60, 12 * 3600, 14 * 3600):
        assert page.follows(now + timedelta(seconds=seconds))

    assert not any(page.shown["residents"][0][name] for name in ("pause", "monitored", "lost"))
    assert page.shown["shift"]["people"] == []


def test_the_overview_follows_its_wards(home):
    oak = Home("Oak")
    page = OpenPage(View((home.ward.pk, oak.ward.pk), is_overview=True), NIGHT)

    raise_alert(oak.resident(signal=None))
    assert page.follows()
    Ward.objects.filter(pk=oak.ward.pk).update(name="Ash")
    assert page.follows()
    assert page.shown["alerts"][0]["where"].endswith("Ash")


def test_pages_in_two_languages_do_not_share_words(home):
    ada = home.resident()
    now = home.act(ada, [IN_BED])

    english = home.tile(ada, now)["age"]
    with translation.override("de"):
        assert (english, home.tile(ada, now)["age"]) == ("0 s ago", "vor 0 s")


@pytest.mark.parametrize("count", [1, 12])
def test_an_open_board_asks_one_query_for_readings_and_two_for_alerts(home, count):
    residents = [home.resident(taught=False) for _ in range(count)]
    for resident in residents:
        raise_alert(resident)
    page = OpenPage(View((home.ward.pk,), home.ward.pk), NIGHT)

    for resident in residents:
        home.say(resident.sensor, [IN_BED])
    page.follows(later(30))
    home.say(residents[0].sensor, [IN_BED], later(30))
    raise_alert(residents[0], "fall", "high")

    health.beat(now=later(60))
    asked = [page.queries(changed, later(60)) for changed in Changed]
    # SQLite is asked each kept query in turn, and PostgreSQL all of them at once.
    assert asked == [1, 2, 5 if connection.vendor == "postgresql" else 23]
