"""The demo's simulated PMU, with a circuit for each gateway."""

from threading import Timer

from django.utils import timezone

from devices.models import Circuit, Gateway, Listener, Ward
from devices.protocols.simulator import SimulatedPmu
from pipeline.power.c37118 import Config
from pipeline.simulation import pmu

# How long each cue lasts, in seconds, and what to watch for.
CUES = {
    "sag": (0.4, "The voltage of {} dips. That is no fault; its page has the chart."),
    "overload": (45, "{} is overloaded. It warns in five seconds, and monitoring goes on."),
    "short": (60, "A short circuit has tripped {}. The power is back in a minute."),
    "outage": (60, "{} has lost its power, which is back in a minute."),
}
CUTS_POWER = ("short", "outage")


class Supply:
    def __init__(self, ward: Ward, gateways: list[Gateway]) -> None:
        stations = tuple(pmu.station(f"Feed {n}") for n in range(1, len(gateways) + 1))
        self.pmu = SimulatedPmu(Config(1, stations, rate=25)).__enter__()
        self.timer: Timer | None = None
        where = {"host": "127.0.0.1", "port": self.pmu.port, "owner": "", "ok_at": timezone.now()}
        listener, _ = ward.listeners.update_or_create(
            name="Simulated PMU", defaults=where | {"protocol": Listener.Protocol.PMU_TCP}
        )
        for gateway, station in zip(gateways, stations, strict=True):
            name = f"{gateway.name.removesuffix(' gateway')} circuit (simulated)"
            settings = {"name": name, "rated_amps": pmu.RATED_AMPS, "meter": Circuit.PMU}
            self.circuit, _ = ward.circuits.get_or_create(
                listener=listener, address=station.name, defaults=settings
            )
            Gateway.objects.filter(pk=gateway.pk).update(circuit=self.circuit)

    def cue(self, name: str) -> str:
        """Trouble the last circuit for a while."""
        lasts_s, words = CUES[name]
        if self.timer:
            self.timer.cancel()
        self.pmu.set(self.circuit.address, name)
        self.timer = Timer(lasts_s, self.pmu.set, [self.circuit.address, "normal"])
        self.timer.daemon = True
        self.timer.start()
        return words.format(self.circuit)
