"""What is wrong now, with each cause laid on the one device where it lies.

It takes five queries, however many devices there are.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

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
    Ward,
    about,
    key_of,
)
from devices.models import FaultKind as Kind
from harweb.alerts.models import Pause
from harweb.alerts.rules import Reason
from harweb.faults.outages import WAKES_WITHIN, Outages
from pipeline.power.judge import State
from pipeline.vitals import SET_ASIDE
from recognition.models import Agreement, Assignment, Stay

LISTENER_DOWN_AFTER = timedelta(seconds=30)
# A gateway sends at least a heartbeat every 15 s, however quiet its tags are.
OFFLINE_AFTER = timedelta(seconds=60)
SILENT_AFTER = timedelta(minutes=5)
REFUSED_FOR = timedelta(seconds=30)
LOW_PERCENT, CHARGED_PERCENT = 15, 25
# The worst first. A sensor has one fault at a time.
SENSOR_KINDS = (
    Kind.OUT_OF_RANGE,
    Kind.FROZEN,
    Kind.WRONG_CLOCK,
    Kind.SILENT,
    Kind.FLAPPING,
    Kind.DROPOUTS,
    Kind.LOW_BATTERY,
    Kind.WEAK_ANTENNA,
)
# When so many of a gateway's sensors have one of these, it is the gateway's.
SHARED_KINDS, SHARED_BY = (Kind.WRONG_CLOCK, Kind.DROPOUTS, Kind.WEAK_ANTENNA), 3


class Survey:
    """``found`` holds an unsaved fault for each device that has one.

    Until the server has ``settled`` after a start, silence is no new fault: all look silent then.
    """

    def __init__(
        self, wards: QuerySet[Ward], recent: list[Fault], *, settled: bool, now: datetime
    ) -> None:
        self.wards, self.settled, self.now = wards, settled, now
        self.open = {fault.key: fault for fault in recent if not fault.ended_at}
        self.waking = [f for f in recent if f.ended_at and now - f.ended_at <= WAKES_WITHIN]
        self.found: dict[Key, Fault] = {}
        worn = Assignment.objects.filter(sensor=OuterRef("pk"), ended_at=None)
        self.in_use = Sensor.objects.filter(Exists(worn) | Q(room__isnull=False), retired_at=None)
        serving = Exists(self.in_use.filter(gateway=OuterRef("pk")))
        self.gateways = list(Gateway.objects.in_wards(wards).filter(serving))
        self.listeners = {row.pk: row for row in Listener.objects.in_wards(wards).defer("offers")}
        self._listeners()
        self._circuits()
        self._gateways()
        self._sensors()

    def _fault(
        self,
        device: Device,
        kind: str,
        reason: str,
        since: datetime | None = None,
        *,
        state: str = State.FAULTY,
        blinds: bool = False,
        **evidence: Any,
    ) -> Fault:
        key, old = key_of(device), self.open.get(key_of(device))
        since = old.since if old and old.kind == kind else since or self.now
        self.found[key] = fault = Fault(
            **about(device),
            kind=kind,
            state=state,
            reason=reason[:300],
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

    def _outages(self) -> Outages:
        return Outages([*self.found.values(), *self.waking])

    def _with_error(self, reason: str, listener_id: int | None) -> str:
        listener = self.listeners.get(listener_id or 0)
        return f"{reason}. {listener.error}" if listener and listener.error else reason

    def _listeners(self) -> None:
        for listener in self.listeners.values():
            if listener.enabled and self._silent(listener, listener.ok_at, LISTENER_DOWN_AFTER):
                runs = listener.beat_at and self.now - listener.beat_at < LISTENER_DOWN_AFTER
                self._fault(
                    listener,
                    Kind.LISTENER_DOWN,
                    listener.error if runs else "No process is running this listener",
                    listener.ok_at,
                    state=State.UNKNOWN,
                    blinds=any(gateway.listener_id == listener.pk for gateway in self.gateways),
                    last_worked=listener.ok_at.isoformat(),
                )

    def _circuits(self) -> None:
        for circuit in Circuit.objects.in_wards(self.wards).defer("memory"):
            if not (seen_at := circuit.seen_at):
                continue
            silent = self._silent(circuit, seen_at, circuit.patience)
            # A meter that falls silent has not shown that the power is back.
            if circuit.state in DEAD or (circuit.state == State.FAULTY and not silent):
                self._fault(
                    circuit,
                    circuit.kind,
                    circuit.reason,
                    circuit.changed_at,
                    state=circuit.state,
                    blinds=circuit.state in DEAD or circuit.kind == Kind.NO_LOAD,
                    **circuit.latest,
                )
            elif silent or circuit.state == State.UNKNOWN:
                self._silent_meter(circuit, seen_at)

    def _silent_meter(self, circuit: Circuit, seen_at: datetime) -> None:
        if ("listener", circuit.listener_id) in self.found:
            return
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
            why = "Its meter and all its gateways fell silent together: power or network is out"
            evidence |= {"state": State.NO_POWER, "blinds": True}
            self._fault(circuit, Kind.INTERRUPTION, why, max(with_it), **evidence)
        else:
            why = self._with_error("Its meter is silent", circuit.listener_id)
            self._fault(circuit, Kind.METER_SILENT, why, seen_at, state=State.UNKNOWN, **evidence)

    def _gateways(self) -> None:
        outages = self._outages()
        for gateway in self.gateways:
            seen_at = gateway.seen_at
            silent = self._silent(gateway, seen_at, OFFLINE_AFTER)
            if seen_at and silent and not outages.above(gateway, seen_at):
                self._fault(
                    gateway,
                    Kind.OFFLINE,
                    self._with_error("Not even a heartbeat for a minute", gateway.listener_id),
                    seen_at,
                    state=State.UNKNOWN,
                    blinds=True,
                    last_heard=seen_at.isoformat(),
                )

    def _sensors(self) -> None:
        refused = Q(at__gte=self.now - SILENT_AFTER) & ~Q(refusal="")
        telling = SensorNotice.objects.filter(refused | Q(battery_percent__lt=CHARGED_PERCENT))
        notices = defaultdict(list)
        for notice in telling.filter(sensor__gateway__ward__in=self.wards):
            notices[notice.sensor_id].append(notice)
        long_ago = self.now - SILENT_AFTER
        # No care plan misses a radar that is assigned to nobody, and has never been heard.
        occupied = Stay.objects.filter(ended_at=None).values("room")
        unheard = Q(track__seen_at=None, fixed_at__lt=long_ago, room__in=occupied)
        suspects = self.in_use.in_wards(self.wards).filter(
            Q(watch__troubled=True)
            | Q(track__seen_at__lt=long_ago)
            | (unheard & Q(gateway__seen_at__isnull=False))
            | Q(pk__in=list(notices))
        )
        loaded = suspects.exclude(self._excused()).select_related("gateway", "track", "watch")
        outages = self._outages()
        troubles = {
            sensor: dict(self._troubles(sensor, notices[sensor.pk], outages))
            for sensor in loaded.defer("track__state")
        }
        self._share_out(troubles)
        for sensor, own in troubles.items():
            if kind := next((kind for kind in SENSOR_KINDS if kind in own), None):
                self._fault(sensor, kind, **own[kind])

    def _excused(self) -> Q:
        """Match the sensors of those who are away, and the ones that a refusal stops."""
        away = Pause.objects.filter(reason=Reason.AWAY, ends_at__gt=self.now).values("resident")
        refusing = Agreement.withdrawn().values("resident")
        worn = Assignment.objects.filter(Q(resident__in=away) | Q(resident__in=refusing))
        # Once a refusal no longer stops a room's sensor, it has the usual time to be heard.
        lately = Q(ended_at=None) | Q(ended_at__gt=self.now - SILENT_AFTER)
        refused = Agreement.objects.filter(lately, monitoring=False).values("resident")
        rooms = Stay.objects.filter(lately, resident__in=refused).values("room")
        return Q(pk__in=worn.filter(ended_at=None).values("sensor")) | Q(room__in=rooms)

    def _troubles(
        self, sensor: Sensor, notices: list[SensorNotice], outages: Outages
    ) -> Iterator[tuple[str, dict[str, Any]]]:
        track, watch = getattr(sensor, "track", None), getattr(sensor, "watch", None)
        seen_at = track and track.seen_at
        since = max(filter(None, [seen_at, sensor.fixed_at]), default=None)
        if self._silent(sensor, since, SILENT_AFTER) and not outages.above(sensor, seen_at):
            why = "No reading for 5 min" if seen_at else "Not heard yet; check its serial"
            how = {"state": State.UNKNOWN, "blinds": True, "reason": why, "since": since}
            yield Kind.SILENT, how | {"last_heard": seen_at and seen_at.isoformat()}
        for kind, reason in watch.vitals.get("problems", {}).items() if watch else ():
            yield kind, {"reason": reason, "blinds": kind in SET_ASIDE}
        for notice in notices:
            if (percent := notice.battery_percent) is not None:
                old = self.open.get(key_of(sensor))
                if percent <= LOW_PERCENT or (old and old.kind == Kind.LOW_BATTERY):
                    reason = f"Its battery is down to {percent:.0f}%"
                    yield notice.kind, {"reason": reason, "battery_percent": percent}
            # One refused batch among good ones is no fault.
            elif not seen_at or notice.at - seen_at > REFUSED_FOR:
                yield notice.kind, {"reason": f"Refused: {notice.refusal}", "blinds": True}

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
                    why = f"{len(sensors)} of its sensors show this. {taken[0]['reason']}"
                    self._fault(gateway, kind, why, blinds=blinds, sensors=len(sensors))
