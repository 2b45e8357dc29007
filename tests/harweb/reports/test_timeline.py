from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harweb.alerts import actions
from harweb.alerts.rules.base import Reason
from harweb.core.spans import Span, day_bounds, flatten, local_moment
from harweb.dashboard import charts
from harweb.reports import days, handover
from harweb.reports.timeline import gaps_by_cause, monitored_share, timelines
from harweb.residents import admissions
from recognition.models import Episode
from tests.home import NIGHT, Home, later

SPANS = st.lists(st.tuples(st.integers(-5, 45), st.integers(0, 15)), max_size=5)


@given(st.lists(SPANS, max_size=4))
def test_each_second_shows_the_top_layer_that_covers_it(layers):
    spans = [[Span(later(a), later(a + n), str(i)) for a, n in own] for i, own in enumerate(layers)]

    shown = flatten(spans, later(0), later(40))

    for second in range(40):
        covering = [
            str(i) for i, own in enumerate(layers) if any(a <= second < a + n for a, n in own)
        ]
        assert [s.activity for s in shown if s.start <= later(second) < s.end] == covering[:1]


def write(resident, activity, start, end):
    Episode.objects.create(
        resident=resident,
        sensor=resident.sensor,
        room=resident.stay.room,
        activity=activity,
        started_at=start,
        ended_at=end,
        confidence=0.5,
    )


def test_every_gap_has_its_cause_and_time_away_counts_neither_way(home):
    resident, minute = home.resident(), lambda n: later(minutes=n)
    write(resident, "lying", minute(0), minute(30))
    write(resident, "unknown", minute(30), minute(35))
    actions.pause_alerts(
        resident, Reason.AWAY, timedelta(minutes=20), by=home.nurse, now=minute(45)
    )
    admissions.take_back(resident.assignments.get(), now=minute(65))

    [spans] = timelines([resident.pk], NIGHT, minute(80), now=minute(90)).values()

    assert gaps_by_cause(spans) == [
        ("Away", 1200),
        ("No sensor assigned", 900),
        ("Sensor silent", 600),
        ("Activity not recognised", 300),
    ]
    assert monitored_share(spans) == 0.5


@pytest.mark.parametrize(
    ("day", "hours", "ticks"),
    [
        (date(2026, 3, 29), 23, ["01:00", "03:00", "04:00"]),
        (date(2026, 10, 25), 25, ["01:00", "02:00", "02:00"]),
    ],
)
def test_a_day_on_which_the_clocks_change_has_its_true_length(db, day, hours, ticks):
    start, end = day_bounds(day)
    resident = Home(since=start).resident()
    write(resident, "lying", start, start + timedelta(hours=6))
    write(resident, "sitting_on_chair", start + timedelta(hours=6), end)

    summary = days.summarise(resident, day, now=end)
    [spans] = timelines([resident.pk], start, end, now=end).values()
    figure = charts.timeline(spans, [], [], start, end)

    assert (summary.monitored_hours, summary.in_bed_hours) == (hours, 6)
    assert figure["data"][0]["x"] == [6 * 3600 * 1000]
    said = figure["layout"]["xaxis"]["labelalias"]
    assert [said[f"{day.day} 0{hour}:00"] for hour in (1, 2, 3)] == ticks


def live_days(risings_by_day):
    first = date(2026, 1, 1)
    home = Home(since=local_moment(first))
    resident = home.resident(taught=False)
    for number, risings in enumerate(risings_by_day):
        start, end = day_bounds(first + timedelta(number))
        for n in range(risings):
            write(resident, "lying", start, start := start + timedelta(minutes=40))
            left, start = start, start + timedelta(minutes=1 + n % 2)
            write(resident, "walking", left, start)
            resident.spells.create(
                kind="out_of_bed", ward=home.ward, earliest_at=left, started_at=left, ended_at=start
            )
        write(resident, "lying", start, end)
    days.bring_up_to_date(resident, now=end)
    return resident, end


@pytest.mark.parametrize(("lately", "notices"), [([4, 5, 4, 4, 5], 1), ([1, 1, 6, 1, 0], 0)])
def test_a_lasting_change_gives_one_quiet_notice_and_one_bad_night_none(db, lately, notices):
    resident, now = live_days([1, 0, 1, 2, 1, 1, 0, 1, 1, 2, *lately])

    days.notice_changes(resident, now=now)
    said = [alert.detail for alert in resident.alerts.all()]
    resident.alerts.update(phrase="In other words")
    days.notice_changes(resident, now=now + timedelta(hours=1))

    assert [day.night_risings for day in resident.days.all()][-5:] == lately
    assert resident.alerts.count() == notices
    for notice, detail in zip(resident.alerts.all(), said, strict=True):
        assert detail.startswith("Night risings: about 4 a night")
        assert (notice.priority, notice.calls_for_someone) == ("low", False)


def test_the_shift_just_ended_may_have_begun_yesterday():
    start, end = handover.shift_before(datetime(2026, 1, 14, 6, 5, tzinfo=UTC))

    assert (start, end) == (
        datetime(2026, 1, 13, 21, tzinfo=UTC),
        datetime(2026, 1, 14, 6, tzinfo=UTC),
    )
