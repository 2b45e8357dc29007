"""Between a resident's spells in the database and the `Account` that reasons about them."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple, Self

from django.db.models import Q, QuerySet

from devices import bulk
from devices.clock import MICROSECOND, as_datetime, as_us
from devices.models import Sensor
from devices.readings import MAX_AHEAD
from harweb.alerts.models import Spell
from pipeline.conditions import LAG_US, Account, Condition, Kind, Witness
from pipeline.live.runner import ACTIVITY, FALLS
from recognition.active_models import Lineups
from recognition.attribution import Tenure
from recognition.following import Report

LAG = LAG_US * MICROSECOND


class Whose(NamedTuple):
    """A resident or, for a sensor that names nobody, a room."""

    resident_id: int | None
    room_id: int | None = None

    @classmethod
    def of(cls, seen: Tenure | Spell) -> Self:
        return cls(seen.resident_id, None if seen.resident_id else seen.room_id)

    @property
    def filter(self) -> Q:
        return Q(resident=self.resident_id) & (Q() if self.resident_id else Q(room=self.room_id))


class Ledger:
    """An account with its rows. The caller holds the ward's lock."""

    def __init__(self, whose: Whose, spells: list[Spell]) -> None:
        self.whose = whose
        self._rows = {_condition(spell): spell for spell in spells}
        self.account = Account(self._rows)
        self.changed: dict[Condition, Spell] = {}
        """The rows to save and judge."""
        self.until: datetime | None = None
        """How far the samples have come."""

    def copy_changes(self, report: Report, ward_id: int) -> None:
        """Bring the rows into line with what ``report`` did to the account."""
        sensor, room_id = report.sensor, report.tenure.room_id
        new = [condition for condition in self.account.changed if condition not in self._rows]
        self.until = max(report.until, self.until or report.until)
        self.copy(ward_id, room_id)
        sat_up = any(condition.kind == Kind.SAT_UP for condition in new)
        blind = sat_up and Kind.OUT_OF_BED not in Lineups([room_id]).visible(sensor, room_id)
        for condition in new:
            fall_model = report.lineup.version(FALLS) if condition.kind == Kind.DOWN else None
            spell = self._rows[condition]
            spell.model_id = fall_model or report.lineup.version(ACTIVITY)
            spell.stands_in = blind and condition.kind == Kind.SAT_UP

    def copy(self, ward_id: int, room_id: int | None) -> None:
        """Bring the rows into line with the account. New ones are in that ward and room."""
        for condition in self.account.changed:
            if not (spell := self._rows.get(condition)):
                spell = self._rows[condition] = Spell(
                    kind=condition.kind,
                    ward_id=ward_id,
                    room_id=room_id,
                    resident_id=self.whose.resident_id,
                    sensor_id=condition.witness.id,
                )
            spell.earliest_at = as_datetime(condition.earliest_us)
            spell.started_at = as_datetime(condition.started_us)
            spell.ended_at = None if condition.ended_us is None else as_datetime(condition.ended_us)
            spell.cut_short, spell.possible = condition.cut_short, condition.possible
            spell.leeway = condition.leeway_us * MICROSECOND
            self.changed[condition] = spell
        self.account.changed.clear()


def _of_accounts(found: Q) -> QuerySet[Spell]:
    return Spell.objects.filter(found, kind__in=[kind.value for kind in Kind]).order_by()


# Asked apart, since with an "or" PostgreSQL would read every spell that a resident ever had.
_going_on = bulk.Query(lambda ids, _: _of_accounts(Q(resident__in=ids, ended_at=None)))
_ended = bulk.Query(lambda ids, since: _of_accounts(Q(resident__in=ids, ended_at__gte=since)))
_sensors = bulk.Query(lambda ids, _: Sensor.objects.filter(pk__in=ids).order_by())


def _bearing_on(since: Mapping[Whose, datetime], now: datetime) -> list[Spell]:
    # Most evidence is of the present, and shares one query.
    lately, by_time, spells = now - timedelta(minutes=1), defaultdict(list), list[Spell]()
    for whose, at in since.items():
        if whose.resident_id:
            by_time[min(at, lately) - LAG].append(whose.resident_id)
        else:
            spells += _of_accounts(whose.filter & (Q(ended_at=None) | Q(ended_at__gte=at - LAG)))
    spells += _going_on.models(pk for own in by_time.values() for pk in own)
    for at, resident_ids in by_time.items():
        spells += _ended.models(resident_ids, at)
    sensors = {sensor.pk: sensor for sensor in _sensors.models({s.sensor_id for s in spells})}
    for spell in spells:
        spell.sensor = sensors[spell.sensor_id] if spell.sensor_id else None
    return sorted(spells, key=attrgetter("id"))


def open_ledgers(since: Mapping[Whose, datetime], *, now: datetime) -> dict[Whose, Ledger]:
    """Read all that bears on evidence from each account's time ``since``."""
    found: dict[Whose, list[Spell]] = {whose: [] for whose in since}
    for spell in _bearing_on(since, now):
        # After the server's clock was set back, what had ended lies ahead, and must be passed over.
        if not spell.ended_at or spell.ended_at <= now + 2 * MAX_AHEAD:
            found[Whose.of(spell)].append(spell)
    return {whose: Ledger(whose, spells) for whose, spells in found.items()}


def ledger_of(spell: Spell, *, now: datetime) -> Ledger:
    """Return the present account of whoever a spell is about."""
    [ledger] = open_ledgers({Whose.of(spell): now}, now=now).values()
    return ledger


def _condition(spell: Spell) -> Condition:
    return Condition(
        Kind(spell.kind),
        Witness(spell.sensor_id, not spell.sensor or spell.sensor.is_worn),
        as_us(spell.earliest_at),
        as_us(spell.started_at),
        as_us(spell.ended_at) if spell.ended_at else None,
        spell.cut_short,
        spell.possible,
        spell.leeway // MICROSECOND,
    )
