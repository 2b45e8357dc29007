"""Times on the two nights when the clocks change, in Berlin."""

from datetime import UTC, date, datetime, timedelta

import pytest

from harweb.core.spans import Span, day_bounds
from harweb.dashboard import charts, device_charts
from harweb.dashboard.views.timeline import MissedFallForm
from harweb.faults.evidence import Evidence
from harweb.reports import nights


@pytest.mark.parametrize(("fold", "hour"), [("0", 0), ("1", 1)])
def test_a_time_that_comes_twice_is_asked_about_and_then_taken(fold, hour):
    typed = {"at": "2026-10-25T02:30"}
    asked, answered = MissedFallForm(typed), MissedFallForm(typed | {"at_fold": fold})

    assert "comes twice" in asked.errors["at"][0]
    assert "hidden" not in str(asked["at"])
    assert answered.is_valid()
    assert answered.cleaned_data["at"] == datetime(2026, 10, 25, hour, 30, tzinfo=UTC)
    assert f'value="{fold}" selected' in str(answered["at"])


def test_a_time_that_never_comes_is_refused_with_its_cause():
    form = MissedFallForm({"at": "2026-03-29T02:30"})

    assert "no such time" in form.errors["at"][0]
    assert "hidden" in str(form["at"])


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 29), 5), (date(2026, 10, 25), 7)])
def test_a_night_that_ends_at_six_is_drawn_to_six(day, hours):
    start = day_bounds(day)[0].astimezone(UTC)

    night = Span(start, start + timedelta(hours=hours), "lying", "")
    [bars] = charts.nights([night], {day: nights.bounds(day)})["data"]

    assert (bars["base"], bars["x"]) == ([12], [6])


def test_a_devices_chart_says_the_time_on_the_wall_as_the_clocks_go_back():
    start, end = (datetime(2026, 10, 25, *at, tzinfo=UTC) for at in ((0, 45), (1, 15)))

    [(_, figure)] = device_charts.figures(Evidence(start, end, None, [], None, [(end, 2)]), [])

    [line], axis = figure["data"], figure["layout"]["xaxis"]
    assert line["x"] == [axis["range"][1]] == ["2026-10-25 03:15:00.000"]
    assert (line["hovertext"], axis["labelalias"]["25 03:15"]) == (["02:15:00"], "02:15")
