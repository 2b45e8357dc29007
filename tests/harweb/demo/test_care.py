from datetime import timedelta

from harweb.accounts.models import User
from harweb.care import overdue, rounds_list
from harweb.demo import care, history
from harweb.reports import figures
from harweb.reports.period import Period
from harweb.residents import admissions
from tests.home import NIGHT, Home


def test_the_demo_has_past_falls_and_rounds_that_are_due_soon_even_after_a_restart(db):
    home = Home(since=NIGHT - timedelta(30))
    User.objects.create_user(history.COLLEAGUE)
    for number in range(12):
        resident = admissions.admit(f"R{number}", home.room(), at=home.since, simulated=True)
        sensor = home.sensor("rfid" if number == 4 else "imu")
        admissions.assign_sensor(resident, sensor, at=home.since)
    care.build(home.ward, now=NIGHT)

    for now in (NIGHT, NIGHT + timedelta(3)):
        care.catch_up(home.ward, now=now)
        overdue.raise_due(now=now)
        assert any(stop.is_listed for stop in rounds_list.stops(home.ward, now=now))
        assert set(home.kinds()) == {"fall"}

    report = figures.report(home.ward, Period.of(last=NIGHT.date()), now=now)
    assert (report.falls[-1].falls, report.fall_patterns.on_the_floor.known) == (6, 6)
    assert 0.8 < report.rounds[0].share_on_time < 1
