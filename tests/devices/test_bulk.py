import pytest

from devices import bulk
from devices.models import Room


@pytest.mark.parametrize("count", [0, 1, 2])
def test_written_ids_find_just_their_rows(home, count):
    wanted = [home.room() for _ in range(3)][:count]

    assert set(Room.objects.filter(pk__in=bulk.ids(room.pk for room in wanted))) == set(wanted)


def test_only_whole_numbers_are_written_into_a_statement():
    with pytest.raises(ValueError, match="format"):
        bulk.ids(["1) OR (1"])
