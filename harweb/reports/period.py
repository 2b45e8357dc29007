from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from harweb.core.spans import local_moment
from pipeline.errors import InputError

LONGEST_DAYS = 731


class Period(NamedTuple):
    first: date
    last: date

    @classmethod
    def of(cls, first: date | None = None, last: date | None = None, *, days: int = 30) -> "Period":
        last = last or timezone.localdate()
        first = first or last - timedelta(days - 1)
        if not 0 <= (last - first).days < LONGEST_DAYS:
            raise InputError("A period must end after it starts, and cover two years at most.")
        return cls(first, last)

    @property
    def bounds(self) -> tuple[datetime, datetime]:
        return local_moment(self.first), local_moment(self.last + timedelta(1))

    def dates(self) -> list[date]:
        return [self.first + timedelta(n) for n in range((self.last - self.first).days + 1)]

    def months(self) -> list["Period"]:
        days = self.dates()[1:]
        starts = [self.first, *(day for day in days if day.day == 1)]
        ends = [*(start - timedelta(1) for start in starts[1:]), self.last]
        return list(map(Period, starts, ends))
