from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from harweb.alerts.rules.base import LOW, Setting
from harweb.care.timing import next_by_interval

NIGHTS = Setting(LOW, 3600, time(22), time(7))
LONG_AGO = datetime(2025, 1, 1, tzinfo=UTC)


def at(text):
    return timezone.make_aware(datetime.fromisoformat(f"2026-{text}")).astimezone(UTC)


@pytest.mark.parametrize(
    ("last", "due"),
    [
        ("01-14 02:10", "01-14 03:10"),
        ("01-14 05:59", "01-14 06:59"),
        ("01-14 06:00", "01-14 23:00"),
        ("01-14 21:50", "01-14 23:00"),
        ("01-14 22:20", "01-14 23:20"),
    ],
)
def test_the_interval_runs_from_the_last_check_or_the_start_of_the_hours(last, due):
    assert next_by_interval(NIGHTS, at(last), LONG_AGO) == at(due)


@pytest.mark.parametrize(("evening", "count"), [("01-13", 8), ("03-28", 7), ("10-24", 9)])
def test_rounds_are_a_true_hour_apart_on_the_nights_when_the_clocks_change(evening, count):
    times = [at(f"{evening} 22:00")]
    while (due := next_by_interval(NIGHTS, times[-1], LONG_AGO)) < times[0] + timedelta(hours=12):
        times.append(due)

    assert times == [times[0] + timedelta(hours=n) for n in range(count + 1)]


def test_hours_that_are_shorter_than_the_interval_have_one_round():
    setting = Setting(LOW, 4 * 3600, time(2), time(4))

    assert next_by_interval(setting, at("01-13 12:00"), LONG_AGO) == at("01-14 02:00")
    assert next_by_interval(setting, at("01-14 02:00"), LONG_AGO) == at("01-15 02:00")


MOMENTS = st.builds(
    lambda day, minutes: at(f"{day} 00:00") + timedelta(minutes=minutes),
    st.sampled_from(["01-13", "03-28", "10-24"]),
    st.integers(0, 2880),
)
CLOCKS = st.builds(time, st.integers(0, 23), st.sampled_from([0, 30]))


@given(st.integers(10, 1440), CLOCKS, CLOCKS, MOMENTS, st.integers(-3000, 3000))
def test_any_round_is_due_within_its_hours_and_soon(minutes, start, end, last, apart):
    setting, not_before = Setting(LOW, 60 * minutes, start, end), last + timedelta(minutes=apart)

    due = next_by_interval(setting, last, not_before)

    assert setting.covers(due)
    assert last < due <= max(last, not_before) + timedelta(hours=49)
    assert due >= not_before
