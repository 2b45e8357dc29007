"""Bring a list of residents, rooms and sensors into a ward: all of it, if no row is wrong."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from time import monotonic, sleep

from django.db import connection, transaction
from django.db.models import QuerySet

from devices.bulk import SQLITE_PAUSE_S
from devices.models import Room, Ward
from harweb.access.wards import add_room
from harweb.accounts.models import User
from harweb.core.spans import local_moment
from harweb.importing.doubts import without_zeros
from harweb.importing.parts import parts_of, room_name
from harweb.importing.sensors import Line, Sensors, check
from harweb.importing.spreadsheet import Row, plain
from harweb.records import audit
from harweb.residents import admissions
from pipeline.errors import InputError
from recognition.models import Resident, Stay

# Threads take turns between the parts, but another process that writes needs a pause.
PAUSE_EVERY_S = 1
NOTHING = "Nothing was imported."
IN_PART = "The ward changed meanwhile, so only some rows were imported. Import the list again."


def apply(ward: Ward, rows: Sequence[Row], *, preview: bool, by: User, now: datetime) -> list[Line]:
    """Return what each row does. A preview is the import itself, undone, so the two agree.

    One transaction for a long list would hold up alerts. So all its parts are tried first.
    """
    parts = parts_of(rows, ward)

    def go_through(*, keep: bool) -> list[Line]:
        lines, paused_s = dict[int, Line](), monotonic()
        for part in parts:
            if connection.vendor == "sqlite" and monotonic() - paused_s > PAUSE_EVERY_S:
                sleep(SQLITE_PAUSE_S)
                paused_s = monotonic()
            with transaction.atomic():
                own = _carry_out(ward, [rows[index] for index in part], by, now)
                if keep:
                    _refuse_problems(own, IN_PART if lines else NOTHING)
                    _record(own, ward, by, now)
                else:
                    transaction.set_rollback(True)
            lines |= zip(part, own, strict=True)
        return [lines[index] for index in range(len(rows))]

    if preview:
        return go_through(keep=False)
    if len(parts) > 1:
        _refuse_problems(go_through(keep=False), NOTHING)
    return go_through(keep=True)


def _carry_out(ward: Ward, rows: Sequence[Row], by: User, now: datetime) -> list[Line]:
    importer, sensors = _Importer(ward, by, now), Sensors(ward, by, now)
    lines = [Line(row, problem="" if row.left_out else row.problem) for row in rows]
    for step in (importer.place, sensors.find, sensors.take_back, sensors.give):
        for line in (line for line in lines if not (line.problem or line.row.left_out)):
            rooms = dict(importer.rooms)
            try:
                with transaction.atomic():
                    line.changes += list(step(line))
            except InputError as error:
                importer.rooms, line.changes, line.problem = rooms, [], str(error)
    for line in lines:
        if line.row.left_out:
            line.warnings = list(importer.still_here(line.row))
        elif not line.problem:
            line.warnings = [*line.row.warnings, *sensors.warnings(line)]
    return lines


def _refuse_problems(lines: list[Line], outcome: str) -> None:
    if wrong := next((line for line in lines if line.problem), None):
        raise InputError(f"{outcome} {wrong.row.where}: {wrong.problem}")


def _record(lines: list[Line], ward: Ward, by: User, now: datetime) -> None:
    changed = sum(bool(line.changes) for line in lines)
    text = f"Imported a list: {changed} of {len(lines)} rows made the changes just before this"
    audit.change(text, ward, by=by, now=now)


class _Importer:
    def __init__(self, ward: Ward, by: User, now: datetime) -> None:
        self.ward, self.by, self.now = ward, by, now
        self.rooms = {room_name(room.name).casefold(): room.pk for room in ward.rooms.all()}
        self.rooms_before = set(self.rooms)
        self.without_zeros = cache(without_zeros)
        self.lacked_an_id = {s.pk: plain(s.resident.name) for s in self._without_an_id()}
        given = Resident.objects.filter(ward=ward).values_list("external_id", flat=True)
        self.ids = {without_zeros(text): text for text in given}
        self.moved_in: set[Resident] = set()
        self.seen: dict[tuple[str, str], Row] = {}

    def place(self, line: Line) -> Iterator[str]:
        """Find or add the row's room and resident."""
        row = line.row
        if row.ward and plain(row.ward) != plain(self.ward.name):
            raise InputError(f"It is for the ward {row.ward}. Import each ward's list there.")
        self._check_repeats(row)
        name = room_name(row.room)
        room = self.ward.rooms.get(pk=pk) if (pk := self.rooms.get(name.casefold())) else None
        if name and not room:
            self._check_new_room(name)
            check(Room(ward=self.ward, name=name))
            room = add_room(self.ward, name, by=self.by, now=self.now)
            self.rooms[name.casefold()] = room.pk
            yield f"Add {room}"
        line.room = room
        if row.name or row.id or row.admitted:
            resident, changes = self._resident(row, room)
            if stay := resident.stay:
                line.resident, line.room = resident, stay.room
                line.moves_in = resident in self.moved_in
            yield from changes

    def still_here(self, row: Row) -> Iterator[str]:
        if without_zeros(row.id) not in self.ids or ("id", row.id.casefold()) in self.seen:
            return
        staying = Stay.objects.in_wards([self.ward]).filter(ended_at=None)
        if row.id and staying.filter(resident__external_id__iexact=row.id).exists():
            yield "They are still admitted here. An import discharges nobody."

    def _check_new_room(self, name: str) -> None:
        for known in self.rooms:
            lost_a_zero = known in self.rooms_before and "." in name and known.rstrip("0") == name
            if self.without_zeros(known) == self.without_zeros(name) or lost_a_zero:
                raise InputError(
                    f"Is room {name} the same as room {known}? If so, write it the same way. "
                    "If not, add the room by hand first."
                )

    def _check_repeats(self, row: Row) -> None:
        """A resident may have a row for each of their sensors, but the rows must agree."""
        first = self.seen.setdefault(("id", row.id.casefold()), row)
        pairs = (first.name, row.name), (room_name(first.room), room_name(row.room))
        if row.id and any(one and two and one.casefold() != two.casefold() for one, two in pairs):
            raise InputError(
                f"The ID {row.id} is also in {first.where.lower()}, with other details."
            )
        first = self.seen.setdefault(("sensor", row.sensor.casefold()), row)
        if row.sensor and first.id and row.id and first.id != row.id:
            raise InputError(f"The sensor {row.sensor} is also in {first.where.lower()}.")

    def _known(self, row: Row) -> Resident | None:
        resident = Resident.objects.filter(external_id__iexact=row.id).first()
        if resident and resident.ward_id != self.ward.pk:
            raise InputError(f"The ID {row.id} is in use outside this ward.")
        alike = self.ids.setdefault(without_zeros(row.id), row.id)
        if not resident and alike.casefold() != row.id.casefold():
            raise InputError(
                f"Is the ID {row.id} the same as {alike}? A spreadsheet drops zeros and spaces. "
                "If so, write it the same way. If not, admit this resident by hand first."
            )
        return resident

    def _without_an_id(self, **lookups: object) -> QuerySet[Stay]:
        staying = Stay.objects.in_wards([self.ward]).filter(ended_at=None, **lookups)
        return staying.filter(resident__external_id="").select_related("resident")

    def _namesake(self, row: Row, room: Room | None) -> Resident | None:
        """Someone who was admitted by hand has no ID yet, and must not be admitted twice."""
        wanted = plain(row.name)
        alike = [pk for pk, name in self.lacked_an_id.items() if name == wanted]
        found = list(self._without_an_id(pk__in=alike)) if alike else []
        if len(found) > 1 and len(found := [stay for stay in found if stay.room == room]) != 1:
            raise InputError("Several residents have this name. Give each their ID by hand first.")
        return found[0].resident if found else None

    def _resident(self, row: Row, room: Room | None) -> tuple[Resident, list[str]]:
        if not row.id:
            raise InputError("The ID is missing. It lets a later import recognise this resident.")
        known = self._known(row)
        if not (name := row.name or (known.name if known else "")):
            raise InputError("The resident's name is missing.")
        check(Resident(name=name, external_id=row.id), "ward")
        if not (resident := known or self._namesake(row, room)):
            return self._admit(row, room)
        changes = [f"Give them the ID {row.id}"] * (not resident.external_id)
        changes += [f"Rename from {resident.name}"] * (resident.name != name)
        if changes:
            admissions.rename(resident, name, resident.external_id or row.id, by=self.by)
        # An old list must not bring back someone who has left.
        if room and (stay := resident.stay) and stay.room != room:
            admissions.move(resident, room, by=self.by, now=self.now)
            self.moved_in.add(resident)
            changes.append(f"Move from {stay.room} to {room}")
        return resident, changes

    def _admit(self, row: Row, room: Room | None) -> tuple[Resident, list[str]]:
        if not room:
            raise InputError("The room is missing.")
        if (at := local_moment(row.admitted) if row.admitted else self.now) > self.now:
            raise InputError(f"The date {row.admitted} is in the future.")
        resident = admissions.admit(
            row.name, room, at=self.now, here_since=at, external_id=row.id, by=self.by
        )
        self.moved_in.add(resident)
        return resident, [f"Admit to {room}" + f", since {row.admitted}" * bool(row.admitted)]
