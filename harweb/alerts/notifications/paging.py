"""Work out what each phone should be ringing for, and queue whatever differs.

It looks only at how things stand. So a claim, a lapse, a move, a new shift or a restart needs no
word of its own, and a run that is missed or doubled changes nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Thread
from typing import NamedTuple

from django.db.models import QuerySet

from harweb.alerts.incidents import lead_order
from harweb.alerts.lifecycle import just_raised
from harweb.alerts.models import Alert, Push, Shift, Subscription
from harweb.alerts.notifications import sending
from harweb.alerts.rules import RULES
from harweb.alerts.rules.base import Priority
from harweb.alerts.states import UNRESOLVED, State
from harweb.alerts.urgency import urgency
from harweb.core import outbox
from harweb.core.failures import Failures
from harweb.core.precompiled import Precompiled
from recognition.models import Stay

NURSE_FIRST_FOR = timedelta(seconds=30)
REPEAT_EVERY = {Priority.HIGH: timedelta(seconds=30), Priority.MEDIUM: timedelta(minutes=5)}
# In a flood a phone rings for this many of each urgency, the newest. Each says how many more wait.
MOST_ALIKE = 5


class _Call(NamedTuple):
    """As much of an alert as it takes to say whose phone rings."""

    pk: int
    incident: int | None
    kind: str
    priority: str
    state: str
    ward: int
    room: int | None
    resident: int | None
    called_by: int | None
    raised_at: datetime
    claimed_at: datetime | None
    cause_ended_at: datetime | None
    told_after_s: int


@dataclass
class _Team:
    """The phones of those on shift in one ward."""

    phones: list[Subscription] = field(default_factory=list)
    nurses: defaultdict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """For each room, those who took it and can be reached."""


@Precompiled
def _open_with_phones(now: datetime) -> QuerySet[Alert]:
    with_phones = Shift.objects.going_on(now).filter(user__subscriptions__isnull=False)
    return Alert.objects.filter(state=State.OPEN, ward__in=with_phones.values("ward"))


@Precompiled
def _ringing(now: datetime) -> QuerySet[Push]:
    return Push.objects.filter(kind=Push.Kind.ALERT).order_by()


def page(*, now: datetime) -> list[Thread]:
    with Failures() as failures:
        with failures.kept():
            queue_due(now=now)
        return sending.send_due(now=now)


def page_if_raised(*, now: datetime) -> None:
    """Spare an alert that has just been raised its wait for the next sweep."""
    if just_raised.is_set():
        just_raised.clear()
        page(now=now)


def queue_due(*, now: datetime) -> None:
    if not (_open_with_phones.exists(now) or _ringing.exists(now)):
        return
    with Failures() as failures:
        _queue(failures, now)


def _queue(failures: Failures, now: datetime) -> None:
    teams = _teams(now)
    calls = _calls(list(teams), failures) if teams else []
    rows = list(_ringing(now).select_related("alert"))
    by_pair = {(row.subscription_id, row.alert_id): row for row in rows}
    told = {(r.subscription_id, r.alert.incident_id or r.alert.pk) for r in rows if r.alert}
    wanted = list(_audience(calls, teams, told, now))
    new, repeats = [], []
    for phone, call in _without_floods(wanted):
        with failures.kept():
            if not (row := by_pair.get((phone.pk, call.pk))):
                new.append(
                    Push.to(phone, Push.Kind.ALERT, now=now, ward_id=call.ward, alert_id=call.pk)
                )
            elif row.ward_id != call.ward:
                Push.objects.filter(pk=row.pk).update(ward=call.ward)
            elif _is_due_again(row, call, now):
                repeats.append(row)
    still = {(phone.pk, call.pk) for phone, call in wanted}
    over = [row for row in rows if (row.subscription_id, row.alert_id) not in still]
    _ring(new, repeats, now)
    _stop(over, {(phone.pk, call.incident or call.pk) for phone, call in wanted}, now)


def _teams(now: datetime) -> dict[int, _Team]:
    shifts = Shift.objects.going_on(now)
    if not (taken := list(shifts.values_list("ward", "user", "rooms"))):
        return {}
    usable = Subscription.objects.usable().filter(user__in={user for _, user, _ in taken})
    phones = list(usable)
    reachable = set(usable.working(now).values_list("user", flat=True))
    teams = defaultdict[int, _Team](_Team)
    for ward_id, user_id in dict.fromkeys(row[:2] for row in taken):
        teams[ward_id].phones += [phone for phone in phones if phone.user_id == user_id]
    for ward_id, user_id, room_id in taken:
        if room_id and user_id in reachable:
            teams[ward_id].nurses[room_id].add(user_id)
    return {ward_id: team for ward_id, team in teams.items() if team.phones}


def _calls(ward_ids: list[int], failures: Failures) -> list[_Call]:
    """Return the alerts that sound, one for each incident and dated by its first, newest first."""
    unresolved = Alert.objects.in_wards(ward_ids).filter(state__in=UNRESOLVED)
    incidents = defaultdict(list)
    for call in map(_Call._make, unresolved.values_list(*_Call._fields)):
        incidents[call.incident or call.pk].append(call)
    leads = []
    for steps in incidents.values():
        with failures.kept():
            lead = min(steps, key=lead_order)
            if lead.state == State.OPEN and RULES[lead.kind].calls(over=bool(lead.cause_ended_at)):
                leads.append(lead._replace(raised_at=min(step.raised_at for step in steps)))
    return leads


def _audience(
    calls: list[_Call], teams: dict[int, _Team], told: set[tuple[int | None, int]], now: datetime
) -> Iterator[tuple[Subscription, _Call]]:
    fresh = {call.pk: call.resident for call in calls if _is_for_the_nurse(call, now)}
    stays = Stay.objects.filter(resident__in=list(filter(None, fresh.values())), ended_at=None)
    room_of: dict[int | None, int] = dict(stays.values_list("resident", "room"))
    for call in calls:
        team, room_id = teams[call.ward], room_of.get(call.resident, call.room)
        first = team.nurses.get(room_id) if room_id and call.pk in fresh else None
        for phone in team.phones:
            knows = (phone.pk, call.incident or call.pk) in told
            if phone.user_id != call.called_by and (not first or phone.user_id in first or knows):
                yield phone, call


def _is_for_the_nurse(call: _Call, now: datetime) -> bool:
    has_gone_further = call.claimed_at or call.called_by or call.told_after_s >= 0
    # A clock that was set back must not keep an alert from the others.
    return not has_gone_further and abs(now - call.raised_at) < NURSE_FIRST_FOR


def _without_floods(
    wanted: list[tuple[Subscription, _Call]],
) -> Iterator[tuple[Subscription, _Call]]:
    counts = Counter[tuple[int, int]]()
    for phone, call in wanted:
        counts[alike := (phone.pk, urgency(call.kind, call.priority))] += 1
        if counts[alike] <= MOST_ALIKE:
            yield phone, call


def _is_due_again(row: Push, call: _Call, now: datetime) -> bool:
    # Any alert is sent again once the push service has given up on delivering it.
    lost_after = None if row.shown_at else sending.ALERT_TTL
    every = REPEAT_EVERY.get(Priority(call.priority), lost_after)
    if row.try_at or not every:
        return False
    return not row.last_sent_at or abs(now - row.last_sent_at) >= every


def _ring(new: list[Push], repeats: list[Push], now: datetime) -> None:
    Push.objects.bulk_create(new, ignore_conflicts=True)
    # An alert whose claim has lapsed has its row already.
    answered = Push.objects.filter(kind=Push.Kind.ANSWERED).exclude(outbox.leased(now))
    phones = defaultdict(list)
    for push in new:
        phones[push.alert_id, push.ward_id].append(push.subscription_id)
    for (alert_id, ward_id), phone_ids in phones.items():
        same = answered.filter(alert=alert_id, subscription__in=phone_ids)
        same.update(kind=Push.Kind.ALERT, ward=ward_id, try_at=now)
    for row in repeats:
        Push.objects.filter(pk=row.pk, try_at=None, last_sent_at=row.last_sent_at).update(
            try_at=now
        )


def _stop(rows: list[Push], incidents: set[tuple[int | None, int]], now: datetime) -> None:
    """Replace what these pushes show, unless a graver alert of the incident is about to."""
    for row in rows:
        incident_id = row.alert and (row.alert.incident_id or row.alert.pk)
        may_show = row.subscription_id and (row.sent_at or row.attempts)
        replaces = may_show and (row.subscription_id, incident_id) not in incidents
        # One that is being sent, or has been since it was read, is left for the next run.
        same = Push.objects.filter(pk=row.pk, kind=row.kind, last_sent_at=row.last_sent_at)
        same.exclude(outbox.leased(now)).update(
            kind=Push.Kind.ANSWERED, sending=False, try_at=now if replaces else None
        )
