"""Judge every frame of a PMU, by the time at which it arrives."""

import asyncio
import math
import time
from typing import NamedTuple

from devices.metering import Meter
from devices.models import Listener
from devices.protocols import pmu
from harweb.listeners.base import MOST_OFFERS, Runner
from pipeline.errors import InputError
from pipeline.power.c37118 import STAT_ERROR, Config, Data, Decoder
from pipeline.power.phases import phases


class _Wiring(NamedTuple):
    meter: Meter
    block: int
    phases: list[tuple[int, int | None]]


def _wire(meter: Meter, config: Config) -> _Wiring:
    circuit = meter.circuit
    blocks = [
        place
        for place, station in enumerate(config.stations)
        if circuit.address.lower() in ("", station.name.lower())
    ]
    if len(blocks) != 1:
        raise InputError(f"{circuit} must name one of the stream's stations")
    channels = config.stations[blocks[0]].channels
    places = {(c.name.lower(), c.is_current): place for place, c in enumerate(channels)}
    chosen: list[tuple[int, int | None]] = []
    for pair in filter(str.strip, circuit.channels.lower().replace(";", ",").split(",")):
        volts, _, amps = (name.strip() for name in pair.partition("/"))
        if (volts, False) not in places or (amps and (amps, True) not in places):
            raise InputError(f"The stream has no voltage and current {pair.strip()} for {circuit}")
        chosen.append((places[volts, False], places.get((amps, True)) if amps else None))
    if not (chosen := chosen or phases(channels)):
        raise InputError(f"The stream has no voltage for {circuit}")
    return _Wiring(meter, blocks[0], chosen)


class PmuRunner(Runner):
    def __init__(self, listener: Listener, urgent: asyncio.Event) -> None:
        super().__init__(listener, urgent)
        self.meters = [Meter(circuit) for circuit in listener.circuits.all()]
        self.config: Config | None = None
        self.wiring: list[_Wiring] = []
        self.miswired = ""

    async def listen(self) -> None:
        own, decoder = self.listener, Decoder()
        decoder.skipped = self.counts
        udp = own.protocol == Listener.Protocol.PMU_UDP
        await pmu.stream((own.host, own.port), own.stream_id, decoder, self.take, udp=udp)

    def take(self, data: Data) -> None:
        if data.config is not self.config:
            self._configure(data.config)
        self.error, self.connected = self.miswired, True
        self.counts["frames"] += 1
        now_s = time.time()
        for meter, place, pairs in self.wiring:
            block = data.blocks[place]
            volts = [abs(block.magnitudes[v]) for v, _ in pairs]
            amps = [math.nan if a is None else abs(block.magnitudes[a]) for _, a in pairs]
            if block.stat & STAT_ERROR or not math.isfinite(sum(volts)) or math.inf in amps:
                self.counts["unusable readings"] += 1
            elif meter.step(now_s, volts, amps, block.frequency_hz):
                self.urgent.set()

    def _configure(self, config: Config) -> None:
        self.config, self.wiring, self.miswired = config, [], ""
        self.offers = [
            f"{station.name}: {', '.join(channel.name for channel in station.channels)}"
            for station in config.stations[:MOST_OFFERS]
        ]
        for meter in self.meters:
            try:
                self.wiring.append(_wire(meter, config))
            except InputError as error:
                self.miswired = str(error)[:200]
