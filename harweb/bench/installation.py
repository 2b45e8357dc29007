"""Start the servers of a benchmark on loopback, around a home that is made for it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from harweb.bench.cluster import Cluster
from harweb.bench.load import Load
from harweb.bench.processes import SETTINGS, Postgres, Process, Web, free_port
from harweb.core import startup
from pipeline.recogniser import Progress
from pipeline.signals import SIGNALS

if TYPE_CHECKING:
    from harweb.bench.measure import Rig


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
        for name in [name for name in os.environ if name.startswith(SETTINGS)]:
            del os.environ[name]
        os.environ.update(env)
        startup.set_up_django()
        startup.migrate()
        from django.db import connection

        from harweb.bench import home
        from harweb.bench.measure import Rig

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
            cluster = Cluster(folder, env, workers=scenario.workers, trains=True)
            services |= stack.enter_context(cluster).wait().processes
            web = cluster.webs[0]
        load = Load(web.url, SIGNALS[scenario.signal], tape, hubs, viewers)
        yield Rig(scenario.seconds, services, load)
