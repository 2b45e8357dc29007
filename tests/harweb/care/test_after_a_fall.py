from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from harweb.alerts import actions
from harweb.alerts.models import Alert, Spell
from harweb.alerts.rules.base import OFF, Reason
from harweb.amendments.alerts import void_fall
from harweb.care import checks, falls, follow_up, rounds_list
from harweb.care.models import FallRecord
from harweb.privacy import retention
from harweb.reports import fall_story
from harweb.reports.staff_word import times_down
from harweb.reports.timeline import timelines
from harweb.residents import admissions
from pipeline.activities import DOWN
from pipeline.errors import InputError
from tests.harweb.forms.browsing import browser, form_at, forms_of
from tests.home import NIGHT, Home, later

WHOLE = {"place": "bathroom", "witnessed": "no", "head_struck": "unknown", "injury": "minor"}


@pytest.fixture
def resident(home):
    resident = home.resident("Ada Test", signal=None)
    home.plan(resident, not_monitored=(OFF, 900))
    return resident


def fall_of(home, resident, at=NIGHT):
    return actions.record_missed_fall(resident, at, "", by=home.nurse, now=at)


@pytest.fixture
def record(home, resident):
    return falls.save_record(fall_of(home, resident), WHOLE, by=home.nurse, now=NIGHT)


def observe(home, record, minutes=0):
    series = falls.start_observations(record, by=home.nurse, now=later(minutes=minutes))
    return [(at - NIGHT) / timedelta(hours=1) for at in series.times]


def next_observation(home, minutes):
    [stop] = rounds_list.stops(home.ward, now=later(minutes=minutes))
    due = [d.due_at for d in stop.duties if d.task == "observation" and d.due_at]
    return (due[0] - NIGHT) // timedelta(minutes=1) if due else None


def test_a_record_is_begun_by_one_nurse_and_finished_by_another(home, resident):
    fall = fall_of(home, resident, timezone.now())
    url = reverse("fall_record", args=[fall.pk])
    night, day = browser(home.nurse), browser(colleague := home.staff("caregiver"))
    assert url in night.get(reverse("rounds", args=[home.ward.pk])).text

    form_at(night, url).send(night, witnessed="no", account="Found by the bed.\r\nHelped up.")
    assert "A finished record says" in form_at(day, url).send(day, "Finish the record").text
    form_at(day, url).send(day, "Finish the record", **WHOLE, told=["family", "doctor"])

    record = FallRecord.objects.get()
    assert (record.account, record.told) == ("Found by the bed.\nHelped up.", ["doctor", "family"])
    assert (record.finished_by, follow_up.to_record(home.ward, now=timezone.now())) == (
        colleague,
        [],
    )
    assert [revision.by for revision in record.revisions.all()] == [home.nurse, colleague]


def test_two_people_with_the_record_open_lose_no_answer(home, resident):
    url = reverse("fall_record", args=[fall_of(home, resident, timezone.now()).pk])
    one, other = browser(home.nurse), browser(home.staff("caregiver"))
    first, second = form_at(one, url), form_at(other, url)

    first.send(one, injury="moderate", causes=["dizzy"], account="Two\r\nlines")
    forms_of(second.send(other, place="corridor"))[-1].send(other)

    found = FallRecord.objects.values_list("injury", "causes", "place", "account").get()
    assert found == ("moderate", ["dizzy"], "corridor", "Two\nlines")


def test_a_finished_record_is_changed_only_with_a_reason_and_keeps_its_old_answer(home, record):
    who = {"by": home.nurse, "now": later(60)}
    falls.save_record(record.alert, {}, finish=True, **who)

    with pytest.raises(InputError, match="Say why"):
        falls.save_record(record.alert, {"injury": "severe"}, **who)
    falls.save_record(record.alert, {"injury": "severe"}, reason="X-ray", **who)

    page = browser(home.nurse).get(reverse("alert", args=[record.alert_id])).text
    assert "<s>Minor injury</s> Severe injury" in page
    assert "X-ray" in page


def test_a_fall_in_a_shared_room_is_given_to_whoever_fell(home, resident):
    room = resident.stay.room
    where = {"ward": home.ward, "room": room}
    down = Spell.objects.create(
        kind="down", earliest_at=NIGHT, started_at=NIGHT, ended_at=later(90), **where
    )
    fall = Alert.objects.create(
        kind="fall", spell=down, occurred_at=NIGHT, raised_at=NIGHT, **where
    )

    with pytest.raises(InputError, match="Say who fell"):
        falls.save_record(fall, {}, resident=home.resident(signal=None), by=home.nurse, now=NIGHT)
    falls.save_record(fall, {}, resident=resident, by=home.nurse, now=NIGHT)

    assert resident.alerts.get() == fall
    assert [s.seconds for s in times_down([resident.pk], NIGHT, later(600))[resident.pk]] == [90]


@pytest.mark.parametrize("wears_a_sensor", [False, True])
def test_a_fall_that_is_given_to_someone_enters_their_account_and_timeline(home, wears_a_sensor):
    fallen = home.resident(signal="imu" if wears_a_sensor else None)
    admissions.admit("Room-mate", fallen.stay.room, at=home.since)
    if wears_a_sensor:
        home.say(fallen.sensor, [("lying", 100)])
    radar = home.sensor("uwb", room=fallen.stay.room)
    now = home.say(radar, [("walking", 20), ("fall", 40), ("walking", 40)])

    falls.save_record(Alert.objects.get(), {}, resident=fallen, by=home.nurse, now=now)

    [spans] = timelines([fallen.pk], NIGHT, now, now=now).values()
    assert [(s.start, s.end) for s in spans if s.activity == DOWN] == [(later(20), later(60))]
    in_bed = fallen.spells.filter(kind="in_bed").order_by("started_at")
    assert [spell.ended_at for spell in in_bed] == [later(20), None] * wears_a_sensor


@pytest.mark.parametrize(
    ("witnessed", "head_struck", "offered"),
    [("no", "", True), ("yes", "yes", True), ("yes", "unknown", True), ("yes", "no", False)],
)
def test_observations_are_offered_unless_a_blow_to_the_head_is_ruled_out(
    home, resident, witnessed, head_struck, offered
):
    fall, nurse = fall_of(home, resident, timezone.now()), browser(home.nurse)
    form = form_at(nurse, reverse("fall_record", args=[fall.pk]))

    page = nurse.get(form.send(nurse, witnessed=witnessed, head_struck=head_struck).url)

    assert ("Put 18 observations on the rounds list" in page.text) == offered


def test_observations_are_half_hourly_then_hourly_then_two_hourly_to_24_hours(home, record):
    assert observe(home, record) == [0, 0.5, 1, 1.5, 2, 3, 4, 5, 6, *range(8, 25, 2)]
    assert observe(home, record, 5)[0] == 0


def test_a_ward_sets_its_own_steps_and_a_late_start_is_still_timed_from_the_fall(home, record):
    manager = browser(home.staff("manager"))
    form = form_at(manager, reverse("observation_plan", args=[home.ward.pk]))
    assert "ending later" in form.send(manager, **{"until_hours-1": 1}).text

    form.send(manager, **{"until_hours-1": 4, "every_minutes-2": "", "until_hours-2": ""})

    assert observe(home, record, 84) == [1.4, 2, 3, 4]


def test_an_observation_is_due_at_its_time_whatever_plain_checks_are_made(home, record):
    def tap(task, minutes):
        checks.record_check(record.resident, task, by=home.nurse, now=later(minutes=minutes))
        return next_observation(home, minutes)

    observe(home, record)
    taps = [("observation", 1), ("observation", 10), ("check", 29), ("observation", 32)]
    assert [tap(*one) for one in taps] == [30, 30, 30, 60]
    for minutes in (70, 100):
        home.sweep(later(minutes=minutes))
    assert home.kinds() == ["fall", "observation_overdue"]

    assert tap("observation", 105) == 120
    assert home.ward.alerts.first().is_closed
    results = record.resident.rounds.values_list("result", flat=True)
    assert list(results) == ["on_time", "on_time", "missed", "late"]


def test_observations_wait_while_they_are_in_hospital_and_follow_a_move(home, record):
    observe(home, record)
    away = timedelta(minutes=200)
    actions.pause_alerts(record.resident, Reason.AWAY, away, by=home.nurse, now=later(minutes=5))
    home.sweep(later(minutes=100))

    assert [next_observation(home, minutes) for minutes in (100, 206)] == [None, 205]
    assert home.kinds() == ["fall"]
    admissions.move(record.resident, (oak := Home("Oak")).room(), now=later(minutes=210))
    assert next_observation(oak, 211) == 210


@pytest.mark.parametrize("how", ["stopped", "voided"])
def test_observations_end_when_they_are_stopped_or_the_fall_is_void(home, record, how):
    observe(home, record)

    if how == "stopped":
        falls.stop_observations(record, "Seen by the doctor", by=home.nurse, now=later(60))
    else:
        void_fall(record.alert_id, "Wrong person", by=home.nurse, now=later(60))
    home.sweep(later(minutes=60))

    assert (next_observation(home, 60), home.kinds()) == (None, ["fall"])


def test_an_action_is_in_the_handover_until_it_is_done(home, record):
    action = falls.add_action(record, "Review medicines", "Dr Test", by=home.nurse, now=NIGHT)
    nurse, url = browser(home.nurse), reverse("handover", args=[home.ward.pk])
    assert "Review medicines" in nurse.get(url).text

    falls.complete_action(action, by=home.nurse, now=later(60))

    assert "Review medicines" not in nurse.get(url).text


@pytest.mark.parametrize(("then", "source"), [("walking", "sensor"), ("lying", "closed")])
def test_the_incident_has_the_minutes_before_and_the_time_on_the_floor(home, then, source):
    resident = home.resident(signal="imu")
    seen = checks.record_check(resident, by=home.nurse, now=later(minutes=-20))
    script = [("lying", 60), ("sitting_on_bed", 20), ("walking", 10), ("fall", 2)]
    script += [("lying", 118), (then, 30)]
    end = home.say(resident.sensor, script)
    fall = resident.alerts.get(kind="fall")
    home.resolve(fall, end)
    fall = resident.alerts.get(kind="fall")

    before = fall_story.minutes_before(fall, now=end)
    assert [step.activity for step in before.steps] == ["unknown", *(s[0] for s in script[:3])]
    assert before.last_check == seen
    floor = fall_story.on_the_floor(fall, None, end)
    assert floor == fall_story.Floor(120 if source == "sensor" else 150, source)
    record = falls.save_record(fall, {"floor_minutes": 5}, by=home.nurse, now=end)
    assert fall_story.on_the_floor(fall, record, end) == fall_story.Floor(300, "staff")


def test_a_fall_with_a_record_outlives_the_retention_of_closed_alerts(home, record):
    retention.set_periods({"alerts": 30}, by=home.nurse, now=NIGHT)
    retention.expire(now=NIGHT + timedelta(100))
    assert FallRecord.objects.exists()

    retention.set_periods({"care": 90}, by=home.nurse, now=NIGHT)
    for _ in range(2):
        retention.expire(now=NIGHT + timedelta(100))
    assert not Alert.objects.exists()
