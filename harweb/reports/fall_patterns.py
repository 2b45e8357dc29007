"""When, where and to whom falls happened, and with what harm."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from django.utils import timezone

from harweb.alerts.models import Alert
from harweb.care.models import FallRecord
from harweb.care.models.falls import Injury, Place
from harweb.reports.fall_story import on_the_floor

NOT_RECORDED = "not_recorded"
LONG_LIE_S = 3600


@dataclass
class Hour:
    hour: int
    falls: int


@dataclass
class Tally:
    answer: str
    falls: int

    @property
    def label(self) -> str:
        return str(dict([*Place.choices, *Injury.choices]).get(self.answer, "Not recorded"))


@dataclass
class Faller:
    resident: int | None
    name: str
    falls: int
    injured: int
    last_at: datetime
    last_alert: int


@dataclass
class OnTheFloor:
    known: int
    """For how many falls staff or a sensor could tell."""
    median_s: float | None
    longest_s: float | None
    over_an_hour: int


@dataclass
class Patterns:
    by_hour: list[Hour]
    by_place: list[Tally]
    by_injury: list[Tally]
    by_resident: list[Faller]
    repeat_fallers: int
    on_the_floor: OnTheFloor
    unfinished: int
    """Falls with no finished record."""


def patterns(falls: Sequence[Alert], *, now: datetime) -> Patterns:
    """``falls`` are confirmed, and come with their resident, spell and record."""
    records = {fall: getattr(fall, "fall_record", None) for fall in falls}
    answers = [record or FallRecord() for record in records.values()]
    hours = Counter(timezone.localtime(fall.occurred_at).hour for fall in falls)
    places = Counter(record.place or NOT_RECORDED for record in answers)
    injuries = Counter(record.injury or NOT_RECORDED for record in answers)
    floors = (on_the_floor(fall, record, now) for fall, record in records.items())
    lain_s = [floor.seconds for floor in floors if floor and floor.is_known]
    fallers = _fallers(records)
    return Patterns(
        [Hour(hour, hours[hour]) for hour in range(24)],
        [Tally(*count) for count in places.most_common()],
        [Tally(code, injuries[code]) for code in [*Injury.values, NOT_RECORDED] if injuries[code]],
        fallers,
        sum(1 for one in fallers if one.resident and one.falls > 1),
        OnTheFloor(
            len(lain_s),
            median(lain_s) if lain_s else None,
            max(lain_s, default=None),
            sum(seconds > LONG_LIE_S for seconds in lain_s),
        ),
        sum(not record.finished_at for record in answers),
    )


def _fallers(records: dict[Alert, FallRecord | None]) -> list[Faller]:
    by_resident = defaultdict(list)
    for fall in sorted(records, key=lambda fall: fall.occurred_at):
        by_resident[fall.resident_id].append(fall)
    hurt = {fall for fall, own in records.items() if own and own.injury not in ("", Injury.NONE)}
    rows = [
        Faller(
            pk,
            str(own[-1].resident or ""),
            len(own),
            len(hurt.intersection(own)),
            own[-1].occurred_at,
            own[-1].pk,
        )
        for pk, own in by_resident.items()
    ]
    return sorted(rows, key=lambda row: (row.falls, row.last_at), reverse=True)
