"""Find a wearable's columns by their headings, or by the options that name them."""

import re

from pipeline.errors import InputError
from pipeline.formats.tables import Table, words

ACCELEROMETER = re.compile(r"acc|\ba ?[xyz]\b|\bg ?f|\bforce|beschleunigung")
GYROSCOPE = re.compile(r"gyr|rotation ?rate|angular|\b[gw] ?[xyz]\b|\b(rad|deg|dps)|°")
NO_GRAVITY = re.compile(r"linear|user|body|free|dynamic|without")
STATES_NO_GRAVITY = re.compile(
    r"\b(lin(ear)?|free|user|dynamic|body) ?acc|acc\w* (\w )?(linear|free|dynamic)"
    r"|(without|no|minus|excl\w*) grav|gravity (removed|free|compensated)"
)
WITH_GRAVITY = re.compile(r"\b(incl\w*|with) grav")
OTHER_SENSOR = re.compile(
    r"mag|\bm ?[xyz]\b|(?<!without )(?<!no )grav(?!ity (rem|fre|com))"
    r"|quat|orient|euler|angle|bias|\b[uµμ] ?t\b|accuracy"
)
_SENSOR = r"\w*(?:acc(?:el(?:eration|erometer)?)?|gyr(?:o(?:scope)?)?)"
AXIS = re.compile(rf"\b(?:[agw]|g ?f|{_SENSOR})?([xyz])(?:{_SENSOR}|axis)?\b")
SOURCE = r"(sensor|device)( (type|name|id))?"


def is_header(row: list[str]) -> bool:
    return len({axis for cell in row for axis in AXIS.findall(words(cell))[-1:]}) == 3


def check_one_source(table: Table, first: list[str]) -> None:
    """Some apps put every sensor's x, y and z in the same columns, and name it in another."""
    for column, heading in enumerate(table.header):
        if re.fullmatch(SOURCE, words(heading)):
            sources = table.column(column)
            if others := [s for s in sources.unique().to_pylist() if s not in ("", first[column])]:
                raise table.error(
                    sources.index(others[0]).as_py(),
                    f"{heading} changes from {first[column][:40]!r}, so the file mixes sensors; "
                    "keep the rows of one accelerometer",
                )


def named(table: Table, option: str, given: str, count: int) -> list[int]:
    """Return the columns that an option lists, by heading or by number from 1."""
    headings = {
        text.casefold(): column
        for column, name in reversed(list(enumerate(table.header)))
        for text in (name, table.heading(column))
    }
    places = []
    for name in (name.strip() for name in given.split(",")):
        if name.casefold() in headings:
            places.append(headings[name.casefold()])
        elif name.isdecimal() and len(name) < 9 and 1 <= int(name) <= table.width:
            places.append(int(name) - 1)
        else:
            raise InputError(f"{table.path} has no column {name!r}, which {option} names.")
    if len(set(places)) != count:
        raise InputError(f"The option {option} must name {count} column{'s' * (count > 1)}.")
    return places


def acceleration_columns(table: Table) -> list[int] | None:
    """Return the x, y and z columns; those that include gravity come first."""
    headings = _with_an_axis(table)
    said = {i: h for i, h in headings.items() if ACCELEROMETER.search(h) and "gyr" not in h}
    if not said:
        said = {i: h for i, h in headings.items() if not GYROSCOPE.search(h)}
    lacks = f"{NO_GRAVITY.pattern}|{STATES_NO_GRAVITY.pattern}"
    said = _best(said, f"^(?!.*({lacks}))", rf"total|\bg ?f|{WITH_GRAVITY.pattern}")
    return _one_of_each_axis(table, said, "acceleration")


def is_without_gravity(table: Table, column: int) -> bool:
    heading = words(table.heading(column))
    # Beside its "angular velocity", ROS calls the whole acceleration linear.
    is_ros = any("angular_velocity" in name for name in table.header)
    return bool(STATES_NO_GRAVITY.search(heading) and not WITH_GRAVITY.search(heading)) > is_ros


def gyroscope_columns(table: Table, *, alone: bool = False) -> list[int] | None:
    """Return the x, y and z columns. In a file of its own (``alone``), any such will do."""
    said = {
        i: heading
        for i, heading in _with_an_axis(table).items()
        if "gyr" in heading
        or (not ACCELEROMETER.search(heading) and (alone or GYROSCOPE.search(heading)))
    }
    return _one_of_each_axis(table, _best(said, "gyr"), "gyroscope")


def _best(headings: dict[int, str], *signs: str) -> dict[int, str]:
    """Narrow the headings down by each sign in turn that some of them show."""
    for sign in (*signs, "^(?!.*uncal)"):
        headings = {i: h for i, h in headings.items() if re.search(sign, h)} or headings
    return headings


def _with_an_axis(table: Table) -> dict[int, str]:
    headings = {place: words(table.heading(place)) for place in range(table.width)}
    return {
        place: heading
        for place, heading in headings.items()
        if AXIS.search(heading)
        and (WITH_GRAVITY.search(heading) or not OTHER_SENSOR.search(heading))
    }


def _one_of_each_axis(table: Table, headings: dict[int, str], option: str) -> list[int] | None:
    axes = {place: AXIS.findall(heading)[-1] for place, heading in headings.items()}
    if set(axes.values()) != set("xyz"):
        return None
    if len(axes) > 3:
        raise InputError(
            f"{table.path} has several sets of {option} columns; "
            f"choose one with --format-option {option}=X,Y,Z."
        )
    return sorted(axes, key=axes.__getitem__)
