"""An IEEE C37.118.2 client, over TCP or UDP."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from pipeline.power.c37118 import Command, Data, Decoder, command

SILENT_AFTER_S, ASK_EVERY_S = 3.0, 0.5


class _Session(asyncio.Protocol, asyncio.DatagramProtocol):
    def __init__(self, decoder: Decoder, on_data: Callable[[Data], None]) -> None:
        self.decoder, self.on_data = decoder, on_data
        self.heard_s, self.patience_s = time.monotonic(), SILENT_AFTER_S
        self.flowing = False
        self.error: Exception | None = None

    def data_received(self, data: bytes) -> None:
        self._take(self.decoder.feed(data))

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self._take(self.decoder.feed(data, last=True))

    def _take(self, frames: list[Data]) -> None:
        for frame in frames:
            self.heard_s, self.flowing = time.monotonic(), True
            self.patience_s = max(SILENT_AFTER_S, 3 * frame.config.period_s)
            self.on_data(frame)

    def error_received(self, exc: Exception) -> None:
        self.error = exc

    def connection_lost(self, exc: Exception | None) -> None:
        self.error = exc or ConnectionError("The PMU closed the connection")


async def stream(
    address: tuple[str, int],
    stream_id: int,
    decoder: Decoder,
    on_data: Callable[[Data], None],
    *,
    udp: bool,
) -> None:
    """Pass on a PMU's data frames, until an error says that the connection is lost."""
    loop, session = asyncio.get_running_loop(), _Session(decoder, on_data)
    transport: Any
    async with asyncio.timeout(SILENT_AFTER_S):
        if udp:
            transport, _ = await loop.create_datagram_endpoint(lambda: session, remote_addr=address)
        else:
            transport, _ = await loop.create_connection(lambda: session, *address)

    def send(which: Command) -> None:
        (transport.sendto if udp else transport.write)(command(stream_id, which, int(time.time())))

    try:
        asked = 0
        while not session.error:
            if decoder.wants_config:
                # Some PMUs answer only for CFG-1.
                unanswered = asked == 2 and not decoder.configs
                send(Command.SEND_CFG_1 if unanswered else Command.SEND_CFG_2)
                asked += 1
            if decoder.configs and not session.flowing:
                send(Command.START)
            await asyncio.sleep(ASK_EVERY_S)
            if time.monotonic() - session.heard_s > session.patience_s:
                lacks = "data" if decoder.configs else "configuration; check its ID code"
                raise TimeoutError(f"The PMU sends no {lacks}")
        raise session.error
    finally:
        if not transport.is_closing():
            send(Command.STOP)
        transport.close()
