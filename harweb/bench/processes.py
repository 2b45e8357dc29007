"""PostgreSQL, Redis and harweb's own processes, on free loopback ports, ready to be killed."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psutil
import psycopg

from pipeline.errors import InputError

START_WITHIN_S = 120
# Whatever this shell is set up for, nothing that is started here touches a real home's services.
SETTINGS = ("HARWEB_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "DJANGO_")


def free_port() -> int:
    """Pick below the ports of outgoing connections, which could take one during a restart."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def find_program(name: str) -> str | None:
    # Debian keeps PostgreSQL's server programs off the PATH.
    folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders, "/usr/sbin"]))


def _program(name: str) -> str:
    if not (path := find_program(name)):
        raise InputError(f"{name} is not installed.")
    return path


class Process:
    """A program that can be killed, frozen and started again. Leaving ``with`` ends it."""

    def __init__(
        self,
        words: Sequence[object],
        log: Path,
        is_ready: Callable[[], object] = lambda: True,
        **how: Any,
    ) -> None:
        self.words, self.log, self.is_ready, self.how = list(map(str, words)), log, is_ready, how

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(
                self.words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.how
            )

    def wait(self) -> Self:
        deadline = time.monotonic() + START_WITHIN_S
        while True:
            with suppress(OSError, httpx.TransportError, psycopg.OperationalError):
                if self.is_ready():
                    return self
            if self.child.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.words} did not start:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.1)

    def family(self) -> list[psutil.Process]:
        if self.child.poll() is not None:
            return []
        parent = psutil.Process(self.child.pid)
        return [parent, *parent.children(recursive=True)]

    def signal(self, number: signal.Signals) -> None:
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)

    def kill(self) -> None:
        # Stopped first, so that it starts no child while the others are being killed.
        self.signal(signal.SIGSTOP)
        family = self.family()
        self.signal(signal.SIGKILL)
        self.child.wait()
        while any(map(_is_alive, family)):
            time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


class Postgres(Process):
    def __init__(self, port: int, *settings: str, parent: Path | None = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="harweb-postgres-", dir=parent))
        # PostgreSQL refuses to run as root.
        how: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
        if how:
            shutil.chown(self.folder, **how)
        self.url, data = f"postgres://harweb@127.0.0.1:{port}/postgres", self.folder / "data"
        create = [_program("initdb"), "-D", str(data), "-U", "harweb", "-A", "trust", "-E", "UTF8"]
        subprocess.run(
            [*create, "--no-sync", "--locale=C"], check=True, capture_output=True, cwd="/", **how
        )
        options = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *settings]
        words = [_program("postgres"), "-D", data, "-p", port, *(f"--{o}" for o in options)]
        super().__init__(words, self.folder / "log", self._answers, cwd="/", **how)

    def _answers(self) -> bool:
        psycopg.connect(self.url, connect_timeout=2).close()
        return True

    def __exit__(self, *error: object) -> None:
        self.child.send_signal(signal.SIGQUIT)
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(10)
        self.kill()
        shutil.rmtree(self.folder)


class Redis(Process):
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        words = [_program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        super().__init__(words, folder / "redis.log", self._answers, cwd=folder)

    def _answers(self) -> bool:
        socket.create_connection(("127.0.0.1", self.port)).close()
        return True


def harweb(*words: object, log: Path, env: Mapping[str, str]) -> Process:
    """Return one of harweb's subcommands. It is set up by ``env``, and not by this shell."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
    return Process([sys.executable, "-m", "harweb", *words], log, env=inherited | dict(env))


class Web(Process):
    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        serve = harweb("serve", "--port", port, log=folder / f"web-{port}.log", env=env)
        super().__init__(serve.words, serve.log, self.is_healthy, **serve.how)

    def is_healthy(self) -> bool:
        return httpx.get(f"{self.url}/healthz", trust_env=False, timeout=10).is_success
