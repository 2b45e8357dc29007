from datetime import time

import pytest
from django.urls import reverse

from harweb.alerts.models import CarePlan
from harweb.alerts.presets import PRESETS
from harweb.alerts.rules import PLAN_RULES, RULES
from harweb.alerts.rules.base import LOG, LOW, MEDIUM, OFF, Setting
from harweb.alerts.rules.sentences import sentence
from tests.harweb.forms.browsing import browser, form_at
from tests.home import GETS_UP, later


def test_every_rule_says_what_it_is_for_and_every_value_that_it_is_set_to():
    for rule in PLAN_RULES:
        assert rule.purpose, rule.name
        for delay_s in {rule.least_delay_s, rule.most_delay_s}:
            said = sentence(rule, Setting(LOW, delay_s, time(21, 15), time(6, 45)))
            assert "Low alarm" in said, rule.name
            assert "from 21:15 to 06:45" in said, rule.name
            assert any(unit in said for unit in ("second", "minute", "hour")) == bool(delay_s), said


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        (Setting(MEDIUM), "Medium alarm when they leave the bed, day and night."),
        (Setting(LOG, 90), "Silent log entry when they have been out of bed for 90 seconds, day"),
        (Setting(LOW, 60), "Low alarm when they have been out of bed for 1 minute, day"),
        (Setting(OFF, 60), "Turned off."),
    ],
)
def test_a_rule_reads_as_a_sentence(setting, said):
    assert sentence(RULES["bed_exit"], setting).startswith(said)


def test_the_night_preset_sounds_for_an_exit_at_night_and_not_by_day(home):
    resident = home.resident()
    home.plan(resident, **PRESETS["night"].settings)

    home.act(resident, GETS_UP, later(hours=-10))
    assert home.kinds() == []
    home.act(resident, GETS_UP)
    assert home.kinds() == ["bed_exit"]


def test_a_preset_leaves_their_rounds_alone(client, home):
    resident, nurse, turning = home.resident(signal=None), browser(home.nurse), Setting(LOW, 7200)
    home.plan(resident, repositioning_overdue=turning)
    kept = {"repositioning_overdue": turning}

    form_at(nurse, reverse("care_plan", args=[resident.pk]) + "?preset=high").send(nurse)
    assert CarePlan.objects.get().settings == PRESETS["high"].settings | kept
    url, headers = f"/api/v1/residents/{resident.pk}/plan/", home.bearer(home.nurse)
    client.patch(url, {"preset": "night"}, "application/json", headers=headers)
    assert CarePlan.objects.get().settings == PRESETS["night"].settings | kept


def test_all_day_is_a_choice_and_equal_times_are_a_mistake(home):
    resident, nurse = home.resident(signal=None), browser(home.nurse)
    url = reverse("care_plan", args=[resident.pk])

    page = form_at(nurse, url).send(nurse, **{"left_room-end": "22:00"})
    assert "Give two different times" in page.text
    assert page.text.count('class="rule" open') == 1
    assert not CarePlan.objects.exists()

    form_at(nurse, url).send(nurse, **{"left_room-hours": "all", "bed_exit-hours": "some"})
    saved = CarePlan.objects.get().settings
    assert saved["left_room"] == Setting(MEDIUM, 300)
    assert saved["bed_exit"] == Setting(MEDIUM, 0, time(22), time(7))
