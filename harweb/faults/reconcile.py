"""Bring the stored faults into line with what is wrong now, and raise one alert for each."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Exists, OuterRef, Q, QuerySet

from devices.metering import DEAD
from devices.models import Fault, FaultKind, Maintenance, Sensor, about
from harweb.alerts import escalation
from harweb.alerts.lifecycle import end_cause, open_alert, supersede
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert
from harweb.alerts.rules import PLAN_RULES
from harweb.alerts.rules.base import Priority
from harweb.alerts.rules.ward import DEVICE_FAULT, GATEWAY_OFFLINE, POWER_FAULT
from harweb.alerts.states import UNRESOLVED, Move, State
from harweb.core.failures import Failures
from harweb.core.languages import of_the_record
from harweb.core.push import refresh_on_commit
from harweb.faults.detection import Survey
from harweb.faults.outages import COVERS_FOR, WAKES_WITHIN, Outages, upstream
from harweb.faults.surveyed import SAME_WITHIN, recent_faults
from harweb.faults.watched import rooms_served
from pipeline.phrases import Phrase
from pipeline.signals import SIGNALS
from recognition.models import Resident, Track

# A batteryless tag is often quiet for minutes.
TAG_QUIET_FOR = timedelta(minutes=30)
OFTEN_QUIET = [signal.name for signal in SIGNALS.values() if signal.comes_and_goes]
EXITS = [rule.name for rule in PLAN_RULES if rule.scored and not rule.emergency]


def reconcile(*, settled: bool, now: datetime, ward_id: int | None = None) -> None:
    """Review every ward, or one. Nothing is locked or written unless something has changed."""
    with Failures() as failures:
        changes = partial(_changes, failures=failures, settled=settled, now=now)
        for pk in [ward_id] if ward_id else {pk for pk, _ in changes(None)}:
            with failures.undone(), of_the_record():
                lock_wards([pk])
                for _, change in changes(pk):
                    with failures.undone():
                        change()
                refresh_on_commit([pk])


def reported(*, now: datetime) -> list[int]:
    """Return the residents whose silence a fault has already reported."""
    lately = Fault.objects.filter(Q(ended_at=None) | Q(ended_at__gte=now - WAKES_WITHIN))
    # Of a worn sensor's silence, it is the care plan that says when to tell.
    # A fault that maintenance holds back has told nobody.
    outages = Outages(lately.filter(blinds=True).exclude(kind=FaultKind.SILENT).exclude(told=""))
    listed = outages.uncovered(now=now, at_first=True)
    return [one.resident_id for own in listed.values() for one in own]


def _changes(
    ward_id: int | None, *, failures: Failures, settled: bool, now: datetime
) -> Iterator[tuple[int, Callable[[], None]]]:
    recent = recent_faults.rows(now, ward_id)
    survey = Survey(ward_id, recent, failures, settled=settled, now=now)
    found = survey.found
    stored = {
        fault.key: fault
        for fault in recent
        if not fault.closed_at and now - (fault.ended_at or now) <= SAME_WITHIN
    }
    serviced = {m.key for m in Maintenance.objects.filter(ends_at__gt=now)} if found else set()
    untold = [
        f for f in survey.open.values() if (f.kind, f.told) == (FaultKind.SILENT, Priority.OFF)
    ]
    unmissed = _unmissed(untold, now) if untold else set()
    for key, fault in survey.open.items():
        if key not in found or _follows_outage(fault, found[key]):
            stored.pop(key)
            yield fault.ward_id, partial(_end, fault, survey, now)
    for key, new in found.items():
        old = stored.get(key)
        if old and new.mended_at:
            if not old.mended_at:
                yield new.ward_id, partial(_mend, old, new.mended_at, now)
            continue
        held = not serviced.isdisjoint([key, *upstream(new.device)])
        if not old or _is_news(old, new) or ((not old.told or old.pk in unmissed) and not held):
            yield new.ward_id, partial(_begin, old, new, held, now)


def _follows_outage(old: Fault, new: Fault) -> bool:
    """A power cut keeps its cause. What is wrong with the circuit afterwards is another fault."""
    return bool(old.circuit_id) and old.blinds and new.kind != old.kind and new.state not in DEAD


def _is_news(old: Fault, new: Fault) -> bool:
    return bool(old.ended_at or old.mended_at) or (old.kind, old.blinds) != (new.kind, new.blinds)


def log(fault: Fault, text: str, now: datetime) -> None:
    fault.log.create(**about(fault.device), at=now, text=text)


def _begin(old: Fault | None, new: Fault, held: bool, now: datetime) -> None:
    fault = old if old and (not old.ended_at or old.kind == new.kind) else new
    if fault is new or _is_news(fault, new):
        fault.times += bool(fault.ended_at or fault.mended_at)
        for name in ("kind", "state", "phrase", "evidence", "blinds", "since"):
            setattr(fault, name, getattr(new, name))
        fault.told, fault.mended_at, fault.ended_at = "", None, None
        fault.rooms = list(dict.fromkeys([*fault.rooms, *rooms_served(fault.device)]))
        fault.save()
        log(fault, f"{'Again' if fault.times > 1 else 'Found'}: {fault.reason}", now)
    if not held:
        fault.told = _priority(fault, now)
        fault.save(update_fields=["told"])
        _alert(fault, now)


def _mend(fault: Fault, at: datetime, now: datetime) -> None:
    fault.mended_at = at
    fault.save(update_fields=["mended_at"])
    log(fault, fault.awaits, now)
    _unresolved(fault).update(phrase=_detail(fault))


def _detail(fault: Fault) -> Phrase:
    return [fault.phrase, fault.awaited]


def _priority(fault: Fault, now: datetime) -> Priority:
    if fault.kind == FaultKind.METER_SILENT:
        return Priority.OFF
    if fault.kind == FaultKind.SILENT and fault.sensor:
        is_given = fault.sensor.assignments.filter(ended_at=None).exists()
        if is_given and not _unmissed([fault], now):
            return Priority.OFF
    return Priority.MEDIUM if fault.blinds else Priority.LOW


def _unmissed(silences: list[Fault], now: datetime) -> set[int]:
    """A care plan reports a silent sensor, but never while another one watches the resident."""
    others = Track.objects.filter(
        resident__assignments__sensor=OuterRef("sensor"),
        resident__assignments__ended_at=None,
        known_at__gt=OuterRef("since") + COVERS_FOR,
    )
    resting = Q(sensor__signal__in=OFTEN_QUIET, since__gt=now - TAG_QUIET_FOR)
    faults = Fault.objects.filter(Exists(others), pk__in=[fault.pk for fault in silences])
    return set(faults.exclude(resting).values_list("pk", flat=True))


def _alert(fault: Fault, now: datetime) -> None:
    rule = POWER_FAULT if fault.circuit_id else DEVICE_FAULT
    rule = GATEWAY_OFFLINE if fault.kind == FaultKind.OFFLINE else rule
    detail = _detail(fault)
    if fault.sensor and fault.kind == FaultKind.FLAPPING:
        _thin_out(fault.sensor, now)
    showing = list(_unresolved(fault))
    for alert in showing:
        if (alert.kind, alert.priority) != (rule.name, fault.told):
            supersede(alert, now=now)
            continue
        # It is still on the board, so it sounds again there instead of gaining a twin.
        alert.phrase, alert.cause_ended_at, alert.told_after_s = detail, None, -1
        if alert.state == State.OPEN:
            escalation.start(alert, now=now)
        elif not alert.escalate_at:
            alert.escalate_at = now + escalation.CLAIM_LASTS
        alert.save()
        alert.events.create(move=Move.RAISE, at=now, phrase=detail)
        return
    if fault.told == Priority.OFF:
        return
    alert = Alert(
        kind=rule.name,
        priority=fault.told,
        state=State.OPEN,
        ward_id=fault.ward_id,
        fault=fault,
        phrase=detail,
        occurred_at=fault.since,
        raised_at=now,
    )
    name_wearer(alert, fault)
    open_alert(alert, now=now)


def name_wearer(alert: Alert, fault: Fault) -> None:
    """Have an unsaved alert say who has the faulty sensor now, if anyone."""
    if sensor := fault.sensor:
        given = sensor.assignments.filter(ended_at=None).first()
        stay = given.resident.stay if given else None
        alert.resident, alert.room = (stay.resident, stay.room) if stay else (None, sensor.room)


def leave_behind(resident: Resident, *, now: datetime) -> None:
    """A device stays in its ward when its resident leaves, and so does its fault.

    The alerts that name them are closed. If the fault lasts, the next review raises it without
    them. The caller holds the ward's lock.
    """
    theirs = Alert.objects.filter(resident=resident, fault__isnull=False, state__in=UNRESOLVED)
    for alert in theirs.select_for_update(of=["self"]):
        supersede(alert, now=now)
        Fault.objects.filter(pk=alert.fault_id or 0, ended_at=None).update(told="")


def _unresolved(fault: Fault) -> QuerySet[Alert]:
    return Alert.objects.select_for_update().filter(fault=fault, state__in=UNRESOLVED)


def _thin_out(sensor: Sensor, now: datetime) -> None:
    """Of the exits that a sensor reported before it was known to flap, leave the newest."""
    unclaimed = Alert.objects.select_for_update(of=["self"]).filter(state=State.OPEN)
    seen = set()
    for alert in unclaimed.filter(spell__sensor=sensor, kind__in=EXITS).order_by("-pk"):
        if (alert.kind, alert.resident_id) in seen:
            supersede(alert, now=now)
        seen.add((alert.kind, alert.resident_id))


def _end(fault: Fault, survey: Survey, now: datetime) -> None:
    # It may not be over at all, but be part of a fault upstream, or just no longer watched.
    above = (survey.found[key] for key in upstream(fault.device) if key in survey.found)
    cause = next((f for f in above if f.kind == fault.kind or (f.blinds and fault.blinds)), None)
    is_well = not cause and survey.works(fault.device)
    fault.ended_at = now
    if cause or (fault.told == Priority.OFF and not fault.assigned_to_id):
        fault.closed_at = now
    fault.save(update_fields=["ended_at", "closed_at"])
    ending = "over" if is_well else "no longer watched, and not seen to work"
    log(fault, f"{fault}: {f'part of the fault of {cause.device}' if cause else ending}", now)
    going_on = Alert.objects.select_for_update().filter(fault=fault, cause_ended_at=None)
    if fault.mended_at:
        going_on.update(phrase=_detail(fault))
    for alert in going_on:
        if is_well:
            end_cause(alert, at=now)
        elif alert.state in UNRESOLVED:
            supersede(alert, now=now)
