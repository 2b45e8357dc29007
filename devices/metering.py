"""Judge every reading of a circuit, and keep summaries, with full detail only around events."""

import math
from collections import deque
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
from django.db import transaction

from devices.models import Circuit, PowerDetail, PowerSummary
from devices.models.hardware import OFFLINE_AFTER
from pipeline.makes import PLUGS
from pipeline.phrases import say
from pipeline.power.judge import INTERRUPTED, NORMAL, UNHEARD, Judge, State, Verdict, worst
from pipeline.power.plugs import Reading

SUMMARY_S, AROUND_S = 10, 2
# Of passing events such as sags, one a minute is kept in full.
PASSING_EVERY_S = 60
KEPT_FOR = timedelta(days=30)
STATUS = ["state", "kind", "phrase", "changed_at", "seen_at", "latest"]
DEAD = (State.NO_POWER, State.SHORT_CIRCUIT)
SWITCHED_OFF = Verdict(State.NO_POWER, "interruption", say("plug_off"))
TRIPPED = Verdict(State.NO_POWER, "interruption", say("plug_tripped"))
OFFLINE = Verdict(State.UNKNOWN, "meter_silent", say("plug_offline"))
DISAGREES = Verdict(State.UNKNOWN, "meter_silent", say("plug_disagrees"))

Row = tuple[float, float, float, float, float]


def _moment(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)


def _figures(row: Sequence[float]) -> list[float | None]:
    return [round(value, 3) if math.isfinite(value) else None for value in row]


def _summary(circuit: Circuit, row: Row) -> PowerSummary:
    names = ("least_volts", "most_volts", "most_amps", "frequency_hz")
    figures = dict(zip(names, _figures(row[1:]), strict=True))
    return PowerSummary(circuit_id=circuit.pk, at=_moment(row[0]), **figures)


def _take(circuit: Circuit, verdict: Verdict, time_s: float) -> bool:
    """Put a verdict on the circuit, and say whether that begins, changes or ends a fault."""
    kind = "" if verdict.state == State.WORKING else verdict.kind
    changed = (circuit.state, circuit.kind) != (verdict.state, kind)
    circuit.state, circuit.kind, circuit.phrase = verdict.state, kind, verdict.reason
    if changed:
        circuit.changed_at = _moment(time_s)
    return changed


def _note(circuit: Circuit, row: Row) -> None:
    _, volts, _, amps, frequency_hz = _figures(row)
    circuit.seen_at = _moment(row[0])
    circuit.latest = {"volts": volts, "amps": amps, "frequency_hz": frequency_hz}


class Meter:
    """Follows one circuit through a PMU's frames, in memory."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit, self.limits = circuit, circuit.limits
        # A fault that was there before a restart lasts until the readings say otherwise.
        known = Verdict(State(circuit.state), circuit.kind, circuit.phrase)
        self.verdict = self.first = known if circuit.state in DEAD else UNHEARD
        self.judges: list[Judge] = []
        self.recent: deque[Row] = deque(maxlen=1000)
        self.summing: list[Row] = []
        self.event_s: float | None = None
        self.kept_s = -math.inf
        # Bounded, for when the database is away.
        self.summaries: deque[PowerSummary] = deque(maxlen=360)
        self.details: deque[PowerDetail] = deque(maxlen=20)

    def step(self, time_s: float, volts: list[float], amps: list[float], hz: float) -> bool:
        """Judge one frame's phases, and say whether a fault began, changed or ended."""
        if len(self.judges) != len(volts):
            self.judges = [Judge(self.first) for _ in volts]
        phases = zip(self.judges, volts, amps, strict=True)
        verdict = worst([judge.step(time_s, v, a, self.limits) for judge, v, a in phases])
        row = (time_s, min(volts), max(volts), max(amps), hz)
        self.recent.append(row)
        self.summing.append(row)
        changed = False
        if verdict != self.verdict:
            was_heard, self.verdict = self.verdict != UNHEARD, verdict
            changed = _take(self.circuit, verdict, time_s)
            worth_keeping = changed or time_s - self.kept_s > PASSING_EVERY_S
            if was_heard and worth_keeping and self.event_s is None:
                self.event_s = self.kept_s = time_s
        if self.event_s is not None and time_s - self.event_s >= AROUND_S:
            self._keep_detail(self.event_s)
        if not 0 <= time_s - self.summing[0][0] < SUMMARY_S or len(self.summing) > 5000:
            _, least, most, most_amps, _ = zip(*self.summing, strict=True)
            summed = (time_s, min(least), max(most), max(most_amps), hz)
            self.summaries.append(_summary(self.circuit, summed))
            self.summing = []
        return changed

    def _keep_detail(self, event_s: float) -> None:
        rows = np.array([row for row in self.recent if row[0] >= event_s - AROUND_S], "<f8")
        at, self.event_s = _moment(event_s), None
        self.details.append(PowerDetail(circuit=self.circuit, at=at, packed=rows.tobytes()))

    def status(self, now_s: float) -> Circuit | None:
        """Return a copy of what there is to store of the circuit, if it has been heard."""
        if not self.recent:
            return None
        # The event may have taken the meter's own supply.
        if self.event_s is not None and now_s - self.event_s > 2 * AROUND_S:
            self._keep_detail(self.event_s)
        _note(self.circuit, self.recent[-1])
        return Circuit(self.circuit.pk, **{name: getattr(self.circuit, name) for name in STATUS})


class _Memory(msgspec.Struct):
    judge: Judge = msgspec.field(default_factory=Judge)
    volts: float | None = None
    amps: float | None = None
    on: bool | None = None
    tripped: bool = False
    summed_s: float = 0
    offline: bool = False
    disagrees: bool = False


def _is_switched_on_unseen(memory: _Memory, reading: Reading, circuit: Circuit) -> bool:
    """Say whether figures show that the message that said "on" was missed."""
    # Some plugs measure the voltage before their relay, so only its return counts.
    volts_are_back = memory.volts == 0 and (reading.volts or 0) > circuit.nominal_volts / 2
    draws = reading.amps if reading.watts is None else reading.watts
    return memory.on is False and reading.on is None and bool(draws or volts_are_back)


def _disagrees(reading: Reading, on: bool | None, circuit: Circuit) -> bool:
    """Say whether one of a plug's figures shows a fault that the others rule out."""
    share = 1 if reading.volts is None else reading.volts / circuit.nominal_volts
    if share > 4 or (share < INTERRUPTED and (on or reading.watts)):
        return True
    if not reading.amps or reading.watts is None:
        return False
    least, most = sorted([reading.amps, reading.watts / circuit.nominal_volts])
    return most > circuit.rated_amps and most > 5 * least


def _remember(memory: _Memory, reading: Reading, circuit: Circuit) -> _Memory:
    if _is_switched_on_unseen(memory, reading, circuit):
        memory = _Memory(summed_s=memory.summed_s)
    elif reading.on is not None and reading.on != memory.on:
        memory = _Memory(on=reading.on, tripped=memory.tripped, summed_s=memory.summed_s)
    if circuit.meter in PLUGS and (reading.volts, reading.amps, reading.watts) != (None,) * 3:
        memory.disagrees = memory.on is not False and _disagrees(reading, memory.on, circuit)
        if memory.disagrees:
            memory.volts = memory.amps = None
            return memory
    if reading.volts is not None:
        memory.volts = reading.volts
    if reading.amps is not None or reading.watts is not None:
        # A small load's current is often rounded to nothing, and its power is not.
        memory.amps = max(reading.amps or 0, (reading.watts or 0) / circuit.nominal_volts)
    return memory


def _feeds_a_live_gateway(circuit: Circuit, since_s: float, now: datetime) -> bool:
    lately = max(_moment(since_s + AROUND_S), now - OFFLINE_AFTER)
    return circuit.gateways.filter(seen_at__gt=lately).exists()


@transaction.atomic
def record(circuit_id: int, reading: Reading, *, now: datetime, retained: bool = False) -> bool:
    """Judge what a plug or a program said, and say whether a fault began, changed or ended.

    Any message shows that the plug is alive, unless it is ``retained`` or a bridge repeats it.
    """
    circuit = Circuit.objects.select_for_update(no_key=True).get(pk=circuit_id)
    memory, now_s = msgspec.convert(circuit.memory, _Memory), now.timestamp()
    if circuit.meter in PLUGS and PLUGS[circuit.meter].relayed:
        memory.offline = reading.offline or (memory.offline and not reading.online)
    is_old = now_s - (reading.heard_s or now_s) > circuit.patience.total_seconds()
    if retained or is_old or reading.offline or memory.offline:
        is_news = reading.offline and not retained and circuit.seen_at and circuit.state not in DEAD
        changed = bool(is_news) and _take(circuit, OFFLINE, now_s)
        circuit.memory = msgspec.to_builtins(memory)
        circuit.save(update_fields=[*STATUS, "memory"])
        return changed
    memory = _remember(memory, reading, circuit)
    volts = 0 if memory.on is False else memory.volts
    amps = math.nan if memory.amps is None else memory.amps
    # A plug that measures no voltage has some, or it could not speak.
    judged_volts = circuit.nominal_volts if volts is None else volts
    # The next reading may be minutes away, so this one must be enough to begin or end a fault.
    memory.judge.last_s = min(memory.judge.last_s or 0, now_s - 1) if memory.judge.last_s else None
    verdict = memory.judge.step(now_s, judged_volts, amps, circuit.limits)
    is_off = verdict.state == State.NO_POWER and circuit.meter != Circuit.REST
    memory.tripped = is_off and (reading.tripped or memory.tripped)
    if is_off:
        verdict = TRIPPED if memory.tripped else SWITCHED_OFF
    elif memory.disagrees:
        verdict = DISAGREES
    elif verdict.kind == "no_load":
        # Many plugs read a small computer's few watts as none.
        idle_s = memory.judge.since_s.get("idle", now_s)
        verdict = NORMAL if _feeds_a_live_gateway(circuit, idle_s, now) else verdict
    shown = math.nan if volts is None else volts
    row = (now_s, shown, shown, amps, reading.frequency_hz or math.nan)
    changed = _take(circuit, verdict, now_s)
    _note(circuit, row)
    if changed or now_s - memory.summed_s >= SUMMARY_S:
        memory.summed_s = now_s
        _summary(circuit, row).save()
    circuit.memory = msgspec.to_builtins(memory)
    circuit.save(update_fields=[*STATUS, "memory"])
    return changed


def prune(*, now: datetime) -> None:
    for circuit in Circuit.objects.all():
        circuit.summaries.filter(at__lt=now - KEPT_FOR).delete()
        circuit.details.filter(at__lt=now - KEPT_FOR).delete()
