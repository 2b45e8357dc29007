"""A ward's rounds as staff walk them: in room order."""

from datetime import datetime
from enum import StrEnum, auto
from typing import NamedTuple

from devices.models import Ward
from harweb.care.agenda import Agenda, agendas
from harweb.care.models import Task
from harweb.care.timing import Due
from harweb.core import words
from recognition.models import Stay


class Standing(StrEnum):
    LATE = auto()
    DUE = auto()
    SOON = auto()
    LATER = auto()
    NOT_DUE = auto()


class Duty(NamedTuple):
    task: Task
    due_at: datetime | None
    standing: Standing

    @property
    def is_listed(self) -> bool:
        """Whoever walks the round now should do it."""
        return self.standing in (Standing.LATE, Standing.DUE, Standing.SOON)


class Stop(NamedTuple):
    """One resident on the round."""

    agenda: Agenda
    duties: list[Duty]

    @property
    def is_late(self) -> bool:
        return any(duty.standing == Standing.LATE for duty in self.duties)

    @property
    def is_due(self) -> bool:
        return any(duty.standing in (Standing.LATE, Standing.DUE) for duty in self.duties)

    @property
    def is_listed(self) -> bool:
        return any(duty.is_listed for duty in self.duties)


def stops(ward: Ward, *, now: datetime) -> list[Stop]:
    found = agendas(Stay.objects.filter(room__ward=ward, ended_at=None), now).values()
    in_order = sorted(found, key=lambda one: (words.naturally(one.stay.room.name), one.stay.pk))
    return [Stop(agenda, _duties(agenda)) for agenda in in_order]


def _duties(agenda: Agenda) -> list[Duty]:
    dues = agenda.listed()
    return [
        Duty(task, dues[task].at, _standing(dues[task], agenda.moment))
        if task in dues
        else Duty(task, None, Standing.NOT_DUE)
        for task in agenda.tasks
    ]


def _standing(due: Due, now: datetime) -> Standing:
    if due.late_at <= now:
        return Standing.LATE
    if due.at <= now:
        return Standing.DUE
    return Standing.SOON if due.at - now <= due.may_be_early else Standing.LATER
