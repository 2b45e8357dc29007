"""A simulated PMU that speaks C37.118 on loopback, for the demo, tests and benchmarks."""

import random
import selectors
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from threading import Event, Thread
from typing import Any, Self, cast

from pipeline.power.c37118 import HEAD, Command, Config, Type
from pipeline.simulation import pmu

COMMAND_BYTES = HEAD.size + 4


class SimulatedPmu:
    """Its ``config`` and ``stat`` may be replaced while it runs."""

    def __init__(self, config: Config, *, udp: bool = False, port: int = 0) -> None:
        self.config, self.udp, self.stat, self.sent = config, udp, 0, 0
        if udp:
            self._socket = socket.socket(type=socket.SOCK_DGRAM)
            self._socket.bind(("127.0.0.1", port))
        else:
            self._socket = socket.create_server(("127.0.0.1", port))
        self.port: int = self._socket.getsockname()[1]
        self._conditions: dict[str, tuple[str, Iterator[int]]] = {}
        self._streaming: set[Any] = set()
        self._rng, self._stopping = random.Random(0), Event()
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)
        self._thread = Thread(target=self._run, name="simulated-pmu", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping.set()
        self._thread.join()

    def set(self, station: str, condition: str) -> None:
        """Put a station's circuit into one of `pmu.CONDITIONS`."""
        self._conditions[station] = (condition, count())

    def broadcast(self, data: bytes) -> None:
        for client in list(self._streaming):
            self._send(client, data)

    def _run(self) -> None:
        due_s = time.monotonic()
        while not self._stopping.is_set():
            for key, _ in self._selector.select(max(due_s - time.monotonic(), 0)):
                self._read(key.fileobj, key.data)
            if (now_s := time.monotonic()) >= due_s:
                due_s = max(due_s + self.config.period_s, now_s - 1)
                if self._streaming:
                    self.broadcast(self._frame())
                    self.sent += len(self._streaming)
        for key in list(self._selector.get_map().values()):
            cast(socket.socket, key.fileobj).close()
        self._selector.close()

    def _frame(self) -> bytes:
        config, readings = self.config, []
        for station in config.stations:
            # Timed in frames, so that a busy machine cannot skip a brief short circuit.
            condition, frames = self._conditions.get(station.name, ("normal", count()))
            since_s = next(frames) * config.period_s
            readings.append(pmu.phasors(station, condition, since_s, self._rng))
        frequency_hz = self._rng.gauss(50, 0.01)
        return pmu.data_frame(config, time.time_ns() // 1000, readings, frequency_hz, self.stat)

    def _read(self, source: Any, unread: bytearray) -> None:
        if self.udp:
            with suppress(OSError):
                self._obey(*source.recvfrom(COMMAND_BYTES))
        elif source is self._socket:
            client, _ = source.accept()
            client.settimeout(1)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._selector.register(client, selectors.EVENT_READ, bytearray())
        else:
            data = b""
            with suppress(OSError):
                data = source.recv(COMMAND_BYTES - len(unread))
            unread += data
            if not data:
                self._streaming.discard(source)
                self._selector.unregister(source)
                source.close()
            elif len(unread) == COMMAND_BYTES:
                self._obey(bytes(unread), source)
                unread.clear()

    def _obey(self, frame: bytes, client: Any) -> None:
        if len(frame) != COMMAND_BYTES or HEAD.unpack_from(frame)[3] != self.config.stream_id:
            return
        which = int.from_bytes(frame[-4:-2])
        if which == Command.START:
            self._streaming.add(client)
        elif which == Command.STOP:
            self._streaming.discard(client)
        elif which in (Command.SEND_CFG_1, Command.SEND_CFG_2):
            kind = Type.CFG_1 if which == Command.SEND_CFG_1 else Type.CFG_2
            self._send(client, pmu.config_frame(self.config, kind, int(time.time())))

    def _send(self, client: Any, data: bytes) -> None:
        try:
            self._socket.sendto(data, client) if self.udp else client.sendall(data)
        except OSError:
            self._streaming.discard(client)
