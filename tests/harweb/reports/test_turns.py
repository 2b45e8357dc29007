from datetime import timedelta

from django.utils import timezone

from harweb.reports import tasks
from harweb.reports.models import Day, MonitoredShare
from tests.home import NIGHT


def test_in_a_large_home_a_new_day_is_summed_at_once_and_old_ones_in_turns(home, monkeypatch):
    monkeypatch.setattr(tasks, "AT_ONCE", 2)
    for _ in range(3):
        home.resident()

    def summed_after(minutes):
        Day.objects.update(in_bed_hours=-1)
        monkeypatch.setattr(timezone, "now", lambda: NIGHT + timedelta(minutes=minutes))
        tasks.summarise_days()
        return set(Day.objects.filter(in_bed_hours=0).values_list("resident", flat=True))

    everyone, first, second = map(summed_after, (0, 10, 20))

    assert (len(everyone), MonitoredShare.objects.count()) == (3, 3)
    assert (first | second, first & second) == (everyone, set())
