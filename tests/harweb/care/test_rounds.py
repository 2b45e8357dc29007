"""Rounds through a night. It is 02:00 as each test begins."""

from concurrent.futures import ThreadPoolExecutor
from datetime import time, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from devices.clock import as_us
from harweb.alerts import actions
from harweb.alerts.models import CarePlan, Spell
from harweb.alerts.rules.base import LOG, LOW, MEDIUM, OFF, Reason
from harweb.alerts.states import WrongMoveError
from harweb.alerts.timers import judge
from harweb.care import checks, company, notes, overdue, rounds_list
from harweb.care.models import Check, Round
from harweb.monitoring import clock_steps, health
from harweb.residents import admissions
from pipeline.errors import InputError
from tests.home import NIGHT, Home, later

HOURLY = (LOW, 3600)


def on_rounds(home, name="Test Resident", now=NIGHT, **rules):
    """Admit someone with no sensor, who was last seen ``now``."""
    resident = home.resident(name, signal=None)
    checks.record_check(resident, by=home.nurse, now=now)
    home.plan(resident, now, not_monitored=(OFF, 900), **rules or {"check_overdue": HOURLY})
    return resident


@pytest.fixture
def resident(home):
    return on_rounds(home)


def check(home, resident, minutes, by=None, **more):
    return checks.record_check(resident, **more, by=by or home.nurse, now=later(minutes=minutes))


def sweep(home, *minutes):
    for each in minutes:
        home.sweep(later(minutes=each))


def results(resident, task="check"):
    found = resident.rounds.filter(task=task)
    return [((one.due_at - NIGHT) // timedelta(minutes=1), one.result) for one in found]


def standing(home, minutes):
    return [
        d.standing
        for s in rounds_list.stops(home.ward, now=later(minutes=minutes))
        for d in s.duties
    ]


def test_a_stored_plan_asks_for_no_rounds(home):
    resident = home.resident(signal=None)
    CarePlan.objects.create(resident=resident, rules={"not_monitored": {"priority": "off"}})

    sweep(home, 0, 600)

    assert (home.kinds(), standing(home, 600)) == ([], ["not_due"])


def test_a_late_check_alerts_low_and_one_tap_closes_the_alert(home, resident):
    standings = [standing(home, minutes)[0] for minutes in (29, 30, 59, 60, 69, 70)]
    assert standings == ["later", "soon", "soon", "due", "due", "late"]
    sweep(home, 69)
    assert home.kinds() == []

    sweep(home, 70, 71)
    alert = resident.alerts.get()
    assert (alert.kind, alert.priority, alert.calls_for_someone) == ("check_overdue", "low", True)
    check(home, resident, 75)

    assert resident.alerts.get().resolved_by == home.nurse
    assert (results(resident), standing(home, 75)) == ([(60, "late")], ["later"])


def test_every_missed_round_counts_and_closing_the_alert_does_not_end_it(home, resident):
    sweep(home, 70, 130)
    home.resolve(resident.alerts.get(), later(minutes=131))
    sweep(home, 132, 189)
    assert len(home.kinds()) == 1

    sweep(home, 190)
    check(home, resident, 200)
    check(home, resident, 255)

    assert len(home.kinds()) == 2
    assert results(resident) == [(60, "missed"), (120, "missed"), (180, "late"), (260, "on_time")]


def test_a_plan_that_only_logs_counts_a_missed_round_and_calls_nobody(home):
    resident = on_rounds(home, check_overdue=(LOG, 3600))

    sweep(home, 70)

    assert (home.kinds(), results(resident)) == ([], [(60, "missed")])


def test_looking_in_often_or_outside_the_hours_does_not_run_up_the_figures(home):
    resident = on_rounds(home, check_overdue=(*HOURLY, time(22), time(7)))

    for minutes in (10, 15, 20, 25, 30, 35, 280):
        check(home, resident, minutes)
    before = results(resident)
    check(home, resident, 600)

    assert len(before) == 2
    assert results(resident) == before


def test_saving_the_plan_does_not_hide_an_overdue_check(home, resident):
    sweep(home, 70)
    home.plan(resident, later(minutes=72), bed_exit=(OFF,))
    sweep(home, 73)

    assert resident.alerts.get().calls_for_someone
    assert standing(home, 73) == ["due"]


def test_checks_come_more_often_while_nothing_monitors_them(home):
    rules = {"check_overdue": (LOW, 7200), "unmonitored_check_overdue": (MEDIUM, 1800)}
    watched, unwatched, refusing = (on_rounds(home, **rules) for _ in range(3))
    home.agree(refusing, monitoring=False, now=NIGHT)
    sweep(home, 0)
    watched.spells.update(ended_at=later(minutes=5))

    overdue.raise_due(now=later(minutes=40))

    assert set(home.ward.alerts.values_list("resident", "kind", "priority")) == {
        (one.pk, "unmonitored_check_overdue", "medium") for one in (unwatched, refusing)
    }


def test_nothing_is_due_while_they_are_away_and_a_check_is_due_as_they_return(home, resident):
    sweep(home, 70)
    away = timedelta(hours=5)
    actions.pause_alerts(resident, Reason.AWAY, away, by=home.nurse, now=later(minutes=80))
    sweep(home, 81, 379)
    assert not resident.alerts.get().calls_for_someone
    assert standing(home, 379) == ["not_due"]

    sweep(home, 380, 390)

    assert resident.alerts.get().calls_for_someone
    assert results(resident) == [(60, "missed"), (380, "missed")]


def test_rounds_follow_a_move_and_end_with_a_discharge(home, resident):
    oak = Home("Oak")
    admissions.move(resident, oak.room(), now=later(minutes=30))
    sweep(home, 70)
    assert (home.kinds(), oak.kinds(), standing(home, 70)) == ([], ["check_overdue"], [])

    admissions.discharge(resident, now=later(minutes=80))
    sweep(home, 81, 300)

    assert not resident.alerts.get().calls_for_someone
    assert list(Round.objects.values_list("ward", flat=True)) == [oak.ward.pk]
    with pytest.raises(InputError, match="not staying here"):
        check(home, resident, 90)


def test_a_double_tap_or_a_second_sending_is_one_check(home, resident):
    first = check(home, resident, 55, key="a")

    assert check(home, resident, 55.1, key="b") == first
    assert check(home, resident, 90, key="a") == first
    assert check(home, resident, 55.5, note="Asked for water").note.text == "Asked for water"
    assert results(resident) == [(60, "on_time")]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer")
def test_two_nurses_at_once_are_both_on_record_and_make_one_round(transactional_db):
    resident = on_rounds(home := Home())
    sweep(home, 70)

    def tap(nurse):
        try:
            check(home, resident, 75, nurse)
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        list(pool.map(tap, [home.nurse, home.nurse, home.staff("caregiver")]))

    assert resident.checks.filter(at__gt=NIGHT).count() == 2
    assert results(resident) == [(60, "late")]
    assert resident.alerts.get().events.filter(move="resolved").count() == 1


def test_a_check_for_the_wrong_person_is_taken_back_and_they_are_overdue_again(home, resident):
    wrong = check(home, resident, 58, note="Slept well")
    sweep(home, 75)

    checks.void_check(wrong, "Wrong room", by=home.nurse, now=later(minutes=76))
    sweep(home, 77)

    assert (home.kinds(), results(resident)) == (["check_overdue"], [(60, "missed")])
    assert not resident.notes.get().stands
    with pytest.raises(WrongMoveError, match="already taken"):
        checks.void_check(wrong, "Again", by=home.nurse, now=later(minutes=78))


def test_a_colleagues_check_stands_in_for_one_that_is_taken_back(home, resident):
    wrong = check(home, resident, 58)
    right = check(home, resident, 59, home.staff("caregiver"))

    checks.void_check(wrong, "Wrong room", by=home.nurse, now=later(minutes=76))

    assert list(resident.rounds.values_list("met_by", "result")) == [(right.pk, "on_time")]


@pytest.mark.parametrize("made", [50, 65])
def test_a_check_that_waited_for_a_signal_counts_at_its_own_time(home, resident, made):
    sweep(home, 70)

    check(home, resident, 80, at=later(minutes=made))
    sweep(home, 81)

    assert results(resident) == [(60, "on_time")]
    assert resident.alerts.get().outcome == "false"


def test_a_check_that_arrives_when_the_next_is_late_leaves_the_alert_open(home, resident):
    sweep(home, 70, 130)

    check(home, resident, 140, at=later(minutes=50))
    sweep(home, 141)

    assert results(resident) == [(60, "on_time"), (110, "missed")]
    assert resident.alerts.get().calls_for_someone


def test_a_clock_that_is_set_back_does_not_put_off_the_next_check(home, resident):
    check(home, resident, 55)
    health.beat(now=later(minutes=60))

    clock_steps.catch_up(now=later(minutes=20))

    assert [standing(home, n) for n in (84, 85)] == [["due"], ["late"]]


def test_repositioning_is_timed_by_hand_and_counts_as_a_check(home):
    resident = on_rounds(home, check_overdue=(LOW, 9000), repositioning_overdue=(LOW, 7200))
    check(home, resident, 1, task="repositioning", found="left_side")
    check(home, resident, 60)
    sweep(home, 131)
    assert home.kinds() == ["repositioning_overdue"]

    check(home, resident, 200, task="repositioning")

    assert resident.alerts.get().is_closed
    assert standing(home, 200) == ["later", "later"]


def test_a_recorded_repositioning_resets_the_sensors_rule_until_it_is_taken_back(home):
    resident = on_rounds(home, not_repositioned=(MEDIUM, 7200))
    where = {"ward": home.ward, "room": resident.stay.room, "resident": resident}
    lying = Spell(kind="unturned", earliest_at=NIGHT, started_at=NIGHT, **where)
    judge([lying], until=NIGHT, now=NIGHT)
    assert standing(home, 100) == ["not_due", "soon"]
    sweep(home, 120)

    check(home, resident, 125, task="repositioning")
    assert resident.alerts.get().is_closed
    sweep(home, 239)
    second = check(home, resident, 240, task="repositioning")
    sweep(home, 250)
    assert home.kinds() == ["not_repositioned"]

    checks.void_check(second, "Wrong room", by=home.nurse, now=later(minutes=251))
    sweep(home, 252)
    assert home.kinds() == ["not_repositioned"] * 2


def test_a_round_means_that_someone_else_was_in_the_room(home, resident):
    made = check(home, resident, 120)

    [(start, end)] = company.visits([resident.pk], now=later(minutes=121))[resident.pk]
    assert start < as_us(made.at) < end
    checks.void_check(made, "Wrong room", by=home.nurse, now=later(minutes=121))
    assert company.visits([resident.pk], now=later(minutes=121)) == {resident.pk: []}


def test_the_api_dates_a_check_by_its_age_and_lists_who_is_due_in_room_order(home, client):
    now = timezone.now()
    ten, two = (on_rounds(home, now=now - timedelta(hours=2)) for _ in range(2))
    home.ward.rooms.filter(pk=ten.stay.room_id).update(name="10")
    client.force_login(home.nurse)

    def post(**body):
        return client.post(
            reverse("api:check-list"), {"resident": two.pk} | body, "application/json"
        )

    assert "48 hours" in post(seconds_ago=49 * 3600).json()["detail"]
    assert "position" in post(found="back").json()["detail"]
    made = Check.objects.get(pk=post(seconds_ago=600, found="asleep").json()["id"])

    assert made.recorded_at - made.at == timedelta(minutes=10)
    listed = client.get(reverse("api:ward-rounds", args=[home.ward.pk])).json()["results"]
    assert [(row["resident"], row["duties"][0]["standing"]) for row in listed] == [
        (two.pk, "later"),
        (ten.pk, "late"),
    ]


def test_a_round_that_is_not_due_yet_is_listed_but_not_called_due(home, client):
    soon = on_rounds(home, now=timezone.now() - timedelta(minutes=40))
    check(home, soon, (timezone.now() - NIGHT) // timedelta(minutes=1) - 40)
    client.force_login(home.nurse)

    page = client.get(reverse("rounds", args=[home.ward.pk])).text

    assert f'data-due="{soon.pk}"' in page
    assert "1 will be due soon." in page
    assert "is due" not in page


def test_the_pages_and_the_sweep_make_as_many_queries_for_60_residents_as_for_5(home, client):
    now = timezone.now()
    client.force_login(home.nurse)

    def count(more):
        for number in range(more):
            resident = on_rounds(home, now=now - timedelta(minutes=50 + 30 * (number % 2)))
            note = notes.add_note(resident, "Ate well", by=home.nurse, now=now)
            notes.correct_note(note, "Ate little", by=home.nurse, now=now)
        pages = [reverse(name, args=[home.ward.pk]) for name in ("rounds", "handover")]
        overdue.raise_due(now=now)
        client.get(pages[0])
        with CaptureQueriesContext(connection) as queries:
            overdue.raise_due(now=now)
            assert [client.get(page).status_code for page in pages] == [200, 200]
        return len(queries)

    assert count(5) == count(55)
