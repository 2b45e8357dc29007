"""Real recordings through real PostgreSQL, Redis and Celery."""

import csv
import signal
from datetime import datetime, timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from devices.models import ReadingBatch
from harweb.bench import processes
from recognition.models import Schedule, TrainingRun
from recognition.training import registry, uploads
from tests.comparing import exits_in, predicted_episodes, stored_episodes, stored_exits
from tests.home import GETS_UP
from tests.live.acting import all_recognised, has_just, until


def replay(home, residents, url, folder, *, seconds):
    """Return ``harweb replay`` of the residents' trials, at a speed that takes ``seconds``."""
    speed = max(resident.trial.time_s[-1] for resident in residents) / seconds
    words = [
        "replay",
        "--format",
        "older-people",
        "--url",
        url,
        "--speed",
        speed,
        "--batch-seconds",
        3,
    ]
    words += [f"--sensor={resident.sensor.serial}" for resident in residents]
    words += [resident.trial.name for resident in residents]
    return processes.harweb(*words, log=folder / "replay.log", env={"HARWEB_GATEWAY_KEY": home.key})


def assert_as_predicted(residents, replaying, harweb, folder):
    assert replaying.child.wait(300) == 0, replaying.log.read_text()
    all_recognised()
    rows = csv.reader(replaying.log.read_text().splitlines())
    starts = {row[0]: row[-1] for row in rows if row}
    for resident in residents:
        start = datetime.fromisoformat(starts[resident.trial.name])
        expected = predicted_episodes(harweb, resident.bundle, resident.trial.name, folder)
        assert stored_episodes(resident, start) == expected
        assert stored_exits(resident, start) == exits_in(expected) != []


def test_a_replayed_trial_moves_the_timeline_and_its_alert_is_claimed_for_all_to_see(
    home, ward, start_cluster, browser_of, harweb, tmp_path
):
    cluster = start_cluster()
    board, second = (
        browser_of(user, cluster.url) for user in (home.nurse, home.staff("caregiver"))
    )
    timeline = board.context.new_page()
    for page in (board, second):
        page.goto("/")
    timeline.goto(reverse("resident", args=[ward[0].pk]))
    expect(timeline.locator("#recent .ytick", has_text="No data")).to_be_visible()
    for page in (board, second, timeline):
        page.evaluate("window.neverReloaded = true")

    with replay(home, ward, cluster.url, tmp_path, seconds=8) as replaying:
        assert_as_predicted(ward, replaying, harweb, tmp_path)

    expect(timeline.locator("#recent .ytick", has_text="Lying")).to_be_visible()
    for resident in ward:
        card = f".card[data-kind=bed_exit]:has-text('{resident.name}')"
        board.locator(card).first.get_by_role("button", name="Claim").press("Enter")
        expect(second.locator(card).filter(has_text="Claimed by Nurse")).to_have_count(1)
    assert all(page.evaluate("window.neverReloaded") for page in (board, second, timeline))


@pytest.mark.long
def test_killing_the_worker_mid_replay_loses_and_doubles_nothing(
    home, ward, start_cluster, harweb, tmp_path
):
    cluster = start_cluster()
    [worker] = cluster.workers

    with replay(home, ward, cluster.url, tmp_path, seconds=15) as replaying:
        until(lambda: ReadingBatch.objects.filter(pending=False).count() > 10)
        worker.kill()
        until(ReadingBatch.objects.filter(pending=True).exists)
        worker.start()
        assert_as_predicted(ward, replaying, harweb, tmp_path)


@pytest.mark.long
def test_a_frozen_worker_shows_on_the_board_and_an_alert_arrives_without_redis_pubsub(
    home, start_cluster, browser_of
):
    resident, cluster = home.resident(), start_cluster()
    page = browser_of(home.nurse, cluster.url)
    page.goto("/")
    expect(page.get_by_role("alert")).to_be_empty()

    cluster.workers[0].signal(signal.SIGSTOP)
    expect(page.get_by_role("alert")).to_contain_text("Monitoring has stopped")
    assert not cluster.webs[0].is_healthy()
    cluster.workers[0].signal(signal.SIGCONT)
    expect(page.get_by_role("alert")).to_be_empty()

    # Nothing that this process publishes reaches the server: as if the subscription were lost.
    cluster.redis.signal(signal.SIGSTOP)
    home.act(resident, GETS_UP, timezone.now() - timedelta(seconds=40))
    expect(page.locator(".card[data-kind=bed_exit]")).to_have_count(1)


@pytest.mark.long
def test_beat_retrains_and_a_promotion_and_rollback_lose_no_alert(
    home, start_cluster, browser_of, dataset, held_out, tmp_path
):
    bundle, trial = held_out(2)
    resident = home.resident(bundle=bundle)
    resident.trial, room, neighbour = trial, resident.stay.room, home.resident()
    original = registry.in_force(home.ward, room, "rfid", "activity")
    cluster = start_cluster(trains=True)
    page = browser_of(home.staff("manager"), cluster.url)
    page.goto(reverse("models", args=[home.ward.pk]))
    trials = sorted((dataset("older-people") / "S2_Dataset").glob("d2p*"))[:8]

    with replay(home, [resident], cluster.url, tmp_path, seconds=trial.time_s[-1]):
        files = [path.open("rb") for path in trials]
        uploads.add_recordings(files, "older-people", {}, home.ward, room, now=timezone.now())
        Schedule(ward=home.ward, next_at=timezone.now()).save()
        until(TrainingRun.objects.exists)
        has_just(home, cluster.url, neighbour, GETS_UP)
        page.locator("#runs").get_by_role("link", name="Version").click(timeout=180_000)
        page.get_by_role("button", name="Promote").click()
        candidate = TrainingRun.objects.get(by=None).candidate
        until(resident.episodes.filter(model=candidate).exists, 200)
        page.goto(reverse("models", args=[home.ward.pk]))
        page.get_by_role("row", name=str(room)).get_by_role("button", name="Roll back").click()
        until(lambda: resident.episodes.latest("started_at", "pk").model == original, 200)

    all_recognised()
    assert not neighbour.alerts.get(kind="bed_exit").late
    assert not ReadingBatch.objects.exclude(error="").exists()
    assert stored_episodes(resident, home.since)
    for alert in resident.alerts.filter(kind__endswith="_exit"):
        assert not alert.late
