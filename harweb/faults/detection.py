"""What is wrong now, with each cause laid on the one device where it lies.

It takes a few queries however many devices there are, and one more for each fault being mended.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, OuterRef, Q, Subquery

from devices import bulk
from devices.metering import DEAD
from devices.models import (
    Circuit,
    Device,
    Fault,
    Gateway,
    Key,
    Listener,
    Sensor,
    SensorNotice,
    about,
    key_of,
)
from devices.models import FaultKind as Kind
from devices.models.hardware import OFFLINE_AFTER
from harweb.core.failures import Failures
from harweb.faults import surveyed
from harweb.faults.outages import DIES_WITHIN, WAKES_WITHIN, Outages
from harweb.faults.surveyed import LOW_PERCENT, WEAK_LINK
from harweb.faults.watched import SILENT_AFTER, behind, expected
from pipeline.live.sensor_health import SET_ASIDE
from pipeline.phrases import Phrase, say
from pipeline.power.judge import IDLE_S, State
from pipeline.signals import SIGNALS, STREAMS
from recognition.models import Assignment

LISTENER_DOWN_AFTER = timedelta(seconds=30)
# After a power cut, a router and then a small computer behind it need this long to start.
STARTS_WITHIN = timedelta(minutes=3)
# Two heartbeats: a gateway that is heard this soon after a power cut never stopped.
OUTLIVES_WITHIN = timedelta(seconds=30)
REFUSED_FOR = timedelta(seconds=30)
# The worst first. A sensor has one fault at a time.
SENSOR_KINDS = (
    Kind.UNREACHABLE,
    Kind.UNREADABLE,
    Kind.OUT_OF_RANGE,
    Kind.FROZEN,
    Kind.WRONG_CLOCK,
    Kind.SILENT,
    Kind.UNCHANGING,
    Kind.FLAPPING,
    Kind.DROPOUTS,
    Kind.LOW_BATTERY,
    Kind.MISPLACED,
    Kind.WEAK_ANTENNA,
    Kind.WEAK_LINK,
)
# When so many of a gateway's sensors have one of these, it is the gateway's.
SHARED_KINDS, SHARED_BY = (Kind.WRONG_CLOCK, Kind.DROPOUTS, Kind.WEAK_ANTENNA), 3


def _is_outage(fault: Fault) -> bool:
    return fault.kind == Kind.LISTENER_DOWN or (fault.blinds and not fault.sensor_id)


def _silent_for(seconds: int) -> Phrase:
    hours, minutes = seconds // 3600, seconds // 60
    return say("silent_hours", hours=hours) if hours else say("silent_minutes", minutes=minutes)


class Survey:
    """``found`` holds an unsaved fault for each device that has one.

    Until the server has ``settled`` after a start, silence is no new fault: all look silent then.
    """

    def __init__(
        self,
        ward_id: int | None,
        recent: list[Fault],
        failures: Failures,
        *,
        settled: bool,
        now: datetime,
    ) -> None:
        self.failures = failures
        self.ward_id, self.settled, self.now = ward_id, settled, now
        self.open = {fault.key: fault for fault in recent if not fault.ended_at}
        self.ended = {f.key: f for f in recent if f.ended_at and _is_outage(f)}
        self.found: dict[Key, Fault] = {}
        self.gateways = surveyed.gateways.rows(now, ward_id)
        self.listeners = {row.pk: row for row in surveyed.listeners.rows(now, ward_id)}
        self._listeners()
        self._circuits()
        self._gateways()
        self._sensors()
        self._swapped()

    def _fault(
        self,
        device: Device,
        kind: str,
        reason: Phrase,
        since: datetime | None = None,
        *,
        state: str = State.FAULTY,
        blinds: bool = False,
        **evidence: Any,
    ) -> Fault:
        key, old = key_of(device), self.open.get(key_of(device))
        goes_on = old and old.kind == kind and not old.mended_at
        since = old.since if old and goes_on else since or self.now
        self.found[key] = fault = Fault(
            **about(device),
            kind=kind,
            state=state,
            phrase=reason,
            evidence=evidence,
            blinds=blinds,
            started_at=since,
            since=since,
        )
        return fault

    def _silent(self, device: Device, seen_at: datetime | None, patience: timedelta) -> bool:
        old = self.open.get(key_of(device))
        known = old is not None and old.state != State.FAULTY
        return seen_at is not None and self.now - seen_at > patience and (self.settled or known)

    def _keep(self, old: Fault, mended_at: datetime | None) -> None:
        self.found[old.key] = kept = copy(old)
        kept.mended_at = mended_at

    @contextmanager
    def _judging(self, device: Device) -> Iterator[None]:
        """A device that can't be judged keeps the fault that it has, and holds up no other."""
        with self.failures.kept():
            try:
                yield
            except Exception:
                if old := self.open.get(key_of(device)):
                    self._keep(old, old.mended_at)
                raise

    def _keep_while_starting(self, old: Fault) -> bool:
        """An outage is not over when its cause is, but when what it silenced is heard again."""
        mended_at = old.mended_at or self.now
        if self.now - mended_at >= STARTS_WITHIN:
            return False
        died_by = min(old.since + DIES_WITHIN, mended_at)
        streamed = Q(track__seen_at__lte=died_by, signal__in=list(STREAMS))
        silenced = Q(gateway__seen_at__lte=died_by) | streamed
        if waiting := expected(self.now).filter(behind(old.device), silenced).exists():
            self._keep(old, mended_at)
        return waiting

    def _outage_ended_at(self, key: Key) -> datetime | None:
        """Return when an outage of a device that has been surveyed ended, which may be now."""
        if (old := self.open.get(key)) and _is_outage(old) and key not in self.found:
            return self.now
        return self.ended[key].ended_at if key in self.ended else None

    def _with_error(self, code: str, listener_id: int | None) -> Phrase:
        listener = self.listeners.get(listener_id or 0)
        return [say(code), listener.error] if listener and listener.error else say(code)

    def _listeners(self) -> None:
        for listener in self.listeners.values():
            if listener.enabled and self._silent(listener, listener.ok_at, LISTENER_DOWN_AFTER):
                runs = listener.beat_at and self.now - listener.beat_at < LISTENER_DOWN_AFTER
                self._fault(
                    listener,
                    Kind.LISTENER_DOWN,
                    listener.error if runs else say("no_process"),
                    listener.ok_at,
                    state=State.UNKNOWN,
                    blinds=any(gateway.listener_id == listener.pk for gateway in self.gateways),
                    last_worked=listener.ok_at.isoformat(),
                )
            elif listener.enabled and (old := self.open.get(key_of(listener))) and old.blinds:
                self._keep_while_starting(old)

    def _circuits(self) -> None:
        for circuit in surveyed.circuits.rows(self.now, self.ward_id):
            with self._judging(circuit):
                self._circuit(circuit)

    def _circuit(self, circuit: Circuit) -> None:
        if not (seen_at := circuit.seen_at):
            return
        silent = self._silent(circuit, seen_at, circuit.patience)
        silent |= circuit.state == State.UNKNOWN
        # A meter that falls silent has not shown that the power is back.
        measured = circuit.state in DEAD or (circuit.state == State.FAULTY and not silent)
        if (old := self.open.get(key_of(circuit))) and old.blinds:
            still_out = measured and (circuit.state in DEAD or circuit.kind == old.kind)
            if not still_out and self._outage_lasts(old, silent):
                return
        if measured:
            self._fault(
                circuit,
                circuit.kind,
                circuit.phrase,
                circuit.changed_at,
                state=circuit.state,
                blinds=self._blinds(circuit, old),
                **circuit.latest,
            )
        elif silent and not self._meter_excused(circuit, seen_at):
            self._silent_meter(circuit, seen_at)

    def _blinds(self, circuit: Circuit, old: Fault | None) -> bool:
        """Whatever a meter says, it blinds nobody while its circuit's gateways are being heard."""
        since = circuit.changed_at or self.now
        if old and old.blinds and old.kind == circuit.kind and self.now - since > OUTLIVES_WITHIN:
            # They are back, and a power cut keeps its cause.
            return True
        # A circuit has drawn nothing for a while before that is a fault.
        since -= timedelta(seconds=IDLE_S * (circuit.kind == Kind.NO_LOAD))
        lately = max(since + DIES_WITHIN, self.now - OFFLINE_AFTER)
        heard = [
            g.seen_at and g.seen_at > lately for g in self.gateways if g.circuit_id == circuit.pk
        ]
        is_out = circuit.state in DEAD or circuit.kind == Kind.NO_LOAD
        return is_out and not (heard and all(heard))

    def _outage_lasts(self, old: Fault, meter_silent: bool) -> bool:
        """The first of a circuit's meter and gateways to be heard shows that it has power."""
        heard = [g.seen_at for g in self.gateways if g.circuit_id == old.circuit_id and g.seen_at]
        if meter_silent and not old.mended_at and heard and max(heard) <= old.since + DIES_WITHIN:
            self._keep(old, None)
            return True
        return self._keep_while_starting(old)

    def _meter_excused(self, circuit: Circuit, seen_at: datetime) -> bool:
        """Say whether its listener is down, or it has yet to start again after an outage."""
        if (listener := ("listener", circuit.listener_id or 0)) in self.found:
            return True
        ends = filter(None, map(self._outage_ended_at, [key_of(circuit), listener]))
        return any(seen_at < at >= self.now - max(circuit.patience, STARTS_WITHIN) for at in ends)

    def _silent_meter(self, circuit: Circuit, seen_at: datetime) -> None:
        fed = [gateway for gateway in self.gateways if gateway.circuit_id == circuit.pk]
        with_it = [
            gateway.seen_at
            for gateway in fed
            if gateway.seen_at
            and self._silent(circuit, gateway.seen_at, OFFLINE_AFTER)
            and abs(gateway.seen_at - seen_at) <= circuit.patience + OFFLINE_AFTER
        ]
        evidence: dict[str, Any] = {"last_heard": seen_at.isoformat()}
        if fed and len(with_it) == len(fed):
            why = say("all_silent")
            evidence |= {"state": State.NO_POWER, "blinds": True}
            self._fault(circuit, Kind.INTERRUPTION, why, max(with_it), **evidence)
        else:
            why = self._with_error("meter_silent", circuit.listener_id)
            self._fault(circuit, Kind.METER_SILENT, why, seen_at, state=State.UNKNOWN, **evidence)

    def _gateways(self) -> None:
        outages = Outages(self.found.values())
        for gateway in self.gateways:
            if outages.above(gateway, seen_at := gateway.seen_at):
                continue
            if not seen_at and (old := self.open.get(key_of(gateway))) and old.kind == Kind.OFFLINE:
                self._keep(old, None)
            elif seen_at and self._silent(gateway, seen_at, OFFLINE_AFTER):
                self._fault(
                    gateway,
                    Kind.OFFLINE,
                    self._with_error("no_heartbeat", gateway.listener_id),
                    seen_at,
                    state=State.UNKNOWN,
                    blinds=True,
                    last_heard=seen_at.isoformat(),
                )

    def _sensors(self) -> None:
        if not (ids := surveyed.suspects.ids(self.now, self.ward_id)):
            return
        notices = defaultdict(list)
        for notice in surveyed.notices.rows(self.now, self.ward_id):
            notices[notice.sensor_id].append(notice)
        given = Assignment.objects.filter(sensor=OuterRef("pk"), ended_at=None)
        suspects = Sensor.objects.filter(pk__in=bulk.ids(ids)).annotate(
            given_at=Subquery(given.values("started_at")[:1])
        )
        waking = [
            outage
            for key, outage in (self.ended | self.open).items()
            if (at := self._outage_ended_at(key)) and self.now - at <= WAKES_WITHIN
        ]
        outages = Outages([*waking, *self.found.values()])
        troubles: dict[Sensor, dict[str, dict[str, Any]]] = {}
        for sensor in suspects.select_related("gateway", "track", "watch").defer("track__state"):
            with self._judging(sensor):
                troubles[sensor] = dict(self._troubles(sensor, notices[sensor.pk], outages))
        self._never_connected(troubles)
        self._share_out(troubles)
        for troubled, own in troubles.items():
            if kind := next((kind for kind in SENSOR_KINDS if kind in own), None):
                self._fault(troubled, kind, **own[kind])

    def _troubles(
        self, sensor: Any, notices: list[SensorNotice], outages: Outages
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        track, watch = getattr(sensor, "track", None), getattr(sensor, "watch", None)
        seen_at, old = track and track.seen_at, self.open.get(key_of(sensor))
        # A spare has the usual time to be heard, from when it is put to use.
        put_to_use = sensor.fixed_at if sensor.room_id else sensor.given_at
        since = max(filter(None, [seen_at, put_to_use]), default=None)
        if old and old.kind == Kind.SILENT and not (seen_at and seen_at > old.since):
            since = old.since
        patience_s = SIGNALS[sensor.signal].silent_after_s
        explained = outages.above(sensor, seen_at)
        if track and not track.reachable and not explained:
            how = {"state": State.UNKNOWN, "blinds": True}
            yield Kind.UNREACHABLE, how | {"reason": say("unreachable")}
        if self._silent(sensor, since, timedelta(seconds=patience_s)) and not explained:
            why = _silent_for(patience_s) if seen_at else say("sensor_unheard")
            how = {"state": State.UNKNOWN, "blinds": True, "reason": why, "since": since}
            yield Kind.SILENT, how | {"last_heard": seen_at and seen_at.isoformat()}
        for kind, reason in watch.vitals.get("problems", {}).items() if watch else ():
            yield kind, {"reason": reason, "blinds": kind in SET_ASIDE}
        for notice in notices:
            if notice.kind == Kind.LOW_BATTERY and notice.phrase:
                yield notice.kind, {"reason": notice.phrase}
            elif (percent := notice.battery_percent) is not None:
                if percent <= LOW_PERCENT or (old and old.kind == Kind.LOW_BATTERY):
                    reason = say("low_battery", percent=percent)
                    yield notice.kind, {"reason": reason, "battery_percent": percent}
            elif (quality := notice.link_quality) is not None:
                if quality <= WEAK_LINK or (old and old.kind == Kind.WEAK_LINK):
                    reason = say("weak_link", quality=quality)
                    yield notice.kind, {"reason": reason, "link_quality": quality}
            elif not sensor.streams or notice.kind == Kind.MISPLACED:
                # Its data is still used. A room sensor's is dated by its arrival.
                yield notice.kind, {"reason": notice.phrase}
            # One refused batch among good ones is no fault.
            elif not seen_at or notice.at - seen_at > REFUSED_FOR:
                yield notice.kind, {"reason": [say("refused"), notice.phrase], "blinds": True}

    def _never_connected(self, troubles: dict[Sensor, dict[str, dict[str, Any]]]) -> None:
        for sensor, own in troubles.items():
            if sensor.gateway.seen_at or own.get(Kind.SILENT, {}).get("last_heard", True):
                continue
            since = own.pop(Kind.SILENT)["since"]
            why = self._with_error("gateway_unheard", sensor.gateway.listener_id)
            self._fault(sensor.gateway, Kind.OFFLINE, why, since, state=State.UNKNOWN, blinds=True)

    def _swapped(self) -> None:
        """A swap has mended a sensor's fault only once the new one is heard."""
        gone = {key[1]: f for key, f in self.open.items() if f.sensor_id and key not in self.found}
        if not gone:
            return
        swapped = Sensor.objects.filter(pk__in=gone, replaced_by__in=expected(self.now))
        unheard = swapped.exclude(replaced_by__track__seen_at__gt=F("retired_at"))
        for pk, new, at in unheard.values_list("pk", "replaced_by", "retired_at"):
            if at and ("sensor", new) not in self.found and self.now - at <= 2 * SILENT_AFTER:
                self._keep(gone[pk], at)

    def works(self, device: Device) -> bool:
        """Say whether a device that has no fault is well, and not merely no longer watched."""
        if isinstance(device, Sensor):
            lately = self.now - timedelta(seconds=SIGNALS[device.signal].silent_after_s)
            sensors = expected(self.now).filter(track__seen_at__gt=lately)
            pk = device.replaced_by_id or device.pk
            return ("sensor", pk) not in self.found and sensors.filter(pk=pk).exists()
        if isinstance(device, Listener):
            return device.enabled
        if isinstance(device, Gateway):
            return bool(device.seen_at and self.now - device.seen_at <= OFFLINE_AFTER)
        return bool(device.seen_at)

    def _share_out(self, troubles: dict[Sensor, dict[str, dict[str, Any]]]) -> None:
        for kind in SHARED_KINDS:
            sharing = defaultdict(list)
            for sensor, own in troubles.items():
                if kind in own:
                    sharing[sensor.gateway].append(sensor)
            for gateway, sensors in sharing.items():
                if len(sensors) < SHARED_BY:
                    continue
                taken = [troubles[sensor].pop(kind) for sensor in sensors]
                if blinds := any(trouble["blinds"] for trouble in taken):
                    for sensor in sensors:
                        troubles[sensor].pop(Kind.SILENT, None)
                if key_of(gateway) not in self.found:
                    why = [say("shared", count=len(sensors)), taken[0]["reason"]]
                    self._fault(gateway, kind, why, blinds=blinds, sensors=len(sensors))
