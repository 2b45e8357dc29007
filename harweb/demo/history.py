"""A simulated past. It is written straight to the timelines, since nobody waits a month."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta

import msgspec
import numpy as np
from django.db import transaction
from django.db.models import Max
from django.db.models.functions import Least
from django.utils import timezone

from devices.clock import as_datetime, as_us
from devices.models import Sensor
from harweb.accounts.models import User
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert, AlertEvent, CarePlan, Spell
from harweb.alerts.rules.base import Priority, due_at
from harweb.alerts.rules.exits import SITTING_UP
from harweb.alerts.rules.rooms import LONG_IN_BATHROOM
from harweb.alerts.states import Move, Outcome, State
from harweb.alerts.timers import settings_for
from harweb.core.spans import day_bounds
from harweb.demo import mobility
from harweb.reports.mobility import is_measured
from pipeline.activities import UNKNOWN
from pipeline.conditions import Kind, conditions_in
from pipeline.decoding import decisions_of, runs
from pipeline.live.runner import ACTIVITY
from pipeline.nights import Stretch
from pipeline.recogniser import Decisions
from pipeline.signals import SIGNALS
from pipeline.simulation.routines import Habits, as_places
from recognition import whereabouts
from recognition.active_models import Lineups
from recognition.episodes import Writer
from recognition.models import Agreement, Episode, Resident, Stay, Track

COLLEAGUE = "simulated-colleague"
# A shorter break is a restart, and stays on the timeline as the gap that it was.
SHORTEST = timedelta(hours=1)
OUTCOMES = [*[Outcome.REAL] * 5, *[Outcome.ASSISTED] * 4, Outcome.FALSE]


def agree(resident: Resident, *, now: datetime) -> None:
    """Give a demo resident an agreement to monitoring and to training."""
    resident.agreements.create(
        monitoring=True,
        training=True,
        reason="Simulated for the demo.",
        basis=Agreement.Basis.RESIDENT,
        decided_by=resident.name,
        review_on=timezone.localdate(now) + timedelta(days=180),
        started_at=now,
    )


def make_up(
    sensor: Sensor,
    habits_on: Callable[[date], Habits],
    *,
    since: datetime,
    now: datetime,
) -> None:
    given = sensor.assignments.filter(ended_at=None).first()
    if not given or not (stay := given.resident.stay):
        return
    last = Episode.objects.filter(resident=given.resident).aggregate(at=Max("ended_at"))["at"]
    start = max(since, given.started_at, stay.started_at, last or since)
    if now - start < SHORTEST:
        return
    rng = np.random.default_rng([sensor.pk, start.toordinal()])
    moments, activities = zip(*_steps(sensor, habits_on, start, now, rng), strict=True)
    decisions = Decisions.of(list(map(as_us, moments)), activities, np.array(activities) != UNKNOWN)
    writer = Writer(Episode)
    owner = {"sensor": sensor, "resident_id": stay.resident_id, "room_id": stay.room_id}
    writer.extend(None, runs(decisions, as_us(now)), as_us(now), model_id=None, **owner)
    writer.save()
    if is_measured(sensor):
        time_s = [moment.timestamp() for moment in (*moments, now)]
        timeline = map(Stretch, time_s, time_s[1:], activities)
        mobility.make_up(sensor, stay.resident_id, timeline, habits_on, rng, now=now)

    model_id = Lineups([stay.room_id]).of(sensor, stay.room_id, sensor.worn_at).version(ACTIVITY)
    said = ((run.activity, run.start_us, run.end_us) for run in runs(decisions, as_us(now)))
    spells = [
        Spell(
            kind=found.kind,
            ward=stay.room.ward,
            model_id=model_id,
            earliest_at=as_datetime(found.started_us),
            started_at=as_datetime(found.started_us),
            ended_at=as_datetime(found.ended_us or as_us(now)),
            **owner,
        )
        for found in conditions_in(decisions_of(said), SIGNALS[sensor.signal])
    ]
    _answer_alerts(Spell.objects.bulk_create(spells), stay, rng, now)


@transaction.atomic
def lengthen_stay(resident_id: int, *, now: datetime) -> bool:
    """If they are in the bathroom, have them there for as long as their care plan allows."""
    whereabouts.lock([resident_id])
    spells = Spell.objects.filter(resident=resident_id)
    if not (visit := spells.filter(kind=Kind.IN_BATHROOM, ended_at=None).first()):
        return False
    lock_wards([visit.ward_id])
    delay_s = CarePlan.of(resident_id).settings[LONG_IN_BATHROOM.name].delay_s
    since = now - timedelta(seconds=delay_s)
    # All that they did in that time is pressed into its first instant.
    spells.filter(started_at__gt=since).update(earliest_at=since, started_at=since)
    spells.filter(ended_at__gt=since).update(ended_at=since)
    spells.filter(ended_at=None).update(review_at=now)
    episodes = Episode.objects.filter(resident=resident_id, ended_at__gt=since)
    earlier = episodes.filter(started_at__lt=visit.started_at)
    earlier.filter(started_at__gte=since).delete()
    earlier.update(ended_at=since)
    episodes.update(started_at=Least("started_at", since))
    Track.objects.filter(resident=resident_id, since__gt=since).update(since=since)
    return True


def _steps(
    sensor: Sensor,
    habits_on: Callable[[date], Habits],
    start: datetime,
    end: datetime,
    rng: np.random.Generator,
) -> Iterator[tuple[datetime, str]]:
    """Yield when each activity began, with now and then a silence."""
    day = timezone.localdate(start)
    while (bounds := day_bounds(day))[0] < end:
        moment, midnight = bounds
        script = habits_on(day).day(rng)
        for activity, length_s in script if sensor.streams else as_places(script, rng):
            steps = [(0.0, activity)]
            if sensor.streams and length_s > 3000 and rng.random() < 0.15:
                steps += [
                    (at := rng.uniform(300, 1500), UNKNOWN),
                    (at + rng.uniform(60, 780), activity),
                ]
            following = moment + timedelta(seconds=length_s)
            if moment < start < following:
                yield start, activity
            for offset_s, doing in steps:
                if (
                    start
                    <= (at_moment := moment + timedelta(seconds=offset_s))
                    < min(midnight, end)
                ):
                    yield at_moment, doing
            moment = following
        day += timedelta(1)


def _answer_alerts(
    spells: list[Spell], stay: Stay, rng: np.random.Generator, now: datetime
) -> None:
    """Store the alerts that the care plan would have raised, each answered by a colleague."""
    plan = CarePlan.of(stay.resident_id).settings
    colleague, alerts = User.objects.get(username=COLLEAGUE), []
    for spell in spells:
        for rule, setting in settings_for(spell, plan):
            due = due_at(rule, setting, spell.started_at, [])
            is_told = setting.priority != Priority.LOG and rule is not SITTING_UP
            if due and is_told and due <= min(spell.ended_at or now, now - timedelta(minutes=15)):
                claimed_at = due + timedelta(seconds=min(rng.lognormal(3.4, 0.7), 400))
                alerts.append(
                    Alert(
                        kind=rule.name,
                        priority=setting.priority,
                        state=State.RESOLVED,
                        ward_id=spell.ward_id,
                        room_id=spell.room_id,
                        resident_id=spell.resident_id,
                        spell=spell,
                        setting=msgspec.to_builtins(setting),
                        occurred_at=due,
                        raised_at=due,
                        claimed_by=colleague,
                        claimed_at=claimed_at,
                        resolved_by=colleague,
                        resolved_at=claimed_at + timedelta(seconds=rng.uniform(40, 400)),
                        outcome=OUTCOMES[rng.integers(len(OUTCOMES))],
                    )
                )
    AlertEvent.objects.bulk_create(
        AlertEvent(alert=alert, move=move, by=by, at=at, published=True)
        for alert in Alert.objects.bulk_create(alerts)
        for move, by, at in (
            (Move.RAISE, None, alert.raised_at),
            (Move.CLAIM, colleague, alert.claimed_at),
            (Move.RESOLVE, colleague, alert.resolved_at),
        )
        if at
    )
