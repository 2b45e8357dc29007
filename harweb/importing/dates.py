"""Days as people type them into a list."""

import re
from collections.abc import Iterable
from datetime import date, datetime

from dateutil import parser
from django.core.exceptions import ValidationError

from harweb.core.dates import check_year
from pipeline.errors import InputError

NUMERIC_DATE = re.compile(r"(?<![\d:])(\d{1,2}) ?([./ -]) ?(\d{1,2}) ?\2 ?(\d{4}|\d{2})\b")


def is_day_first(texts: Iterable[str]) -> bool | None:
    """Say which way round the list writes its dates, if some of them can be read only one way."""
    found = filter(None, map(NUMERIC_DATE.search, texts))
    ways = {int(m[1]) > 12 for m in found if m[2] != "." and max(int(m[1]), int(m[3])) > 12}
    return ways.pop() if len(ways) == 1 else None


def day_of(text: str, day_first: bool | None) -> date:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise InputError(f"{text} is a spreadsheet's number for a day. Format that cell as a date.")
    if numeric := NUMERIC_DATE.search(text):
        one, two = int(numeric[1]), int(numeric[3])
        # Wherever dates are written with full stops, the day comes first.
        day_first = True if numeric[2] == "." else day_first
        if day_first is None and one != two and max(one, two) <= 12:
            raise InputError(
                f"The date {text} could have its day or its month first. "
                "Write it as year-month-day."
            )
    try:
        # With two different defaults, a date that lacks a part comes out two ways.
        [day] = {
            parser.parse(
                text, default=default, dayfirst=bool(numeric and day_first), ignoretz=True
            ).date()
            for default in (datetime(2001, 1, 1), datetime(2002, 3, 3))  # noqa: DTZ001
        }
        if re.fullmatch(r"\d{1,7}", text):
            raise ValueError
    except (ValueError, OverflowError):
        raise InputError(f"{text[:40]} is not a whole date.") from None
    try:
        check_year(day)
    except ValidationError as error:
        raise InputError(str(error.message)) from None
    return day
