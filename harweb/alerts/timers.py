"""Hold spells against care plans, and raise the alerts that are due."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from devices import bulk
from devices.clock import as_us
from devices.models import Commissioning, ReadingBatch
from harweb.alerts.deduplication import known_already
from harweb.alerts.ledger import ledger_of
from harweb.alerts.lifecycle import end_cause, open_alert, resume_causes, supersede
from harweb.alerts.locks import serve_by_ward
from harweb.alerts.models import Alert, CarePlan, Pause, Spell
from harweb.alerts.presets import DEFAULT, Settings
from harweb.alerts.rules import PLAN_RULES, doubts
from harweb.alerts.rules.base import Priority, Rule, Setting, due_at
from harweb.alerts.rules.exits import BED_EXIT, CHAIR_EXIT
from harweb.alerts.rules.falls import FALL, POSSIBLE_FALL
from harweb.alerts.rules.rooms import EXIT_DOOR
from harweb.alerts.rules.watching import UNMONITORED
from harweb.alerts.states import UNRESOLVED, State
from pipeline.activities import SEATED, UNPLACED
from pipeline.conditions import DOUBTS, EXITS, Kind, Witness
from pipeline.phrases import Phrase, say
from recognition.models import Track

LATE_AFTER = timedelta(seconds=30)
# An exit that is long over needs a look, but nobody has to run.
HISTORY_AFTER = timedelta(minutes=15)
# Whether an old exit is long over may be in the next request.
REST_ARRIVES_WITHIN = timedelta(seconds=10)
# A network that fails silences a whole home at once, and no fall must wait while that is recorded.
SILENCES_AT_ONCE = 40
TIMED = {rule.spell for rule in PLAN_RULES} | set(DOUBTS)

_plans = bulk.Query(lambda ids, _: CarePlan.objects.filter(resident__in=ids))


@bulk.Query
def _pauses(residents: RawSQL, since: datetime) -> QuerySet[Pause, Any]:
    found = Pause.objects.filter(resident__in=residents, ends_at__gt=since)
    return found.values_list("reason", "started_at", "ends_at")


def settings_for(spell: Spell, plan: Settings) -> Iterator[tuple[Rule, Setting]]:
    """Yield the rules that time ``spell``, each with its setting."""
    if spell.kind in DOUBTS:
        yield from _for_a_doubt(spell, plan)
        return
    other_level = FALL if spell.possible else POSSIBLE_FALL
    for rule in PLAN_RULES:
        if rule.spell != spell.kind or rule is other_level:
            continue
        if rule is POSSIBLE_FALL:
            yield rule, for_possible_fall(plan, spell.started_at)
        elif spell.resident_id or rule.needs_no_name:
            offers = [plan[rule.name], *([plan[BED_EXIT.name]] if spell.stands_in else [])]
            best = min(offers, key=lambda s: (not s.covers(spell.started_at), s.priority.rank))
            yield rule, _if_it_may_be_covered(best, spell) if rule.on_onset else best


def _if_it_may_be_covered(setting: Setting, spell: Spell) -> Setting:
    """What may have begun within a rule's hours is timed from the first moment that it can have."""
    if not spell.leeway or setting.priority == Priority.OFF:
        return setting
    outside = setting.next_covered(spell.timed_from) - spell.timed_from
    if outside > spell.leeway:
        return setting
    return setting.waiting(setting.delay_s + int(outside.total_seconds()), spell.timed_from)


def _for_a_doubt(doubt: Spell, plan: Settings) -> Iterator[tuple[Rule, Setting]]:
    kind, began = DOUBTS[Kind(doubt.kind)], doubt.timed_from
    timing = {rule: plan[rule.name] for rule in PLAN_RULES if rule.spell == kind}
    dues = {} if doubt.possible else doubts.dues_left(timing, began, doubt.started_at)
    if kind == Kind.OUT_OF_BED and not dues:
        still = began if doubt.possible else doubt.started_at
        dues = doubts.dues_if_out_of_bed(timing, still, doubt.started_at)
    return doubts.in_doubt(timing, dues, began)


def for_possible_fall(plan: Settings, at: datetime) -> Setting:
    """A possible fall is never more urgent than a sure one would be."""
    own, sure = plan[POSSIBLE_FALL.name], plan[FALL.name]
    if not (own.covers(at) and sure.covers(at)):
        return Setting(Priority.OFF)
    return msgspec.structs.replace(
        own, priority=max(own.priority, sure.priority, key=lambda p: p.rank)
    )


def judge(
    spells: Iterable[Spell], *, until: datetime, now: datetime, more_may_come: bool = False
) -> None:
    """Save ``spells`` and raise their alerts that fall due by ``until``, under the ward's lock."""
    plans: dict[int | None, CarePlan | None] = {None: None}
    for spell in spells:
        if spell.kind not in TIMED:
            spell.review_at = None
            spell.save()
            continue
        if spell.resident_id not in plans:
            plans[spell.resident_id] = next(iter(_plans.models([spell.resident_id])), None)
        was_stored = spell.pk is not None
        raising = _set_timers(spell, plans[spell.resident_id], until, now, more_may_come)
        spell.save()
        for rule, setting, due in raising:
            if rule is FALL and was_stored:
                for doubted in spell.alerts.filter(kind=POSSIBLE_FALL.name, state__in=UNRESOLVED):
                    supersede(doubted, now=now)
            if known_already(spell, rule):
                # The rest of its rules are the other report's to raise.
                if spell.kind == Kind.DOWN and not spell.resident_id:
                    break
            elif not _left_sitting(spell, rule, setting, due, now):
                _raise(spell, rule, setting, due, now)
        if spell.ended_at and not spell.cut_short:
            for alert in spell.alerts.filter(cause_ended_at=None):
                end_cause(alert, at=spell.ended_at)
        elif was_stored and not spell.ended_at:
            resume_causes(spell.alerts.all(), now=now)
        if spell.kind == Kind.DOWN and not (spell.ended_at or spell.review_at):
            _end_if_unanswerable(spell, until)


def _without_a_plan(spell: Spell) -> Settings:
    """The standard preset holds, and a door that is nobody's has hours of its own."""
    if spell.resident_id or spell.kind != EXIT_DOOR.spell or not (door := spell.sensor):
        return DEFAULT
    usual = DEFAULT[EXIT_DOOR.name]
    start, end = door.alerts_from or usual.start, door.alerts_until or usual.end
    return DEFAULT | {EXIT_DOOR.name: msgspec.structs.replace(usual, start=start, end=end)}


def _set_timers(
    spell: Spell, plan: CarePlan | None, until: datetime, now: datetime, more_may_come: bool
) -> list[tuple[Rule, Setting, datetime]]:
    """Set when the spell is to be looked at again, and return the rules that are due already."""
    pauses = _pauses.rows([spell.resident_id], spell.started_at)
    raising, waiting = [], []
    for rule, setting in settings_for(spell, plan.settings if plan else _without_a_plan(spell)):
        if rule.name in spell.settled:
            continue
        saved_at = plan.saved_at if plan else None
        due = due_at(rule, setting, spell.timed_from, pauses, not_before=saved_at)
        if due is None and rule.on_onset:
            # A plan that is changed later does not reach back to this moment.
            spell.settled.append(rule.name)
        # A trip of unknown length that is over is no reason to say that it took too long.
        unproven = spell.leeway if rule.least_delay_s and not spell.cut_short else timedelta()
        if due is None or (spell.ended_at and due + unproven > spell.ended_at):
            continue
        old = (now - due > HISTORY_AFTER or bool(unproven)) and not rule.emergency
        # An end beyond the samples is only the latest possible: a backlog may bring an earlier one.
        if due > until and (more_may_come or not spell.ended_at):
            waiting.append(due)
        elif more_may_come and old and not rule.instant and not _long_over(spell, now):
            waiting.append(now + REST_ARRIVES_WITHIN)
        else:
            spell.settled.append(rule.name)
            raising.append((rule, setting, due))
    spell.review_at = min(waiting, default=None)
    return raising


def judge_due(*, now: datetime, hold: Q) -> None:
    """Raise the alerts whose time has come, except for spells that match ``hold``."""
    unread = ReadingBatch.objects.filter(
        sensor=OuterRef("sensor"), pending=True, first_at__lte=OuterRef("review_at")
    )
    due = Spell.objects.filter(review_at__lte=now).exclude(hold).exclude(Exists(unread))
    silences = due.filter(kind=UNMONITORED).order_by("review_at").values_list("pk", flat=True)
    due = due.filter(~Q(kind=UNMONITORED) | Q(pk__in=list(silences[:SILENCES_AT_ONCE])))
    serve_by_ward(
        due.values_list("ward", flat=True),
        lambda ward_id: due.filter(ward=ward_id).order_by("review_at").values_list("pk", flat=True),
        # Each is read anew, since judging one may change the next.
        lambda pk: judge(due.filter(pk=pk), until=now, now=now),
    )


def last_seen_doing(resident_id: int | None) -> str:
    known = Track.objects.filter(resident=resident_id, resident__isnull=False).exclude(
        known_at=None
    )
    doing = list(known.order_by("-known_at").values_list("activity", flat=True))
    return min(doing, key=UNPLACED.__contains__, default="")


def _left_sitting(spell: Spell, rule: Rule, setting: Setting, due: datetime, now: datetime) -> bool:
    """Say whether an exit during a pause ended in a chair. Leaving that is the next one."""
    was_paused = due > spell.timed_from + timedelta(seconds=setting.delay_s)
    if rule not in (BED_EXIT, CHAIR_EXIT) or not was_paused or spell.ended_at:
        return False
    ledger = ledger_of(spell, now=now)
    is_down = ledger.account.holding(Kind.DOWN, as_us(now))
    if is_down or last_seen_doing(spell.resident_id) not in SEATED:
        return False
    ledger.account.put(Kind.IN_CHAIR, Witness(spell.sensor_id), as_us(min(due, now)))
    ledger.copy(spell.ward_id, spell.room_id)
    judge(ledger.changed.values(), until=now, now=now)
    return True


def _end_if_unanswerable(down: Spell, at: datetime) -> None:
    """With no alert to resolve, staff could never say that it is over, and it would hide exits."""
    if not down.alerts.filter(state__in=UNRESOLVED).exists():
        down.ended_at, down.cut_short = max(at, down.started_at), True
        down.save(update_fields=["ended_at", "cut_short"])


def _long_over(spell: Spell, now: datetime) -> bool:
    return bool(spell.ended_at and not spell.cut_short and now - spell.ended_at > HISTORY_AFTER)


def _detail(spell: Spell) -> Phrase:
    if spell.kind in DOUBTS:
        return say("maybe_got_up" if spell.possible else spell.kind)
    if spell.possible and spell.kind in EXITS:
        return say("left_a_guess")
    return say("untaught") if spell.stands_in else ""


def _raise(spell: Spell, rule: Rule, setting: Setting, due: datetime, now: datetime) -> None:
    priority = setting.priority
    if _long_over(spell, now) and not rule.emergency and priority != Priority.LOG:
        priority = Priority.LOW
    is_late = now - due > LATE_AFTER and spell.sensor_id is not None
    alert = Alert(
        kind=rule.name,
        priority=priority,
        state=State.LOGGED if priority == Priority.LOG else State.OPEN,
        ward_id=spell.ward_id,
        room_id=spell.room_id,
        resident_id=spell.resident_id,
        spell=spell,
        # By when it fell due, so that nothing that outlasts a drill is taken for part of it.
        drill=bool(spell.sensor_id and Commissioning.covering(spell.sensor_id, due).exists()),
        setting=msgspec.to_builtins(setting),
        phrase=_detail(spell),
        occurred_at=due,
        raised_at=now,
        late=is_late,
        occurred_by=min(due + spell.leeway, now) if is_late and spell.leeway else None,
    )
    open_alert(alert, now=now)
