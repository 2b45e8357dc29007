"""Load an installation, and report what a ward would have seen."""

import asyncio
import gc
import time
from typing import Any

import numpy as np
import psutil
from django.db import connection

from devices.models import ReadingBatch
from harweb.bench.load import Load
from harweb.bench.processes import Process
from pipeline.recogniser import Progress

WARM_UP_S, STUCK_AFTER_S = 5, 60
HELD_UNDER_MS = 500


class Rig:
    def __init__(self, seconds: int, services: dict[str, Process], load: Load) -> None:
        self.seconds, self.services, self.load = seconds, services, load
        self.hubs, self.viewers = load.hubs, load.viewers

    def measure(self, sensors: int, *, recognising: bool = True) -> dict[str, Any]:
        load = self.load
        load.hubs = self.hubs[: -(-sensors // len(self.hubs[0].serials))]
        wards = {hub.ward_id for hub in load.hubs}
        load.viewers = [v for v in self.viewers if v.ward_id in wards] if recognising else []
        self.warm_up(recognising=recognising)
        # A collection over the whole home would stop all gateways at once, for half a second.
        gc.freeze()
        newest = ReadingBatch.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
        cpu_before, began, disk_before = self._cpu_s(), time.monotonic(), _database_bytes()
        memory_mb = asyncio.run(self._run_and_weigh())
        cpu_s, elapsed_s = self._cpu_s(), time.monotonic() - began
        self._drain(recognising)
        caught_up_s = time.monotonic() - began - elapsed_s
        stored = ReadingBatch.objects.filter(pk__gt=newest)
        done = stored.filter(pending=False, error="") if recognising else stored
        sent, accepted = load.answers.total(), load.answers[202]
        seconds_due, latency_ms = np.array(load.shown_ms or [(0, ms) for ms in load.post_ms]).T
        return {
            "sensors": sent // self.seconds,
            "seconds": self.seconds,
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
            "caught_up_after_s": round(caught_up_s, 1),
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

    def warm_up(self, *, recognising: bool = True) -> None:
        """Workers load each model when they first meet it."""
        for seconds in (1, WARM_UP_S, WARM_UP_S):
            asyncio.run(self.load.run(seconds))
            self._drain(recognising)

    def most_held(self, most: int, progress: Progress, *, recognising: bool) -> int:
        """Return, to the nearest gateway, the most sensors held without loss or delay."""
        step = len(self.hubs[0].serials)
        low, high = 0, most // step
        while low < high:
            middle = (low + high + 1) // 2
            progress(f"Trying {middle * step} sensors", 0.5)
            found = self.measure(middle * step, recognising=recognising)
            holds = found["p99_ms"] < HELD_UNDER_MS and not found["lost"] and not found["refused"]
            low, high = (middle, high) if holds else (low, middle - 1)
        return low * step

    def _drain(self, recognising: bool) -> None:
        """Wait for as long as the backlog shrinks, so that nothing late is counted as lost."""
        pending = ReadingBatch.objects.filter(pending=True)
        if not recognising:
            pending.update(pending=False)
        before, deadline = 0, 0.0
        while waiting := pending.count():
            if waiting != before:
                before, deadline = waiting, time.monotonic() + STUCK_AFTER_S
            elif time.monotonic() > deadline:
                return
            time.sleep(0.2)

    async def _run_and_weigh(self) -> list[int]:
        running, memory_mb = asyncio.create_task(self.load.run(self.seconds)), []
        while not running.done():
            memory_mb.append(await asyncio.to_thread(self._memory_mb))
            await asyncio.wait([running], timeout=max(self.seconds / 30, 5))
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
    is_postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_database_size(current_database())"
            if is_postgres
            else "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        )
        return int(cursor.fetchone()[0])
