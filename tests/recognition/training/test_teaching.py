from itertools import pairwise

import pytest
import time_machine
from django.urls import reverse

from recognition.models import TrainingRun
from recognition.training import labels, training_data
from tests.home import NIGHT, later
from tests.recognition.training.teaching import ROUND, teach

LASTS = labels.LESSON_LASTS.total_seconds()
LYING, WALKING = {"activity": "lying"}, {"activity": "walking"}
STOP, UNDO, TRAIN = {"stop": 1}, {"undo": 1}, {"train": ""}


@pytest.fixture
def resident(home):
    return home.resident(taught=False)


@pytest.fixture
def tap(client, home, resident):
    url = reverse("teach", args=[resident.stay.room_id, resident.sensor.pk])

    def tap(second, button, by=home.nurse):
        with time_machine.travel(later(second), tick=False):
            client.force_login(by)
            return client.post(url, button, follow=True)

    return tap


def taught(resident):
    return [
        (
            label.activity,
            *((at - NIGHT).total_seconds() for at in (label.started_at, label.ended_at)),
        )
        for label in resident.corrections.all()
    ]


@pytest.mark.parametrize(
    ("taps", "expected"),
    [
        ({30: WALKING, 50: STOP}, [("lying", 0, 30), ("walking", 30, 50)]),
        ({30: WALKING, 32: UNDO}, [("lying", 0, LASTS)]),
        ({30: WALKING, 32: UNDO, 40: WALKING, 50: STOP}, [("lying", 0, 40), ("walking", 40, 50)]),
        ({30: STOP, 32: UNDO, 45: STOP}, [("lying", 0, 45)]),
        ({30: STOP, 32: UNDO, 33: UNDO}, []),
        # It was a Stop, and not the tap that is undone, that ended the first label.
        ({30: STOP, 40: WALKING, 42: UNDO}, [("lying", 0, 30)]),
        # Nobody knows any longer what was acted in the meantime.
        ({30: STOP, 400: UNDO}, [("lying", 0, 30)]),
        ({30: WALKING, 400: UNDO}, [("lying", 0, 30)]),
        ({86_400: UNDO}, [("lying", 0, LASTS)]),
    ],
)
def test_undo_takes_back_the_last_tap_and_no_more(tap, resident, taps, expected):
    for second, button in ({0: LYING} | taps).items():
        tap(second, button)

    assert taught(resident) == expected


def test_the_undo_button_names_the_tap_and_leaves_a_colleagues_alone(tap, home, resident):
    assert "Undo “Lying”" in tap(0, LYING).text
    assert "Undo “Stop”" in tap(20, STOP).text
    tap(30, WALKING, by=home.staff("caregiver"))

    assert "no recent tap of yours" in tap(32, UNDO).text
    assert len(taught(resident)) == 2


def test_a_sensor_that_is_out_of_use_is_not_offered(client, home):
    room = home.room()
    spares = {home.sensor(), home.sensor()}
    retired = [home.sensor(retired_at=NIGHT), home.sensor("uwb", room=room, retired_at=NIGHT)]
    client.force_login(home.nurse)

    assert set(client.get(reverse("teach_room", args=[room.pk])).context["sensors"]) == spares
    assert client.get(reverse("teach", args=[room.pk, retired[0].pk])).status_code == 404


def test_finishing_says_that_training_started_only_if_there_is_enough_to_learn(tap, home, resident):
    assert "Nothing has been taught" in tap(0, TRAIN).text
    tap(10, LYING)
    assert "Go round at least twice" in tap(20, TRAIN).text
    assert taught(resident) == [("lying", 10, 20)]
    assert not TrainingRun.objects.exists()

    teach(home, resident, rounds=2, start=later(minutes=5))

    assert "Training has started" in tap(900, TRAIN).text
    assert TrainingRun.objects.count() == 1


def test_finishing_says_so_when_every_label_is_left_out(tap, home, resident):
    teach(home, resident, rounds=2)
    home.agree(resident, training=False, now=later(minutes=10))

    assert "has not agreed to training: 12" in tap(900, TRAIN).text
    assert not TrainingRun.objects.exists()


@pytest.mark.parametrize("first", range(len(ROUND)))
def test_whichever_tap_comes_first_no_exit_is_cut_in_two(home, resident, first):
    script = ROUND[first:] + ROUND[:first]
    teach(home, resident, rounds=3, script=script)

    found = training_data.gather(home.ward, resident.stay.room, "rfid", "rfid", now=later(hours=1))

    def exits(names):
        steps = list(pairwise(names))
        return [steps.count((seat, "walking")) for seat in ("sitting_on_bed", "sitting_on_chair")]

    kept = [exits(list(recording.labels)) for recording in [*found.held_out, *found.learn]]
    assert kept[0] == [1, 1]
    assert list(map(sum, zip(*kept, strict=True))) == exits([name for name, _ in script * 3])
