import pytest
from django.db import connection

from harweb.monitoring.recognise import recognise_pending
from recognition.attribution import tenures_since
from tests.home import NIGHT, acted, cut, end_of


@pytest.mark.parametrize("count", [1, 8])
def test_an_uneventful_round_reads_in_ten_queries_however_many_sensors(home, count):
    sensors = [home.resident().sensor for _ in range(count)]
    taken = []

    def note(execute, sql, *rest):
        taken.append(sql)
        return execute(sql, *rest)

    for samples in cut(acted([("lying", 20)], NIGHT), 10)[:2]:
        for sensor in sensors:
            home.post(sensor, samples, now=end_of(samples))
        taken.clear()
        with connection.execute_wrapper(note):
            assert recognise_pending(now=end_of(samples)) == count

    assert sum(sql.startswith("SELECT") for sql in taken) == 10
    assert len(taken) <= 20


def test_fixed_sensors_are_attributed_together(home, django_assert_num_queries):
    radars = [home.sensor("uwb", room=home.room()) for _ in range(4)]

    with django_assert_num_queries(2):
        tenures = tenures_since(radars, NIGHT)

    assert [[own.room_id for own in tenures[r.pk]] for r in radars] == [[r.room_id] for r in radars]
