import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from harweb.alerts import actions
from harweb.alerts.models import Alert
from harweb.alerts.rules.base import LOW
from harweb.amendments.alerts import void_fall
from harweb.care import checks, falls
from harweb.core.spans import local_moment
from harweb.dashboard.fall_rates import rate
from harweb.dashboard.views.reports import PARTS, TABLES
from harweb.reports import figures
from harweb.reports.alert_accuracy import Errors, by_kind_of_sensor
from harweb.reports.fall_patterns import OnTheFloor, Tally
from harweb.reports.period import Period
from harweb.reports.rounds_done import RoundsDone
from harweb.residents import admissions
from tests.home import NIGHT, Home, later

JANUARY = Period(date(2026, 1, 1), date(2026, 1, 31))
AFTERWARD = datetime(2027, 1, 1, tzinfo=UTC)


def fell(home, resident, at, **answers):
    fall = actions.record_missed_fall(resident, at, "", by=home.nurse, now=at)
    if answers:
        falls.save_record(fall, answers, by=home.nurse, now=at)
    return fall


def raised(resident, moments, kind="bed_exit", outcome="real", state="resolved"):
    where = {"ward": resident.ward, "room": resident.stay.room, "resident": resident}
    what = {"kind": kind, "outcome": outcome, "state": state, "priority": "medium"}
    Alert.objects.bulk_create(
        Alert(occurred_at=at, raised_at=at, **where, **what) for at in moments
    )


def test_a_rate_of_falls_has_the_limits_of_the_published_poisson_table():
    found = [rate(figures.Falls("", n, 0, 1000, n)) for n in (0, 1, 10)]

    assert found == [(0, 0, 3.7), (1, 0, 5.6), (10, 4.8, 18.4)]


def test_the_page_gives_no_rate_for_a_few_days_and_a_range_for_more(home, client):
    fell(home, home.resident(signal=None), NIGHT)
    client.force_login(home.staff("manager"))

    def page(days):
        period = {"first": NIGHT.date() - timedelta(2), "last": NIGHT.date() + timedelta(days)}
        return client.get(reverse("reports", args=[home.ward.pk]), period).text

    assert "too few resident-days for a rate" in page(12)
    assert "the usual rate could be anything from" in page(60)


def test_falls_are_counted_by_hour_place_injury_and_resident_where_they_happened(home):
    ada, ben = home.resident("Ada", signal=None), home.resident("Ben", signal=None)
    fell(home, ada, NIGHT, place="bathroom", injury="minor", floor_minutes=90)
    fell(home, ada, later(hours=24), place="bathroom", injury="none", floor_minutes=10)
    fell(home, ben, later(hours=13))
    wrong = fell(home, ben, later(hours=14), place="stairs", injury="severe", floor_minutes=200)
    void_fall(wrong.pk, "Wrong person", by=home.nurse, now=later(hours=15))
    admissions.move(ada, (oak := Home("Oak")).room(), now=later(hours=30))

    found = figures.report(home.ward, JANUARY, now=AFTERWARD).fall_patterns

    assert {row.hour: row.falls for row in found.by_hour if row.falls} == {2: 2, 15: 1}
    assert found.by_place == [Tally("bathroom", 2), Tally("not_recorded", 1)]
    assert found.by_injury == [Tally("none", 1), Tally("minor", 1), Tally("not_recorded", 1)]
    assert [(r.name, r.falls, r.injured) for r in found.by_resident] == [
        ("Ada", 2, 1),
        ("Ben", 1, 0),
    ]
    assert (found.repeat_fallers, found.on_the_floor) == (1, OnTheFloor(2, 3000, 5400, 1))
    assert figures.report(oak.ward, JANUARY, now=AFTERWARD).fall_patterns.by_resident == []


def test_night_alerts_go_by_the_homes_clock_through_both_changes_of_the_year(home):
    resident, rng = home.resident(signal=None), random.Random(1)
    period = Period(date(2026, 3, 20), date(2026, 11, 5))
    days = [
        date(2026, 3, 28),
        date(2026, 3, 29),
        date(2026, 7, 1),
        date(2026, 10, 24),
        date(2026, 10, 25),
    ]
    moments = [
        local_moment(rng.choice(days)) + timedelta(0, 60 * rng.randrange(1440) + 30)
        for _ in range(400)
    ]
    raised(resident, moments)
    raised(resident, moments[:50], state="logged", outcome="")
    raised(resident, moments[:50], kind="check_overdue")

    [row] = figures.report(home.ward, period, now=AFTERWARD).night_alerts

    by_night = sum(not 7 <= timezone.localtime(at).hour < 22 for at in moments)
    assert (row.night_alerts, row.nights, row.a_night) == (by_night, 231, round(by_night / 231, 1))


def test_part_of_a_night_gives_no_rate(home):
    resident = admissions.admit("New", home.room(), at=NIGHT)
    raised(resident, [later(60)])

    [row] = figures.report(home.ward, JANUARY, now=later(hours=10)).night_alerts

    assert (row.nights, row.night_alerts, row.a_night) == (0.6, 1, None)


def test_the_rules_most_often_false_link_to_the_plan_of_whoever_has_most(home, client):
    ada, ben = home.resident("Ada", signal=None), home.resident("Ben", signal=None)
    raised(ada, [NIGHT] * 4)
    raised(ada, [NIGHT], outcome="false")
    raised(ben, [NIGHT] * 3, outcome="false")
    raised(ada, [NIGHT] * 2, "chair_exit", "false")
    client.force_login(home.staff("manager"))

    page = client.get(
        reverse("reports", args=[home.ward.pk]), JANUARY._asdict() | {"part": "alerts"}
    )

    rows = page.context["report"].false_alarms
    assert [(r.rule, r.false, r.raised, r.mostly_name) for r in rows] == [
        ("bed_exit", 4, 8, "Ben"),
        ("chair_exit", 2, 2, "Ada"),
    ]
    assert f"{reverse('care_plan', args=[ben.pk])}#bed_exit" in page.text


def test_rounds_that_nobody_made_count_against_those_on_time(home):
    resident = home.resident(signal=None)
    home.plan(resident, NIGHT, check_overdue=(LOW, 3600))
    checks.record_check(resident, by=home.nurse, now=NIGHT)
    home.sweep(later(minutes=195))
    checks.record_check(resident, by=home.nurse, now=later(minutes=200))

    for whose in (home.ward, resident):
        assert figures.report(whose, JANUARY, now=AFTERWARD).rounds == [
            RoundsDone("check", 1, 1, 2, 0.25)
        ]


def test_models_are_added_up_under_their_kind_of_sensor():
    models = [Errors(f"mmwave version {n}", "Fall", 3, 2, 1, n, "mmWave radar") for n in (1, 2)]

    assert by_kind_of_sensor(models) == [Errors("", "Fall", 6, 4, 2, 3)]
    assert models[0].raised == 3


def test_every_table_downloads_and_the_pack_has_the_fall_record(home, client):
    resident = home.resident("=Ada", signal=None)
    fall = fell(home, resident, NIGHT, place="stairs", causes=["footwear"], told=["family"])
    falls.add_action(fall.fall_record, "Buy slippers", "Family", by=home.nurse, now=NIGHT)
    client.force_login(home.staff("manager"))
    url, dates = reverse("reports", args=[home.ward.pk]), JANUARY._asdict()

    files = {name: client.get(url, dates | {"csv": name}).text for name in TABLES}
    pack = client.get(reverse("pack", args=[resident.pk]), dates).text
    told = client.get(reverse("api:ward-report", args=[home.ward.pk]), dates).json()

    assert '"stairs",1' in files["falls_by_place"]
    assert '"\'=Ada",1,0' in files["falls_by_resident"]
    assert all(words in pack for words in ("Footwear", "Family or representative", "Buy slippers"))
    assert told["fall_patterns"]["by_place"] == [{"answer": "stairs", "falls": 1}]


def test_no_part_of_the_report_makes_more_queries_for_60_residents_than_for_5(home, client):
    client.force_login(home.staff("manager"))
    url = reverse("reports", args=[home.ward.pk])

    def count(more):
        for _ in range(more):
            resident = admissions.admit("Test", home.room(), at=home.since)
            raised(resident, [NIGHT], "fall")
            raised(resident, [NIGHT], outcome="false")
        client.get(url)
        with CaptureQueriesContext(connection) as queries:
            pages = [client.get(url, JANUARY._asdict() | {"part": part}) for part in PARTS]
        return len(queries), Counter(page.status_code for page in pages)

    assert count(5) == count(55)
