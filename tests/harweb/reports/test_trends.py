import csv
import json
from datetime import time, timedelta

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone
from fhir.resources.R4B.observation import Observation

from harweb.alerts import actions
from harweb.care import notes
from harweb.core.spans import local_moment
from harweb.reports import nights, trends
from tests.home import NIGHT, Home, later

TODAY = timezone.localdate(NIGHT)


@pytest.fixture
def home(db, client):
    with time_machine.travel(later(hours=8)):
        home = Home(since=NIGHT - timedelta(400))
        client.force_login(home.staff("manager"))
        yield home


def with_days(home, name, steps, to_bed=None):
    """Give someone these days' steps up to yesterday. None is a day too little seen."""
    resident = home.resident(name, signal=None)
    for back, count in enumerate(reversed(steps), 1):
        start, end = nights.bounds(day := TODAY - timedelta(back))
        own = {"date": day, "started_at": start, "ended_at": end}
        resident.mobility.create(worn_hours=13, steps=count, **own)
        if to_bed:
            at = local_moment(day) + timedelta(hours=to_bed[back % len(to_bed)])
            figures = {"to_bed_at": at, "in_bed_hours": 8.5, "risings": 2}
            resident.nights.create(summed_at=end, monitored_share=1, **figures, **own)
    return resident


USUAL = [3000, 3200, 3400, 3600] * 5


def test_the_ward_list_leads_with_the_most_changed_and_never_calls_the_unseen_unchanged(
    home, client, django_assert_num_queries
):
    with_days(home, "Steady", USUAL + USUAL[:7])
    with_days(home, "One bad day", USUAL + USUAL[:6] + [100])
    with_days(home, "Slower", USUAL + [2400] * 7)
    with_days(home, "Unseen", USUAL + [None] * 7)
    with_days(home, "New", USUAL[:9])
    with_days(home, "Stopped", USUAL + [0] * 7)

    with django_assert_num_queries(4):
        rows = trends.who_has_changed(home.ward)
    page = client.get(reverse("ward_trends", args=[home.ward.pk])).text

    names = [row.stay.resident.name for row in rows]
    assert names == ["Stopped", "Slower", "Unseen", "New", "Steady", "One bad day"]
    assert "<b>Steps: 2,400</b>; usually 3,000 to 3,600" in page
    assert (page.count("No clear change"), page.count("Can’t tell")) == (2, 2)  # noqa: RUF001


def figure_of(page, name):
    script = page.partition(f'id="{name}"')[2].partition('application/json">')[2]
    return json.loads(script.partition("</script>")[0])


def test_a_day_without_a_figure_is_a_hole_in_the_chart_and_in_the_csv(home, client):
    resident = with_days(home, "Walker", [*USUAL, 0, None, 2500], to_bed=[-0.5, 0.5])
    url = reverse("trends", args=[resident.pk])

    chart = figure_of(client.get(url, {"days": 4}).text, "steps")
    rows = list(csv.DictReader(client.get(url, {"days": 4, "csv": ""}).text[1:].splitlines()))

    assert chart["data"][0]["y"] == [0, None, 2500, None]
    assert [row["steps"] for row in rows] == ["0", "", "2500", ""]
    assert [row["night_to_bed_at"] for row in rows] == ["00:30", "23:30", "00:30", ""]
    assert "Usually 23:30 to 00:30" in client.get(url).text


def test_falls_notes_and_changes_of_plan_are_marked_and_a_note_stays_text(home, client):
    resident, who = with_days(home, "Walker", USUAL), {"by": home.nurse}
    actions.record_missed_fall(resident, later(hours=-48), "", now=NIGHT, **who)
    wrong = notes.add_note(resident, "Wrong person", now=later(hours=-24), **who)
    notes.correct_note(wrong, "<a href='x'>Tired</a>", now=later(hours=-23), **who)
    for _ in range(2):
        home.plan(resident, now=NIGHT, bed_exit=("low", 7))

    page = client.get(reverse("trends", args=[resident.pk]), {"days": 5}).text

    _, note, plan, fall = figure_of(page, "steps")["data"]
    assert (fall["x"], note["x"], plan["x"]) == ([2], [3], [4])
    assert "&lt;a href" in note["hovertext"][0]
    assert "1 change of the care plan" in page
    assert "Wrong person" not in page


@pytest.mark.parametrize(
    "asked", [{"first": "2024-01-01"}, {"first": "2026-01-09", "last": "2026-01-02"}, {"days": "x"}]
)
def test_a_range_that_cannot_be_shown_gives_the_page_and_no_file(home, client, asked):
    url = reverse("trends", args=[with_days(home, "Walker", USUAL).pk])

    page = client.get(url, asked | {"csv": ""})

    assert page.context["form"].errors
    assert page.context["period"].last == TODAY


def test_last_night_is_no_trend_until_it_is_over(home):
    resident = with_days(home, "Walker", USUAL, to_bed=[-2])
    start, end = nights.bounds(TODAY)
    so_far = {"summed_at": local_moment(TODAY, time(6)), "monitored_share": 1, "in_bed_hours": 7}
    resident.nights.create(date=TODAY, started_at=start, ended_at=end, **so_far)

    [own] = trends.trends([resident.pk], trends.Period.of()).values()

    assert {max(trend.values) for trend in own} == {TODAY - timedelta(1)}


def test_the_pack_the_api_and_fhir_have_the_same_figures(home, client):
    resident = with_days(home, "Walker", [2500, 2500, 2500, None], to_bed=[-2])
    asked = {"patient": resident.pk, "date": "ge2026-01-12T13:00"}

    def observations(code):
        found = client.get("/api/v1/fhir/Observation", asked | {"code": code}).json()["entry"]
        assert all(Observation.model_validate(entry["resource"]) for entry in found)
        return [entry["resource"] for entry in found]

    [night], [unseen] = observations("103213-5"), observations("http://loinc.org|41950-7")
    asked["date"] = "2026-01-11T20:00"
    [seen] = observations("mobility")

    assert night["valueQuantity"].items() >= {"value": 8.5, "code": "h"}.items()
    parts = {part["code"]["coding"][0]["code"]: part for part in night["component"]}
    assert parts["night_risings"]["valueInteger"] == 2
    assert "dataAbsentReason" in parts["night_bathroom_visits"].keys() & unseen.keys()
    assert seen["valueQuantity"].items() >= {"value": 2500, "code": "{steps}/d"}.items()
    assert [row["steps"] for row in client.get("/api/v1/mobility/").json()["results"]][-2:] == [
        2500,
        None,
    ]
    assert client.get("/api/v1/nights/").json()["results"][0]["in_bed_hours"] == 8.5
    assert '"Whole period">2,500<' in client.get(reverse("pack", args=[resident.pk])).text
