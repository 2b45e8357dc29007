"""Break each part in turn during a replay. The result must be that of an undisturbed run."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from django.db import connection
from django.utils import timezone
from playwright.sync_api import expect

from devices.models import ReadingBatch
from harweb.gateway.client import Uplink, batch_of
from pipeline.signals import RFID
from tests.comparing import exits_in, predicted_episodes, stored_episodes, stored_exits
from tests.home import starting
from tests.live.acting import all_recognised, until

REQUESTS_A_FAULT = 8


@contextmanager
def killed(*processes):
    for process in processes:
        process.kill()
    yield
    for process in processes:
        process.start()


@contextmanager
def frozen(*processes):
    for process in processes:
        process.signal(signal.SIGSTOP)
    yield
    for process in processes:
        process.signal(signal.SIGCONT)


@contextmanager
def full_disk(postgres):
    filler = Path(os.environ["HARWEB_TEST_DISK"]) / "filler"
    assert shutil.disk_usage(filler.parent).total < 2**30, "HARWEB_TEST_DISK must be a small disk"
    # Both databases would otherwise go on for a while in space that they already hold.
    with connection.cursor() as cursor:
        cursor.execute(
            "VACUUM FULL devices_readingbatch" if postgres else "PRAGMA wal_checkpoint(TRUNCATE)"
        )
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass
    yield
    filler.unlink()
    # With no room for its log PostgreSQL stops, and whatever supervises it starts it again.
    if postgres and postgres.child.poll() is not None:
        postgres.start()


def replay_through(faults, home, ward, webs, page, harweb, folder):
    """``faults`` pairs each fault with whether ``page``, if there is one, must warn of it."""
    start, uplinks = (
        timezone.now() - timedelta(hours=2),
        cycle(Uplink(web.url, home.key) for web in webs),
    )
    count = REQUESTS_A_FAULT * len(faults)
    requests = [[] for _ in range(count)]
    for resident in ward:
        samples = starting(resident.trial.samples, start)
        for request, rows in zip(
            requests, np.array_split(np.arange(len(samples)), count), strict=True
        ):
            request.append(batch_of(resident.sensor.serial, RFID, samples[rows]))

    def send(some, every_s=0):
        for request in some:
            assert next(uplinks).send(request, patience_s=300) == []
            time.sleep(every_s)

    with ThreadPoolExecutor(1) as gateway:
        for number, (fault, warns) in enumerate(faults):
            own = requests[number * REQUESTS_A_FAULT :][:REQUESTS_A_FAULT]
            send(own[:3])
            sending = gateway.submit(send, own[3:], every_s=0.4)
            with fault:
                if page and warns:
                    expect(page.get_by_role("alert")).not_to_be_empty(timeout=30_000)
                else:
                    with suppress(TimeoutError):
                        sending.result(2)
            sending.result()
            for web in webs:
                web.wait()
            if page:
                expect(page.get_by_role("alert")).to_be_empty()

    connection.close()
    all_recognised()
    assert ReadingBatch.objects.filter(error="").count() == count * len(ward)
    for resident in ward:
        expected = predicted_episodes(harweb, resident.bundle, resident.trial.name, folder)
        assert stored_episodes(resident, start) == expected
        # An old exit with no end waits 10 s for the rest of its backlog.
        exits = exits_in(expected)
        until(lambda own=resident, least=exits: len(stored_exits(own, start)) >= len(least))
        assert stored_exits(resident, start) == exits


def test_a_cluster_loses_nothing_as_each_part_is_killed(
    home, ward, start_cluster, postgres, harweb, tmp_path
):
    cluster = start_cluster(webs=2, workers=2)
    parts = [cluster.workers[0], cluster.beat, cluster.webs[0], cluster.redis, postgres]
    faults = [*map(killed, parts), frozen(cluster.redis), frozen(cluster.workers[1])]

    replay_through(
        [(fault, False) for fault in faults], home, ward, cluster.webs, None, harweb, tmp_path
    )


@pytest.mark.long
@pytest.mark.timeout(1500)
def test_screens_warn_of_each_outage_of_a_cluster_within_30_s(
    home, ward, start_cluster, postgres, browser_of, harweb, tmp_path
):
    cluster = start_cluster(webs=2, workers=2)
    page = browser_of(home.nurse, cluster.url)
    page.goto("/")
    faults = [
        # The other worker carries on, so there is nothing to warn of.
        (killed(cluster.workers[0]), False),
        (frozen(cluster.workers[0]), False),
        (killed(*cluster.workers), True),
        (frozen(*cluster.workers), True),
        *(
            (killed(part), True)
            for part in (cluster.beat, cluster.webs[0], cluster.redis, postgres)
        ),
        (frozen(cluster.redis), True),
    ]

    replay_through(faults, home, ward, cluster.webs, page, harweb, tmp_path)


@pytest.mark.long
def test_one_server_loses_nothing_to_a_kill_or_a_full_disk(
    home, ward, server, postgres, browser_of, harweb, tmp_path
):
    page = browser_of(home.nurse, server.url)
    page.goto("/")
    faults = [(killed(server), True), (frozen(server), True)]
    if "HARWEB_TEST_DISK" in os.environ:
        faults.append((full_disk(postgres), True))

    replay_through(faults, home, ward, [server], page, harweb, tmp_path)
