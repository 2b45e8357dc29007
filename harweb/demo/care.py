"""The demo's simulated rounds, notes and past falls."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

import msgspec
import numpy as np
from django.utils import timezone

from devices.models import Ward
from harweb.accounts.models import User
from harweb.alerts.models import Alert, CarePlan, Spell
from harweb.alerts.rules import rounds
from harweb.alerts.rules.base import HIGH, HOURS, LOW, Setting
from harweb.alerts.rules.falls import FALL
from harweb.alerts.states import Move, Outcome, State
from harweb.care import checks, falls, notes
from harweb.care.models import Check, Round, Task
from harweb.core.spans import local_moment
from harweb.demo.history import COLLEAGUE
from harweb.reports.handover import shift_before
from pipeline.conditions import Kind
from pipeline.phrases import say
from recognition.models import Resident, Stay

# Residents go by their place in the ward.
ROUNDS = {1: Task.CHECK, 4: Task.CHECK, 6: Task.REPOSITIONING, 8: Task.CHECK, 11: Task.CHECK}
RULE_OF = {Task.CHECK: rounds.CHECK, Task.REPOSITIONING: rounds.REPOSITIONING}
EVERY, GRACE = timedelta(hours=2), timedelta(minutes=10)
NOTES = {
    1: "Asked for the window to stay open. His daughter visits on Sunday.",
    4: "Up several times again, and says that it burns to pass water. Please tell the doctor.",
    5: "Stayed in his chair at lunch, and needed two tries to stand up.",
    6: "Left heel is a little red. Kept off the mattress with a pillow.",
}


class PastFall(NamedTuple):
    who: int
    days_ago: int
    clock: time
    floor_minutes: int
    place: str
    injury: str
    cause: str


FALLS = (
    PastFall(8, 26, time(3, 40), 6, "bathroom", "none", "toilet"),
    PastFall(2, 19, time(16, 15), 3, "day_room", "minor", "no_aid"),
    PastFall(8, 12, time(4, 55), 11, "bedroom", "minor", "dizzy"),
    PastFall(10, 8, time(21, 20), 4, "bedroom", "none", "footwear"),
    PastFall(4, 3, time(3, 10), 25, "bathroom", "moderate", "toilet"),
)
# This one's observations are still going on, and its record is not finished.
LATEST_FALLER, LATEST_FELL = 8, timedelta(hours=3, minutes=5)


def _cast(ward: Ward) -> list[Resident]:
    return list(ward.residents.filter(simulated=True).order_by("pk"))


def build(ward: Ward, *, now: datetime) -> None:
    residents, by = _cast(ward), User.objects.get(username=COLLEAGUE)
    for index, task in ROUNDS.items():
        plan = CarePlan.of(residents[index].pk)
        plan.rules[RULE_OF[task].name] = msgspec.to_builtins(Setting(LOW, 2 * HOURS))
        plan.save()
    shift = shift_before(now)
    for index, text in NOTES.items():
        at = shift.start + (shift.end - shift.start) * index / 8
        notes.add_note(residents[index], f"{text} (Simulated.)", by=by, now=at)
    for past in FALLS:
        at = local_moment(timezone.localdate(now) - timedelta(past.days_ago), past.clock)
        _record(past, _fall(residents[past.who], at, past.floor_minutes, by), by)
    _observe(_fall(residents[LATEST_FALLER], now - LATEST_FELL, 5, by), by, now)


def _fall(resident: Resident, at: datetime, floor_minutes: int, by: User) -> Alert:
    """Store a fall that is over. An RFID tag sees none, so staff found that resident."""
    given, up_at = resident.assignments.latest("pk"), at + timedelta(minutes=floor_minutes)
    where = {"ward": resident.ward, "room": resident.stays.get().room, "resident": resident}
    fall = Alert(kind=FALL.name, priority=HIGH, state=State.RESOLVED, outcome=Outcome.REAL, **where)
    fall.occurred_at, fall.raised_at, fall.resolved_at, fall.resolved_by = at, at, up_at, by
    steps: list[tuple[Move, datetime, User | None]] = [(Move.REPORT, up_at, by)]
    if given.sensor.signal == "rfid":
        fall.phrase = say("unreported_fall")
    else:
        times = {"earliest_at": at, "started_at": at, "ended_at": up_at}
        fall.spell = Spell.objects.create(kind=Kind.DOWN, sensor=given.sensor, **times, **where)
        fall.claimed_by, fall.claimed_at = by, (claimed_at := at + timedelta(seconds=25))
        steps = [(Move.RAISE, at, None), (Move.CLAIM, claimed_at, by), (Move.RESOLVE, up_at, by)]
    fall.save()
    for move, moment, who in steps:
        fall.events.create(move=move, at=moment, by=who, published=True)
    return fall


def _record(past: PastFall, fall: Alert, by: User) -> None:
    who: dict[str, Any] = {"by": by, "now": fall.occurred_at + timedelta(hours=1)}
    answers = {
        "place": past.place,
        "witnessed": "yes" if past.place == "day_room" else "no",
        "head_struck": "no",
        "injury": past.injury,
        "floor_minutes": None if fall.spell else past.floor_minutes,
        "account": "Checked for injury, and helped up by two staff. (Simulated.)",
        "told": ["nurse", "family", *["doctor"] * (past.injury != "none")],
        "causes": [past.cause],
    }
    record = falls.save_record(fall, answers, finish=True, **who)
    action = falls.add_action(record, "Review their risk of falls", "Simulated manager", **who)
    if past.days_ago > 7:
        falls.complete_action(action, by=by, now=fall.occurred_at + timedelta(2))


def _observe(fall: Alert, by: User, now: datetime) -> None:
    found_at = fall.occurred_at + timedelta(minutes=10)
    answers = {"place": "bedroom", "witnessed": "no", "head_struck": "unknown"}
    record = falls.save_record(fall, answers, by=by, now=found_at)
    for at in falls.start_observations(record, by=by, now=found_at).times:
        if at < now:
            checks.record_check(record.resident, Task.OBSERVATION, Check.Found.AWAKE, by=by, now=at)


def catch_up(ward: Ward, *, now: datetime) -> None:
    """Make up the rounds since the demo last ran. The next ones are left to whoever tries it."""
    residents, by = _cast(ward), User.objects.get(username=COLLEAGUE)
    for number, (index, task) in enumerate(ROUNDS.items()):
        if index < len(residents) and (stay := residents[index].stay):
            rule, rng = RULE_OF[task], np.random.default_rng([index, now.toordinal()])
            if CarePlan.of(stay.resident_id).settings[rule.name] == Setting(LOW, 2 * HOURS):
                last = stay.resident.checks.filter(task=task).last()
                since, newest = (
                    last.at if last else stay.started_at,
                    now - EVERY + (number + 1) * GRACE,
                )
                times = [newest]
                while (earlier := times[-1] - EVERY - rng.normal(-1, 1.3) * GRACE) > since:
                    times.append(earlier)
                _store(stay, task, [at for at in reversed(times) if at > since], by)


def _store(stay: Stay, task: Task, times: Sequence[datetime], by: User) -> None:
    alike = {"resident_id": stay.resident_id, "task": task}
    made = Check.objects.bulk_create(
        Check(room=stay.room, by=by, at=at, recorded_at=at, **alike) for at in times
    )
    Round.objects.bulk_create(
        Round(
            ward_id=stay.room.ward_id,
            due_at=before + EVERY,
            late_at=before + EVERY + GRACE,
            result=Round.Result.LATE if check.at > before + EVERY + GRACE else Round.Result.ON_TIME,
            met_by=check,
            **alike,
        )
        for before, check in zip(times, made[1:], strict=False)
    )
