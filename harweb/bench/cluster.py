"""A whole installation on this machine."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from harweb.bench.processes import Process, Redis, Web, harweb


class Cluster(ExitStack):
    """Redis, web processes, workers and beat, around the database that ``env`` names."""

    def __init__(
        self,
        folder: Path,
        env: Mapping[str, str],
        *,
        webs: int = 1,
        workers: int = 1,
        trains: bool = False,
    ) -> None:
        super().__init__()
        self.redis = Redis(folder)
        env = {**env, "REDIS_URL": self.redis.url}
        self.webs = [Web(folder, env) for _ in range(webs)]
        self.workers = [
            harweb("worker", log=folder / f"worker-{n}.log", env=env) for n in range(workers)
        ]
        self.beat = harweb("beat", log=folder / "beat.log", env=env)
        self.processes: dict[str, Process] = {
            "redis": self.redis,
            **{f"web {n}": web for n, web in enumerate(self.webs, 1)},
            **{f"worker {n}": worker for n, worker in enumerate(self.workers, 1)},
            "beat": self.beat,
        }
        if trains:
            log = folder / "training.log"
            self.processes["training"] = harweb("worker", "--queue=training", log=log, env=env)
        self.url = self.webs[0].url

    def __enter__(self) -> Self:
        for process in self.processes.values():
            self.enter_context(process)
        return self

    def wait(self) -> Self:
        for process in self.processes.values():
            process.wait()
        return self
