"""Hold spells against care plans, and raise the alerts that are due."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

import msgspec
from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from devices.models import Commissioning, ReadingBatch
from harweb.alerts import rules
from harweb.alerts.life import end_cause, open_alert, supersede
from harweb.alerts.locks import lock_wards
from harweb.alerts.models import Alert, CarePlan, Pause, Spell
from harweb.alerts.presets import DEFAULT, Settings
from harweb.alerts.repeats import known_already
from harweb.alerts.rules import Priority, Rule, Setting
from harweb.alerts.states import UNRESOLVED, State
from pipeline.activities import IN_CHAIR
from pipeline.spells import Kind
from recognition.models import Track

LATE_AFTER = timedelta(seconds=30)
# An exit that is long over needs a look, but nobody has to run.
HISTORY_AFTER = timedelta(minutes=15)
STAND_IN = "This room has not been taught yet, so a bed exit cannot be seen."


def settings_for(spell: Spell, plan: Settings) -> Iterator[tuple[Rule, Setting]]:
    """Yield the rules that time ``spell``, each with its setting."""
    for rule in rules.PLAN_RULES:
        # Of a room that several people share, only a fall is worth knowing without a name.
        if rule.spell == spell.kind and (spell.resident_id or spell.kind == Kind.DOWN):
            offers = [plan[rule.name], *([plan[rules.BED_EXIT.name]] if spell.stands_in else [])]
            yield rule, min(offers, key=lambda s: (not s.covers(spell.started_at), s.priority.rank))


def judge(spells: Iterable[Spell], *, until: datetime, now: datetime) -> None:
    """Save ``spells`` and raise their alerts that fall due by ``until``, under the ward's lock."""
    for spell in spells:
        plan, pauses = None, []
        if spell.resident_id:
            plan = CarePlan.objects.filter(resident=spell.resident_id).first()
            found = Pause.objects.filter(resident=spell.resident_id, ends_at__gt=spell.started_at)
            pauses = list(found.values_list("reason", "started_at", "ends_at"))
        spell.review_at, raising = None, []
        for rule, setting in settings_for(spell, plan.settings if plan else DEFAULT):
            if rule.name in spell.settled:
                continue
            saved_at = plan.saved_at if plan else None
            due = rules.due_at(rule, setting, spell.started_at, pauses, not_before=saved_at)
            if due is None and rule.on_onset:
                # A plan that is changed later does not reach back to this moment.
                spell.settled.append(rule.name)
            if due is None or (spell.ended_at and due > spell.ended_at):
                continue
            if due <= until or spell.ended_at:
                spell.settled.append(rule.name)
                raising.append((rule, setting, due))
            else:
                spell.review_at = min(due, spell.review_at or due)
        spell.save()
        for rule, setting, due in raising:
            if not known_already(spell, rule) and not _settled_by_staff(spell, rule, setting, due):
                _raise(spell, rule, setting, due, now)
        if spell.ended_at and not spell.cut_short:
            for alert in spell.alerts.filter(cause_ended_at=None):
                end_cause(alert, at=spell.ended_at)


def judge_due(*, now: datetime, hold: Q) -> None:
    """Raise the alerts whose time has come, except for spells that match ``hold``."""
    unread = ReadingBatch.objects.filter(
        sensor=OuterRef("sensor"), pending=True, first_at__lte=OuterRef("review_at")
    )
    due = Spell.objects.filter(review_at__lte=now).exclude(hold).exclude(Exists(unread))
    for ward_id in set(due.values_list("ward", flat=True)):
        with transaction.atomic():
            lock_wards([ward_id])
            judge(due.filter(ward=ward_id).order_by("review_at"), until=now, now=now)


def _settled_by_staff(spell: Spell, rule: Rule, setting: Setting, due: datetime) -> bool:
    """Say whether they left the bed during a pause, and were left sitting in a chair."""
    was_paused = due > spell.started_at + timedelta(seconds=setting.delay_s)
    seated = Track.objects.filter(sensor=spell.sensor_id, activity__in=IN_CHAIR, unsure=False)
    return rule is rules.BED_EXIT and was_paused and seated.exists()


def _raise(spell: Spell, rule: Rule, setting: Setting, due: datetime, now: datetime) -> None:
    priority = setting.priority
    long_over = spell.ended_at and not spell.cut_short and now - spell.ended_at > HISTORY_AFTER
    if long_over and spell.kind != Kind.DOWN and priority != Priority.LOG:
        priority = Priority.LOW
    alert = Alert(
        kind=rule.name,
        priority=priority,
        state=State.LOGGED if priority == Priority.LOG else State.OPEN,
        ward_id=spell.ward_id,
        room_id=spell.room_id,
        resident_id=spell.resident_id,
        spell=spell,
        # By when it fell due, so that nothing that outlasts a drill is taken for part of it.
        drill=bool(spell.sensor_id and Commissioning.covers(spell.sensor_id, due)),
        setting=msgspec.to_builtins(setting),
        detail=STAND_IN if spell.stands_in else "",
        occurred_at=due,
        raised_at=now,
        late=now - due > LATE_AFTER and spell.sensor_id is not None,
    )
    if rule is rules.BED_EXIT and alert.state == State.OPEN:
        _supersede_sitting_up(alert, now)
    open_alert(alert, now=now)


def _supersede_sitting_up(exit_alert: Alert, now: datetime) -> None:
    """Sitting up and then getting up is one event, so the exit takes the warning's place."""
    warnings = Alert.objects.select_for_update().filter(
        resident=exit_alert.resident_id, kind=rules.SITTING_UP.name, state__in=UNRESOLVED
    )
    for warning in warnings.filter(occurred_at__lte=exit_alert.occurred_at):
        supersede(warning, now=now)
        exit_alert.priority = min(exit_alert.priority, warning.priority, key=Priority.values.index)
