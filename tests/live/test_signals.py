"""Wearables and radar, from real recordings to the nurse's browser."""

import time
from datetime import timedelta

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from devices.clock import as_us
from devices.models import ReadingBatch
from harweb.bench import processes
from harweb.gateway.client import Uplink
from harweb.gateway.edge import Edge
from harweb.gateway.outbox import Outbox
from harweb.residents import admissions
from pipeline import bundles, streams
from pipeline.formats import reader_named
from pipeline.methods import method_named
from pipeline.signals import UWB
from recognition.models import TrainingRun
from recognition.training import labels, registry, scheduling
from tests.home import acted, cut
from tests.live.acting import all_recognised, until


def replay(harweb, home, server, sensor, format_name, file):
    words = ["--url", server.url, "--key", home.key, "--sensor", sensor.serial, "--speed", 50]
    result = harweb("replay", "--format", format_name, *words, file)
    assert result.exit_code == 0, result.output


def test_a_real_sisfall_recording_raises_a_latched_high_alert(
    home, server, browser_of, harweb, dataset
):
    resident, page = home.resident(signal="imu"), browser_of(home.nurse, server.url)
    page.goto("/")
    [fall] = (dataset("sisfall") / "SA01").glob("F01*")

    replay(harweb, home, server, resident.sensor, "sisfall", fall)

    card = page.locator(".card[data-kind=fall][data-priority=high][data-sounds=true]")
    expect(card).to_have_count(1)
    home.act(resident, [("walking", 20)], timezone.now())
    expect(card).to_contain_text("Seems up again")


@pytest.mark.long
def test_a_real_point_cloud_fall_reaches_the_timeline_and_raises_an_alert(
    home, server, browser_of, harweb, dataset
):
    reader = reader_named("points-csv", {})
    clips = [reader.read(file, labels=True) for file in reader.find([dataset("point-cloud-falls")])]
    person = clips[0].group
    bundle = bundles.train("point-cloud", [clip for clip in clips if clip.group != person], {})
    theirs = [clip for clip in clips if clip.group == person and clip.labels[0] == "fall"]
    fall = next(c for c in theirs if "fall" in streams.predict(bundle.model_for(c), c).activity)
    radar = home.sensor("points", simulated=False, room=home.room())
    resident = admissions.admit("Test Resident", radar.room, at=home.since)
    home.deploy(bundle, radar.room)
    page = browser_of(home.nurse, server.url)
    page.goto(reverse("resident", args=[resident.pk]))

    replay(harweb, home, server, radar, "points-csv", fall.name)

    expect(page.locator(".card[data-kind=fall]")).to_be_visible()
    expect(page.locator("#recent .ytick", has_text="Fall")).to_be_visible()


@pytest.mark.parametrize(
    ("trial", "cut_s"), [("D07", 0), pytest.param("D01", 60, marks=pytest.mark.long)]
)
def test_an_edge_that_is_cut_off_and_restarted_delivers_every_decision_once(
    home, server, dataset, tmp_path, trial, cut_s
):
    resident, reader = home.resident(signal="imu"), reader_named("sisfall", {})
    [file] = (dataset("sisfall") / "SA01").glob(f"{trial}*")
    words = [
        "edge",
        "--format",
        "sisfall",
        "--url",
        server.url,
        "--key",
        home.key,
        "--sensor",
        resident.sensor.serial,
    ]
    outbox = lambda: Outbox(next(tmp_path.glob("edge/*.sqlite3")))  # noqa: E731

    with processes.harweb(
        *words, "--data-dir", tmp_path / "edge", file, log=tmp_path / "edge.log", env={}
    ) as edge:
        until(ReadingBatch.objects.exists)
        server.kill()
        until(lambda: len(outbox().next_request()) >= 2)
        time.sleep(cut_s)
        edge.kill()
        edge.start()
        server.start()
        assert edge.child.wait(180) == 0, edge.log.read_text()

    all_recognised()
    expected = streams.predict(method_named("imu").untrained(), reader.read(file, labels=False))
    arrived = [batch.samples for batch in ReadingBatch.objects.order_by("first_at")]
    time_us = np.concatenate([samples.time_us for samples in arrived])
    assert set(ReadingBatch.objects.values_list("kind", flat=True)) == {"decisions"}
    assert (time_us - time_us[0]).tolist() == (expected.time_us - expected.time_us[0]).tolist()
    assert [row[0] for samples in arrived for row in samples.values] == expected.activity.tolist()


def test_a_new_radar_room_behind_an_edge_is_taught_trained_promoted_and_then_alerts(
    home, server, tmp_path
):
    radar = home.sensor("uwb", room=home.room())
    resident = admissions.admit("Test Resident", radar.room, at=home.since)
    home.agree(resident)
    edge = Edge(radar.serial, UWB, Uplink(server.url, home.key), Outbox(tmp_path / "edge.sqlite3"))
    lesson = [(activity, 8) for activity in ("lying", "sitting_on_bed", "walking", "fall")] * 2
    at = timezone.now() - timedelta(seconds=75)

    def sense(script, start):
        for samples in cut(acted(script, start, "uwb"), 2):
            edge.feed(samples)

    sense(lesson, at)
    edge.sync()
    assert not ReadingBatch.objects.filter(kind="clip").exists()
    for activity, seconds in [*lesson, (None, 0)]:
        labels.teach(radar, radar.room, activity, by=home.nurse, now=at)
        at += timedelta(seconds=seconds)
    until(lambda: edge.sync() or ReadingBatch.objects.filter(kind="clip").exists())
    scheduling.ask_for_room(radar.room, "uwb", by=home.nurse, now=at)
    run = until(TrainingRun.objects.exclude(state__in=["waiting", "running"]).first, 120)
    assert run.state == "done", run.message

    registry.promote(run.candidate, [radar.room], by=None, now=at)
    until(lambda: edge.sync() or edge.versions == {"activity": run.candidate_id})
    sense([("walking", 8), ("fall", 15)], at)
    edge.sync()

    assert until(resident.alerts.filter(kind="fall").first).spell.model == run.candidate
    clips = ReadingBatch.objects.filter(kind="clip")
    assert max(as_us(clip.last_at) for clip in clips) == pytest.approx(as_us(at), abs=50_000)


def test_a_homes_events_are_replayed_to_its_sensors(home, server, harweb, tmp_path):
    room = home.resident(signal=None).stay.room
    mat, button = home.fit(room, "bed"), home.fit(room, "button")
    (tmp_path / "sensors.csv").write_text(
        f"sensor,kind,place\nmat,bed,bedroom\n{button.serial},button,bedroom\n"
    )
    (tmp_path / "events.csv").write_text(
        "time,sensor,value\n2011-11-28T02:00:00,mat,on\n"
        f"2011-11-28T02:30:00,{button.serial},on\n2011-11-28T03:00:00,mat,off\n"
    )
    words = ["replay", "--format", "events-csv", "--url", server.url, "--key", home.key, tmp_path]

    assert "no sensor mat" in harweb(*words).output
    assert "NAME=SERIAL" in harweb(*words, "--sensor", mat.serial).output
    result = harweb(*words, "--sensor", f"mat={mat.serial}", "--speed", 3600)

    assert result.exit_code == 0, result.output
    until(lambda: home.kinds() == ["call", "bed_exit"])
