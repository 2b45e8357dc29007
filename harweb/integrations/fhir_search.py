"""The values of FHIR R4's search parameters, as conditions on rows."""

import re
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from functools import reduce
from operator import or_

from dateutil.relativedelta import relativedelta
from django.db.models import Q
from django.utils import timezone

from harweb.core.spans import local_moment
from pipeline.errors import InputError

NOTHING = Q(pk__in=[])
EVERYTHING = Q(pk__isnull=False)
MOST_VALUES = 200
DAY = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?")
MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(?:\.(\d+))?)?(Z|[+-]\d\d:?\d\d)?")


def any_of(text: str, condition: Callable[[str], Q]) -> Q:
    """Commas separate values of which one is enough."""
    return reduce(or_, map(condition, _split(text, ",")), NOTHING)


def _split(text: str, mark: str) -> list[str]:
    """Split at each ``mark`` that no backslash escapes."""
    parts = [""]
    for piece in re.findall(r"\\.|.", text, re.DOTALL):
        parts[-1:] = [parts[-1], ""] if piece == mark else [parts[-1] + piece]
    return parts


def _token(text: str) -> tuple[str | None, str]:
    """Return the system and the code. None is any system, and an empty code any code."""
    *systems, code = (re.sub(r"\\([\\,|$])", r"\1", part) for part in _split(text, "|"))
    return "|".join(systems) if systems else None, code


def identifier(text: str, system: str, field: str) -> Q:
    """The same number in another system is somebody else's."""
    asked, value = _token(text)
    if asked not in (None, system) or not (asked or value):
        return NOTHING
    return Q(**{field: value}) if value else ~Q(**{field: ""})


def code(text: str, codings: Iterable[tuple[dict[str, str], Q]]) -> Q:
    """``codings`` pairs each coding with the rows that have it."""
    system, value = _token(text)
    found = (
        rows
        for coding, rows in codings
        if system in (None, coding["system"]) and value in (coding["code"], "" if system else None)
    )
    return reduce(or_, found, NOTHING)


def row_number(name: str, prefix: str = "") -> int | None:
    found = re.fullmatch(re.escape(prefix) + "([0-9]{1,18})", name)
    return int(found[1]) if found else None


def reference(text: str, kind: str, base_url: str) -> int | None:
    """Return the row that a reference names, or None if it names another type or server."""
    own = re.sub(r"/_history/[^/]+$", "", text).removeprefix(base_url)
    return row_number(own.removeprefix(f"{kind}/"))


def when(text: str, begins: str, ends: str) -> Q:
    """Compare the time from the field ``begins`` to the field ``ends`` with a date."""
    prefix, value = (text[:2], text[2:]) if text[:2].isalpha() else ("eq", text)
    try:
        # An unescaped + in a query arrives as a space.
        start, end = _range(value.replace(" ", "+"))
        reaches, has_begun = Q(**{f"{ends}__gte": start}), Q(**{f"{begins}__lt": end})
        slack = abs(timezone.now() - start) / 10
        return {
            "eq": reaches & has_begun,
            "ne": ~(reaches & has_begun),
            "ge": reaches,
            "le": has_begun,
            "gt": Q(**{f"{ends}__gte": end}),
            "lt": Q(**{f"{begins}__lt": start}),
            "sa": ~has_begun,
            "eb": ~reaches,
            "ap": Q(**{f"{ends}__gte": start - slack, f"{begins}__lt": end + slack}),
        }[prefix]
    except (ValueError, KeyError, OverflowError):
        raise InputError(
            "Give date as a year, month, day or moment, such as 2026-03 or ge2026-03-01T22:00."
        ) from None


def _range(text: str) -> tuple[datetime, datetime]:
    """A date stands for all the time that its last part leaves open."""
    if not 1900 <= int(text[:4]) < 3000:
        raise ValueError
    if day := DAY.fullmatch(text):
        first = date(*(int(part or 1) for part in day.groups()))
        length = relativedelta(years=not day[2], months=bool(day[2]) > bool(day[3]))
        return local_moment(first), local_moment(first + (length or relativedelta(days=1)))
    if not (moment := MOMENT.fullmatch(text)):
        raise ValueError
    start = datetime.fromisoformat(text)
    start = start if start.tzinfo else timezone.make_aware(start)
    return start, start + timedelta(seconds=0.1 ** len((moment[2] or "")[:6]) if moment[1] else 60)
