"""Cut a long list into parts that have no resident, room or sensor in common.

Each part can then be tried or imported alone, in a transaction too short to hold up an alert.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from devices.models import Sensor, Ward
from harweb.importing.doubts import without_zeros
from harweb.importing.spreadsheet import Row, plain
from recognition.models import Assignment, Stay

ROWS_AT_ONCE = 20

Key = tuple[str, object]


def room_name(text: str) -> str:
    return re.sub(r"(?i)^room\s*(?=\d)", "", text)


def parts_of(rows: Sequence[Row], ward: Ward) -> list[list[int]]:
    """Return the rows' indices, part by part. Rows that belong together may make a long one."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and rarely needed.

    related = DisjointSet()
    for first, *others in _links(rows, ward):
        related.add(first)
        for other in others:
            related.add(other)
            related.merge(first, other)
    groups = defaultdict(list)
    for index in range(len(rows)):
        groups[related["row", index]].append(index)
    parts, size = [list[int]()], 0
    for group in groups.values():
        own = sum(not rows[index].left_out for index in group)
        if size and own and size + own > ROWS_AT_ONCE:
            parts.append([])
            size = 0
        parts[-1] += group
        size += own
    return [sorted(part) for part in parts]


def _links(rows: Sequence[Row], ward: Ward) -> Iterator[list[Key]]:
    """Yield what belongs together: as the ward is now, and as the list would have it."""
    without_id = set()
    stays = Stay.objects.in_wards([ward]).filter(ended_at=None).select_related("resident", "room")
    for stay in stays:
        resident = stay.resident
        if not resident.external_id:
            without_id.add(plain(resident.name))
        known_by = _id(resident.external_id) or [("name", plain(resident.name))]
        yield [("resident", resident.pk), *known_by, *_room(stay.room.name)]
    held = Assignment.objects.filter(resident__ward=ward, ended_at=None)
    for pk, serial in held.values_list("resident", "sensor__serial"):
        yield [("resident", pk), *_sensor(serial)]
    fixed = Sensor.objects.filter(room__ward=ward)
    for serial, name in fixed.values_list("serial", "room__name"):
        yield [*_sensor(serial), *_room(name)]
    for index, row in enumerate(rows):
        yield [("row", index), *_id(row.id)]
        if not row.left_out:
            yield [("row", index), *_room(row.room), *_sensor(row.sensor)]
            if plain(row.name) in without_id:
                yield [("row", index), ("name", plain(row.name))]


def _id(text: str) -> list[Key]:
    return [("id", without_zeros(text))] if text else []


def _sensor(serial: str) -> list[Key]:
    return [("sensor", serial.casefold())] if serial else []


def _room(text: str) -> list[Key]:
    """Names that a spreadsheet may have made of each other count as one, such as 1.1 and 1.10."""
    name = without_zeros(room_name(text))
    return [("room", name.rstrip("0") if "." in name else name)] if text else []
