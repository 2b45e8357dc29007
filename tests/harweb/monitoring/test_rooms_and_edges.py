"""Radar, which sees a room, and devices that send their own decisions."""

from functools import cache

import msgspec
import numpy as np
import pytest
import time_machine
from django.urls import reverse

from devices.clock import as_us
from devices.models import ReadingBatch
from harweb.alerts.models import Alert
from harweb.board.tiles import Roster
from harweb.gateway.client import batch_of
from harweb.monitoring.recognise import recognise_pending
from harweb.reports.timeline import timelines
from harweb.residents import admissions
from pipeline import bundles
from pipeline.recording import Samples
from pipeline.signals import UWB
from pipeline.simulation.radar import RadarRoom
from recognition.models import Episode, ModelVersion, Stay
from recognition.tasks import retrain
from tests.home import FALLS, NIGHT, Home, acted, cut, later

CAN_SAY = ["lying", "walking", "fall+standing"]


@cache
def uwb_bundle():
    return bundles.train("uwb", [RadarRoom(UWB, seed=0).lesson()], {}, simulated=True)


@pytest.fixture
def post(client, home):
    def send(*batches, at=0):
        with time_machine.travel(later(at), tick=False):
            answer = client.post(
                "/api/v1/ingest/",
                msgspec.msgpack.encode({"batches": batches}),
                "application/msgpack",
                headers={"Authorization": f"Bearer {home.key}"},
            )
        recognise_pending(now=later(at))
        return answer

    return send


def radar_room(home, occupants):
    room = home.room()
    radar = home.sensor("uwb", room=room)
    return radar, [admissions.admit(f"Person {n}", room, at=home.since) for n in range(occupants)]


def decided(sensor, *activities, start=0, **more):
    own = {"can_say": CAN_SAY, "activity": activities, "confidence": [0.9] * len(activities)}
    time_s = [5.0 * n for n in range(len(activities))]
    return {
        "sensor": sensor.serial,
        "start": later(start),
        "time_s": time_s,
        "decisions": own | more,
    }


def test_a_closed_devices_decisions_make_episodes_alerts_and_an_honest_list_of_blind_spots(
    home, post
):
    radar, [resident] = radar_room(home, 1)
    batch = decided(radar, "lying", "lying", "walking", note=["", "", "c1 high"])

    assert [post(batch, at=11).status_code for _ in range(2)] == [202, 202]

    assert list(resident.episodes.order_by("pk").values_list("activity", "note")) == [
        ("lying", ""),
        ("walking", "c1 high"),
    ]
    assert home.kinds() == ["bed_exit"]
    [tile] = Roster(Stay.objects.all(), now=later(11)).tiles(now=later(11))
    assert (tile["headline"], tile["blind"]) == ("Walking", "Chair exit, Unusual activity")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"activity": ["dancing"]}, "not in can_say"),
        ({"confidence": []}, "as long as"),
        ({"confidence": [float("nan")]}, "confidence"),
    ],
)
def test_bad_decisions_are_refused_with_the_cause(home, post, more, cause):
    radar, _ = radar_room(home, 1)

    assert cause in post(decided(radar, "lying", **more)).json()["detail"]


def test_a_long_fall_in_a_shared_room_is_one_alert_for_the_room_and_names_nobody(home, post):
    radar, residents = radar_room(home, 2)

    post(decided(radar, "lying", "walking", *["fall+standing"] * 20), at=110)

    assert Alert.objects.values_list("kind", "room", "resident").get() == (
        "fall",
        radar.room_id,
        None,
    )
    assert not Episode.objects.filter(resident__in=residents).exists()


def test_a_radar_speaks_for_whoever_has_the_room_to_themselves(home):
    radar, [first, second] = radar_room(home, 2)
    assert not radar.assignments.filter(ended_at=None).exists()

    admissions.discharge(first, now=NIGHT)

    assert radar.assignments.get(ended_at=None).resident == second


def test_a_wearable_and_a_radar_make_one_timeline_and_one_alert(home):
    radar, [resident] = radar_room(home, 1)
    home.deploy(uwb_bundle(), radar.room)
    admissions.assign_sensor(resident, wearable := home.sensor("imu"), at=home.since)

    home.send(wearable, acted(FALLS, NIGHT, "imu"))
    for samples in cut(acted([*FALLS, ("fall", 20)], NIGHT, "uwb"), 5):
        now = home.send(radar, samples)

    assert home.kinds() == ["fall"]
    assert resident.spells.filter(kind="down").count() == 1
    [spans] = timelines([resident.pk], later(10), now, now=now).values()
    assert (spans[0].why, spans[-1].activity) == ("Wearable", "down_after_fall")
    assert "unknown" not in {span.activity for span in spans}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": b"abc"}, "bytes, but data has 3"),
        ({"shape": [2, 2, 8]}, "axes (antenna, tap)"),
        ({"dtype": "object"}, "dtype"),
        ({"data": np.full(32, np.nan, "<c8").tobytes()}, "finite"),
    ],
)
def test_bad_frames_are_refused_with_the_cause(home, post, change, cause):
    radar, _ = radar_room(home, 1)
    batch = batch_of(
        radar.serial, UWB, Samples(np.array([as_us(NIGHT)]), np.ones((1, 2, 16), "c8"))
    )
    assert post(batch).status_code == 202

    answer = post(batch | {"frames": batch["frames"] | change})

    assert cause in answer.json()["detail"]


def test_a_clip_is_pictured_and_never_recognised(client, home, post):
    radar, _ = radar_room(home, 1)
    home.deploy(uwb_bundle(), radar.room)

    post(batch_of(radar.serial, UWB, acted([("walking", 8)], NIGHT, "uwb")) | {"clip": True}, at=9)

    assert (Episode.objects.count(), ReadingBatch.objects.get().pending) == (0, False)
    client.force_login(home.nurse)
    assert len(client.get(reverse("clips", args=[radar.pk])).context["figures"]) == 2


@pytest.mark.parametrize("turned_on", [False, True])
def test_an_edge_is_asked_for_a_clip_of_an_alert_only_if_the_home_turned_that_on(
    client, home, post, turned_on
):
    radar, _ = radar_room(home, 1)
    home.ward.clips_around_alerts = turned_on
    home.ward.save()
    post(decided(radar, "lying", "walking"), at=6)

    with time_machine.travel(later(7)):
        orders = client.get(
            reverse("api:edge", args=[radar.serial]),
            headers={"Authorization": f"Bearer {home.key}"},
        )

    assert orders.json()["clips"] == [[as_us(later(-10)), as_us(later(20))]] * turned_on


def test_an_edge_gets_only_its_own_wards_sensor_and_that_sensors_model(client, home):
    radar, _ = radar_room(home, 1)
    own, other = home.deploy(uwb_bundle(), radar.room), home.deploy(uwb_bundle(), home.room())

    def status(version, key):
        url = reverse("api:edge_bundle", args=[radar.serial, version.pk])
        return client.get(url, headers={"Authorization": f"Bearer {key}"}).status_code

    assert [
        status(own, home.key),
        status(other, home.key),
        status(own, Home("Oak").key),
        status(own, ""),
    ] == [200, 404, 404, 401]


def test_states_found_in_unlabelled_days_are_named_once_and_then_run_live(client, home):
    resident = home.resident(signal="imu")
    home.plan(resident, bed_exit=["off"])
    day = [("walking", 60), ("standing", 60), ("sitting_on_chair", 60), ("lying", 60)] * 3
    for samples in cut(acted(day, NIGHT, "imu"), 120):
        home.send(resident.sensor, samples)
    with time_machine.travel(later(hours=1)):
        client.force_login(home.staff("manager"))
        client.post(reverse("find_states", args=[resident.pk]))
        retrain()
        url = reverse("name_states", args=[ModelVersion.objects.get().pk])

        # Staff name each state from when its examples were.
        def name(examples):
            middle = examples[0]["start"] + (examples[0]["end"] - examples[0]["start"]) / 2
            return day[(middle - NIGHT).seconds // 60][0].removesuffix("_on_chair")

        names = {
            field.name: name(own) if own else "unknown"
            for field, own in client.get(url).context["states"]
        }
        named = client.post(url, names)
        client.post(named.url, {"rooms": [resident.stay.room_id]})

    home.plan(resident, bed_exit=["medium"], now=later(hours=1))
    home.act(resident, [("lying", 30), ("walking", 20)], later(hours=2))
    assert resident.alerts.get(kind="bed_exit").spell.model.method == "sd-hmm"


def test_a_second_fall_never_says_that_they_got_up_from_the_first(home, post):
    radar, _ = radar_room(home, 1)

    post(decided(radar, "fall+standing", *["unknown"] * 7, "fall+standing"), at=41)

    assert list(Alert.objects.values_list("kind", "cause_ended_at")) == [("fall", None)] * 2


def test_a_fall_stays_on_the_tile_when_the_sensor_then_loses_them(home, post):
    radar, _ = radar_room(home, 1)

    post(decided(radar, "walking", "fall+standing", "lying"), at=11)

    [tile] = Roster(Stay.objects.all(), now=later(70)).tiles(now=later(70))
    assert (tile["headline"], tile["status"]) == ("Down after a fall", "quiet")
    assert "Last seen 1 min ago" in tile["detail"]
