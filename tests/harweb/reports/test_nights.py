from datetime import date, time, timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from devices.models import Fault, about
from harweb.alerts import actions
from harweb.alerts.models import Delivery, Spell
from harweb.alerts.rules.base import Reason
from harweb.core.spans import local_moment
from harweb.reports import days, mornings, nights
from harweb.residents import admissions
from pipeline.activities import UNPLACED
from recognition.models import Episode
from recognition.training import labels
from tests.home import Home

DAY = date(2026, 1, 14)


def at(clock, day=DAY):
    """A time in the night that ends on ``day``. Write 12:00 for the noon at its end."""
    return local_moment(day - timedelta(clock > "12:00"), time.fromisoformat(clock))


@pytest.fixture
def home(db):
    return Home(since=at("12:01", DAY - timedelta(12)))


@pytest.fixture
def resident(home):
    """Someone with a mat, and a motion sensor in the bathroom."""
    resident = home.resident(signal=None)
    room = resident.stay.room
    resident.sensor, resident.bathroom = home.fit(room, "bed"), home.fit(room, "motion", "bathroom")
    return resident


def live(resident, script, day=DAY):
    """Write their account. Each step is a time, and what they did until the next."""
    own = {"resident": resident, "sensor": resident.sensor, "room": resident.stay.room}
    was = ""
    for (start, doing), (end, _) in pairwise(script):
        times = {"started_at": at(start, day), "ended_at": at(end, day)}
        kinds = [doing] * (doing in ("in_bed", "in_bathroom"))
        kinds += ["in_bed"] * (doing == "lying") + ["out_of_bed"] * (was in ("in_bed", "lying"))
        if doing:
            Episode.objects.create(activity=doing, confidence=1, **own, **times)
            for kind in kinds:
                Spell.objects.create(
                    kind=kind, ward=resident.ward, earliest_at=at(start, day), **own, **times
                )
        was = doing


def night_with(*visits):
    trips = [
        step for h in visits for step in ((f"{h:02}:10", "in_bathroom"), (f"{h:02}:20", "in_bed"))
    ]
    nap = [("12:01", "in_room"), ("14:00", "in_bed"), ("15:00", "in_room")]
    return [*nap, ("21:30", "in_bed"), *trips, ("07:00", "in_room"), ("12:00", "")]


def summed(resident, day=DAY):
    return nights.summarise(resident, day, now=at("12:00", day))


def test_a_night_is_whole_across_midnight_and_leaves_out_the_nap(resident):
    live(resident, night_with(1, 4))

    night = summed(resident)

    assert (night.to_bed_at, night.up_at) == (at("21:30"), at("07:00"))
    assert (night.risings, night.bathroom_visits, night.restless_minutes) == (2, 2, 20)
    assert night.in_bed_hours == pytest.approx(9.5 - 20 / 60)
    assert night.longest_rest_hours == pytest.approx(3 + 40 / 60)


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 29), 8.5), (date(2026, 10, 25), 10.5)])
def test_a_night_is_as_long_as_it_was_when_the_clocks_change(resident, day, hours):
    live(resident, night_with(), day)

    night = summed(resident, day)

    assert (night.in_bed_hours, night.monitored_share) == (hours, 1)
    assert timezone.localtime(night.up_at).time() == time(7)


def test_a_gap_is_never_rest_and_hides_when_they_went_to_bed(resident):
    live(resident, [("21:00", "in_bed"), ("01:00", ""), ("02:00", "in_bed"), ("07:00", "")])

    night = summed(resident)

    assert (night.in_bed_hours, night.longest_rest_hours, night.restless_minutes) == (9, 5, 0)
    assert (night.to_bed_at, night.up_at) == (None, None)


def test_a_night_in_hospital_has_no_figure_whatever_the_empty_room_says(home, resident):
    live(resident, night_with(1))
    actions.pause_alerts(resident, Reason.AWAY, timedelta(hours=20), by=home.nurse, now=at("16:00"))

    night = summed(resident)

    assert (night.monitored_share, night.in_bed_hours, night.bathroom_visits) == (0, None, None)


def test_someone_who_never_goes_to_bed_is_restless_and_not_unmeasured(resident):
    live(resident, [("20:00", "in_room"), ("12:00", "")])

    night = summed(resident)

    assert (night.in_bed_hours, night.restless_minutes, night.to_bed_at) == (0, 300, None)


def test_a_night_seen_only_from_a_wrist_has_no_figure(home):
    resident = home.resident(signal="imu")
    live(resident, [("20:00", min(UNPLACED)), ("12:00", "")])

    assert (summed(resident).in_bed_hours, summed(resident).restless_minutes) == (None, None)


def test_no_visits_is_not_said_while_the_bathrooms_sensor_is_down(resident):
    live(resident, night_with())
    assert summed(resident).bathroom_visits == 0

    times = {"started_at": at("23:00"), "since": at("23:00")}
    Fault.objects.create(kind="unreachable", blinds=True, **about(resident.bathroom), **times)

    assert (summed(resident).bathroom_visits, summed(resident).in_bed_hours) == (None, 9.5)


def test_a_wearable_swapped_at_two_gives_one_night_and_staffs_word_counts(home):
    resident = home.resident(signal="imu")
    live(resident, [("20:00", "upright"), ("22:00", "lying"), ("02:00", "")])
    admissions.take_back(resident.assignments.get(), by=home.nurse, now=at("02:00"))
    resident.sensor = home.sensor("imu")
    admissions.assign_sensor(resident, resident.sensor, at=at("02:00"))
    live(resident, [("02:00", "lying"), ("06:00", "upright"), ("12:00", "")])
    night = summed(resident)
    assert (night.longest_rest_hours, night.risings, night.bathroom_visits) == (8, 0, None)

    labels.correct(resident, "walking", at("03:00"), at("03:30"), by=home.nurse, now=at("12:00"))

    assert (summed(resident).risings, round(summed(resident).restless_minutes)) == (1, 30)


def test_a_later_move_changes_no_night(home, resident):
    live(resident, night_with(1))
    before = summed(resident)

    admissions.move(resident, Home("Other").room(), now=at("12:00") + timedelta(hours=1))

    assert (summed(resident).bathroom_visits, summed(resident).up_at) == (1, before.up_at)


def usual_nights(resident, count):
    for back in range(1, count + 1):
        live(resident, night_with(*(1, 4)[: 1 + back % 2]), DAY - timedelta(back))
    days.bring_up_to_date(resident, now=at("01:00"))


def test_an_unusual_night_is_told_once_and_quietly_before_the_handover(home, resident):
    home.ward.contacts.create(name="On call", address="a@example.org", after_s=0)
    usual_nights(resident, 8)
    live(resident, night_with(0, 1, 2, 3, 4))

    mornings.keep_up(now=at("05:30"))
    assert not resident.alerts.exists()
    for clock in ("05:46", "07:30", "12:00"):
        mornings.keep_up(now=at(clock))

    notice = resident.alerts.get()
    assert (str(notice), notice.detail) == ("Unusual night", "5 bathroom visits; usually 1 to 2.")
    assert (notice.raised_at, notice.escalate_at) == (at("05:46"), None)
    assert not notice.calls_for_someone
    assert not Delivery.objects.exists()
    assert resident.nights.get(date=DAY).is_finished


@pytest.mark.parametrize(("known", "visits"), [(8, (1, 3)), (6, (0, 1, 2, 3, 4))])
def test_no_notice_of_a_usual_night_nor_before_their_usual_is_known(resident, known, visits):
    usual_nights(resident, known)
    live(resident, night_with(*visits))

    mornings.keep_up(now=at("06:30"))

    night = resident.nights.get(date=DAY)
    assert (night.bathroom_visits, night.is_finished, night.up_at) == (len(visits), False, None)
    assert not resident.alerts.exists()


def test_a_night_whose_data_comes_late_is_still_told_that_day(resident):
    usual_nights(resident, 8)
    mornings.keep_up(now=at("12:00"))
    live(resident, night_with(0, 1, 2, 3, 4))

    days.bring_up_to_date(resident, now=(now := at("12:00") + timedelta(hours=3)))
    mornings.notice_night(resident, now=now)

    assert resident.alerts.get().kind == "unusual_night"
