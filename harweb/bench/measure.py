"""Start an installation on loopback, load it, and report what a ward would have seen."""

import asyncio
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from harweb.bench.cluster import Cluster
from harweb.bench.load import Load
from harweb.bench.processes import Postgres, Process, Web, free_port
from harweb.commands import server
from pipeline.recogniser import Progress
from pipeline.signals import SIGNALS

WARM_UP_S = 5
HELD_UNDER_MS = 500


@dataclass(frozen=True)
class Scenario:
    signal: str
    seconds: int
    embedded: bool
    workers: int
    recordings: Path | None
    shared_model: bool
    retraining: bool
    history_minutes: int


@contextmanager
def installation(scenario: Scenario, sensors: int, progress: Progress) -> Iterator["Rig"]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="harweb-bench-")))
        env, services = {"HARWEB_DATA_DIR": str(folder)}, dict[str, Process]()
        if not scenario.embedded:
            services["postgres"] = postgres = stack.enter_context(Postgres(free_port())).wait()
            env["DATABASE_URL"] = postgres.url
        # Whatever this shell is set up for, the benchmark never touches a real home's services.
        for name in [
            n for n in os.environ if n.startswith(("HARWEB_", "DATABASE_URL", "REDIS_URL"))
        ]:
            del os.environ[name]
        os.environ.update(env)
        server.set_up_django()
        server.migrate()
        from django.db import connection

        from harweb.bench import home

        stack.callback(getattr(connection, "close_pool", connection.close))
        progress("Training a model and filling the home", 0)
        real = scenario.recordings is not None
        taught = home.lessons(scenario.signal, scenario.recordings)
        hubs, viewers = home.build(
            scenario.signal, sensors, taught, real=real, shared_model=scenario.shared_model
        )
        tape = home.tape(scenario.signal, taught, real=real)
        if scenario.history_minutes:
            home.add_history(tape[0], scenario.history_minutes)
        if scenario.retraining:
            home.add_lessons(taught, runs=scenario.seconds + 60)
        progress("Starting the servers", 0.1)
        if scenario.embedded:
            services["web"] = web = stack.enter_context(Web(folder, env)).wait()
        else:
            cluster = stack.enter_context(
                Cluster(folder, env, workers=scenario.workers, trains=True)
            ).wait()
            names = [
                "redis",
                "web",
                *(f"worker {n + 1}" for n in range(scenario.workers)),
                "beat",
                "training",
            ]
            services |= dict(zip(names, cluster.processes, strict=True))
            web = cluster.webs[0]
        yield Rig(scenario, services, Load(web.url, SIGNALS[scenario.signal], tape, hubs, viewers))


class Rig:
    def __init__(self, scenario: Scenario, services: dict[str, Process], load: Load) -> None:
        self.scenario, self.services, self.load = scenario, services, load
        self.hubs, self.viewers = load.hubs, load.viewers

    def measure(self, sensors: int, *, recognising: bool = True) -> dict[str, Any]:
        from devices.models import ReadingBatch

        load = self.load
        load.hubs = self.hubs[: -(-sensors // len(self.hubs[0].serials))]
        wards = {hub.ward_id for hub in load.hubs}
        load.viewers = [v for v in self.viewers if v.ward_id in wards] if recognising else []
        # Workers load each model when they first meet it.
        for seconds in (1, WARM_UP_S):
            asyncio.run(load.run(seconds))
            self._drain(recognising)
        newest = ReadingBatch.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
        cpu_before, began, disk_before = self._cpu_s(), time.monotonic(), _database_bytes()
        memory_mb = asyncio.run(self._run_and_weigh())
        cpu_s, elapsed_s = self._cpu_s(), time.monotonic() - began
        self._drain(recognising)
        stored = ReadingBatch.objects.filter(pk__gt=newest)
        done = stored.filter(pending=False, error="") if recognising else stored
        sent, accepted = load.answers.total(), load.answers[202]
        seconds_due, latency_ms = np.array(load.shown_ms or [(0, ms) for ms in load.post_ms]).T
        return {
            "sensors": sent // self.scenario.seconds,
            "seconds": self.scenario.seconds,
            "p50_ms": round(np.percentile(latency_ms, 50).item(), 1),
            "p99_ms": round(np.percentile(latency_ms, 99).item(), 1),
            "max_ms": round(latency_ms.max().item(), 1),
            "p99_ms_by_thirds": [
                round(np.percentile(own, 99).item())
                for own in np.array_split(latency_ms[np.argsort(seconds_due, kind="stable")], 3)
                if len(own)
            ],
            "post_p99_ms": round(np.percentile(load.post_ms, 99).item(), 1),
            "batches": sent,
            "refused": sent - accepted,
            "lost": max(accepted - done.count(), 0),
            "cpu_cores": {
                name: round((cpu_s[name] - cpu_before[name]) / elapsed_s, 2) for name in cpu_s
            },
            "memory_mb": max(memory_mb),
            "memory_mb_by_thirds": [
                round(own.mean()) for own in np.array_split(np.array(memory_mb), 3) if len(own)
            ],
            "disk_mb_per_sensor_day": round(
                (_database_bytes() - disk_before) / max(accepted, 1) * 86400 / 1e6
            ),
        }

    def _drain(self, recognising: bool) -> None:
        from devices.models import ReadingBatch

        pending, deadline = ReadingBatch.objects.filter(pending=True), time.monotonic() + 120
        if not recognising:
            pending.update(pending=False)
        while pending.exists() and time.monotonic() < deadline:
            time.sleep(0.2)

    async def _run_and_weigh(self) -> list[int]:
        running, memory_mb = asyncio.create_task(self.load.run(self.scenario.seconds)), []
        while not running.done():
            memory_mb.append(await asyncio.to_thread(self._memory_mb))
            await asyncio.wait([running], timeout=max(self.scenario.seconds / 30, 5))
        await running
        return memory_mb

    def _memory_mb(self) -> int:
        """Return the servers' resident memory, with PostgreSQL's shared buffers counted once."""
        sizes = [
            _weigh(process) for service in self.services.values() for process in service.family()
        ]
        return round((sum(own for own, _ in sizes) + max(shared for _, shared in sizes)) / 1e6)

    def _cpu_s(self) -> dict[str, float]:
        families = {name: service.family() for name, service in self.services.items()}
        used = {name: sum(map(_cpu_s, family)) for name, family in families.items()}
        return used | {"load generator": time.process_time()}


def _weigh(process: psutil.Process) -> tuple[int, int]:
    try:
        memory = process.memory_info()
    except psutil.NoSuchProcess:
        return 0, 0
    shared = getattr(memory, "shared", 0)
    return memory.rss - shared, shared


def _cpu_s(process: psutil.Process) -> float:
    try:
        return float(sum(process.cpu_times()[:4]))
    except psutil.NoSuchProcess:
        return 0


def _database_bytes() -> int:
    from django.db import connection

    is_postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_database_size(current_database())"
            if is_postgres
            else "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )
        return int(cursor.fetchone()[0])


def most_held(rig: Rig, most: int, progress: Progress, *, recognising: bool) -> int:
    """Return, to the nearest gateway, the most sensors held without loss at p99 under 500 ms."""
    step = len(rig.hubs[0].serials)
    low, high = 0, most // step
    while low < high:
        middle = (low + high + 1) // 2
        progress(f"Trying {middle * step} sensors", 0.5)
        found = rig.measure(middle * step, recognising=recognising)
        holds = found["p99_ms"] < HELD_UNDER_MS and not found["lost"] and not found["refused"]
        low, high = (middle, high) if holds else (low, middle - 1)
    return low * step
