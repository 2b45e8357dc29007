"""Open-loop load: each gateway posts once a second, whether or not the server has kept up."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import httpx
import msgspec
from websockets.asyncio.client import connect
from websockets.typing import Origin

from devices.clock import as_datetime
from harweb.gateway.client import batch_of
from pipeline.recording import Samples
from pipeline.signals import Signal

DRAIN_S = 15


class Hub(NamedTuple):
    key: str
    ward_id: int
    serials: list[str]


class Viewer(NamedTuple):
    cookie: str
    ward_id: int


class _Tile(msgspec.Struct):
    seen_ms: int | None


class _State(msgspec.Struct):
    residents: list[_Tile] = []


@dataclass
class Load:
    url: str
    signal: Signal
    tape: Sequence[Samples]
    hubs: Sequence[Hub]
    viewers: Sequence[Viewer]
    answers: Counter[int] = field(default_factory=Counter)
    """Batches by the status that their request got; 0 is no answer."""
    post_ms: list[float] = field(default_factory=list)
    shown_ms: list[tuple[int, float]] = field(default_factory=list)
    """For each batch on each screen: the second that it was due in, and its latency."""
    _played_s: int = 0

    def __post_init__(self) -> None:
        # Encoding is done once, so that the generator takes little of the machine.
        batches = [batch_of("", self.signal, second) for second in self.tape]
        self._time_s = msgspec.Raw(msgspec.json.encode(batches[0]["time_s"]))
        self._values = [
            msgspec.Raw(
                msgspec.json.encode(
                    {k: [round(v, 4) for v in own] for k, own in batch["values"].items()}
                )
            )
            for batch in batches
        ]

    async def run(self, seconds: int) -> None:
        """Post for ``seconds``, and wait a while for the screens to show the last of it."""
        self.answers, self.post_ms, self.shown_ms = Counter(), [], []
        start_ms = round(time.time() * 1000) + 1500
        # The gateways are spread evenly over the second, as unrelated clocks would be.
        firsts = {
            hub.ward_id: start_ms + 1000 * n // len(self.hubs) for n, hub in enumerate(self.hubs)
        }
        async with (
            httpx.AsyncClient(timeout=DRAIN_S, trust_env=False) as client,
            asyncio.TaskGroup() as group,
        ):
            for viewer in self.viewers:
                group.create_task(self._watch(viewer, firsts[viewer.ward_id], seconds))
            for second in range(seconds):
                for number, hub in enumerate(self.hubs):
                    due_ms = firsts[hub.ward_id] + 1000 * second
                    await asyncio.sleep(due_ms / 1000 - time.time())
                    group.create_task(
                        self._post(client, hub, 7919 * number + self._played_s + second, due_ms)
                    )
        self._played_s += seconds

    async def _post(self, client: httpx.AsyncClient, hub: Hub, place: int, due_ms: int) -> None:
        # The last sample is measured at the moment that the batch is due.
        start = as_datetime(due_ms * 1000 - int(self.tape[0].time_us[-1]))
        batches = [
            {
                "sensor": serial,
                "start": start,
                "time_s": self._time_s,
                "values": self._values[(place + 101 * n) % len(self._values)],
            }
            for n, serial in enumerate(hub.serials)
        ]
        headers = {"Authorization": f"Bearer {hub.key}", "Content-Type": "application/json"}
        try:
            body = msgspec.json.encode({"batches": batches})
            status = (
                await client.post(f"{self.url}/api/v1/ingest/", content=body, headers=headers)
            ).status_code
        except httpx.TransportError:
            status = 0
        self.answers[status] += len(batches)
        self.post_ms.append(time.time() * 1000 - due_ms)

    async def _watch(self, viewer: Viewer, first_ms: int, seconds: int) -> None:
        count = next(len(hub.serials) for hub in self.hubs if hub.ward_id == viewer.ward_id)
        url, shown = (
            f"{self.url.replace('http', 'ws')}/ws/wards/{viewer.ward_id}/board/",
            [0] * count,
        )

        def note(index: int, upto: int) -> None:
            now_ms = time.time() * 1000
            self.shown_ms += [(n, now_ms - first_ms - 1000 * n) for n in range(shown[index], upto)]
            shown[index] = max(shown[index], upto)

        headers = {"Cookie": viewer.cookie}
        try:
            async with (
                asyncio.timeout(first_ms / 1000 + seconds + DRAIN_S - time.time()),
                connect(
                    url,
                    origin=Origin(self.url),
                    additional_headers=headers,
                    proxy=None,
                    max_size=None,
                ) as socket,
            ):
                while min(shown) < seconds:
                    state = msgspec.json.decode(await socket.recv(), type=_State)
                    for index, tile in enumerate(state.residents):
                        if tile.seen_ms:
                            note(index, min((tile.seen_ms - first_ms) // 1000 + 1, seconds))
                    await socket.send('{"sound": true}')
        except TimeoutError:
            # What never showed counts, with the whole wait as its latency.
            for index in range(count):
                note(index, seconds)
