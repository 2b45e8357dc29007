"""The sensors in a list. Each step is taken for all rows before the next, so people can swap."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.utils.translation import gettext as _

from devices.models import Room, Sensor, Ward
from harweb.accounts.models import User
from harweb.importing.spreadsheet import Row, plain
from harweb.inventory.enrolment import retire_sensor, save_device
from harweb.residents import admissions, shared_rooms
from pipeline.errors import InputError
from pipeline.placements import Placement
from pipeline.signals import SIGNALS, STREAMS
from recognition.models import Resident

SIGNAL_WORDS = {plain(word): s.name for s in SIGNALS.values() for word in (s.name, s.title)}
PLACEMENT_WORDS = {
    Placement.WAIST: r"waist|belt|hip",
    Placement.CHEST: r"chest",
    Placement.NECK: r"neck|pendant|lanyard",
    Placement.POCKET: r"(trousers?)?pocket",
    Placement.WRIST: r"wrist(band)?",
}


@dataclass
class Line:
    """A row, what it turned out to be about, and what it does."""

    row: Row
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problem: str = ""
    room: Room | None = None
    resident: Resident | None = None
    """Only if they are staying."""
    moves_in: bool = False
    sensor: Sensor | None = None
    placement: str = ""

    @property
    def about(self) -> str:
        return self.row.name or self.row.id or self.row.sensor or self.row.room


def check(row: Model, *unchecked: str) -> None:
    try:
        row.clean_fields(unchecked)
        row.clean()
    except ValidationError as error:
        [(name, [why, *_]), *_] = error.message_dict.items()
        raise InputError(f"The {row._meta.verbose_name}'s {name} will not do. {why}") from error


def _placement(text: str) -> str:
    for placement, words in PLACEMENT_WORDS.items():
        if re.fullmatch(rf"(at|on|in|a?round)?(the|a)?(left|right)?({words})", plain(text)):
            return placement.value
    refusal = _("“%(text)s” is no placement. Write one of: %(placements)s.")
    raise InputError(refusal % {"text": text[:40], "placements": ", ".join(Placement)})


class Sensors:
    def __init__(self, ward: Ward, by: User, now: datetime) -> None:
        self.ward, self.by, self.now = ward, by, now
        self.gateways = {plain(gateway.name): gateway for gateway in ward.gateways.all()}
        self.named: dict[Resident | None, set[int]] = defaultdict(set)
        self.new_radars: set[int] = set()
        self.unplaced: set[int] = set()
        self.lost_one: set[Resident] = set()

    def find(self, line: Line) -> Iterator[str]:
        row, room = line.row, line.room
        if not row.sensor:
            return
        signal = SIGNAL_WORDS.get(plain(row.signal))
        if not (sensor := Sensor.named(row.sensor)):
            sensor = self._enrol(row, signal, room)
            yield f"Add {sensor}"
        elif sensor.gateway.ward_id != self.ward.pk:
            raise InputError(f"The serial {row.sensor} is in use outside this ward.")
        elif row.signal and signal != sensor.signal:
            raise InputError(f"It is enrolled already, as {sensor}.")
        elif room and not sensor.is_worn and sensor.room != room:
            raise InputError(f"{sensor} is not fixed in {room}. Change that under Devices.")
        if row.placement and not sensor.worn_at:
            raise InputError(_("Only a wearable has a placement."))
        line.sensor, line.placement = sensor, row.placement and _placement(row.placement)
        self.named[line.resident if sensor.is_worn else None].add(sensor.pk)

    def _enrol(self, row: Row, signal: str | None, room: Room | None) -> Sensor:
        if not signal:
            raise InputError(f"A new sensor needs a sensor type: {', '.join(SIGNALS)}.")
        only = next(iter(self.gateways.values())) if len(self.gateways) == 1 else None
        if not (gateway := self.gateways.get(plain(row.gateway)) if row.gateway else only):
            raise InputError("A new sensor needs the name of a gateway of this ward.")
        sensor = Sensor(serial=row.sensor, signal=signal, gateway=gateway)
        sensor.room = None if sensor.is_worn else room
        check(sensor)
        save_device(sensor, by=self.by, now=self.now)
        if sensor.room:
            self.new_radars.add(sensor.pk)
        return sensor

    def take_back(self, line: Line) -> Iterator[str]:
        if (resident := line.resident) and line.row.has_sensor_cell:
            held = resident.assignments.filter(ended_at=None).select_related("sensor")
            for given in held.exclude(sensor__in=self.named[resident]):
                # A column of wearables says nothing of a pendant, unless it gives it to another.
                is_listed = any(given.sensor_id in own for own in self.named.values())
                if given.sensor.is_worn and (given.sensor.streams or is_listed):
                    admissions.take_back(given, now=self.now, by=self.by)
                    self.lost_one.add(resident)
                    yield f"Take back {given.sensor}"
        # Most lists name no radar, so one is replaced only where the list brings another.
        if line.room and line.sensor and line.sensor.pk in self.new_radars:
            radars = line.room.sensors.filter(retired_at=None, signal__in=list(STREAMS))
            for old in radars.exclude(pk__in=self.named[None]):
                for given in old.assignments.filter(ended_at=None):
                    admissions.take_back(given, now=self.now, by=self.by)
                retire_sensor(old, by=self.by, now=self.now)
                yield f"Take {old} out of use"

    def give(self, line: Line) -> Iterator[str]:
        if (sensor := line.sensor) and line.placement not in ("", sensor.worn_at):
            admissions.change_placement(sensor, line.placement, now=self.now, by=self.by)
            yield f"{sensor}: {sensor.get_placement_display()}"
        # A radar is given to whoever has its room to themselves, and to nobody else.
        if not (line.resident and (sensor := line.sensor) and sensor.is_worn):
            return
        if not (given := sensor.assignments.filter(ended_at=None).first()):
            admissions.assign_sensor(line.resident, sensor, at=self.now, by=self.by)
            yield f"Give them {sensor}"
            if not line.placement:
                self.unplaced.add(sensor.pk)
        elif given.resident != line.resident:
            raise InputError(
                f"{sensor} is with {given.resident}. List them too, with their new sensor or none."
            )

    def warnings(self, line: Line) -> Iterator[str]:
        if line.sensor and line.sensor.retired_at:
            yield f"{line.sensor} is out of use. Put it back under Devices."
        if (sensor := line.sensor) and sensor.worn_at and sensor.pk in self.unplaced:
            guess = _("The list has no placement for %(sensor)s. It is taken to be: %(where)s.")
            yield guess % {"sensor": sensor, "where": sensor.get_placement_display()}
        if not (resident := line.resident) or not (room := line.room):
            return
        if line.moves_in and (warning := shared_rooms.warning(room, resident)):
            yield warning
        held = resident.assignments.filter(ended_at=None)
        if (resident in self.lost_one or line.moves_in) and not held.exists():
            yield shared_rooms.no_sensor(resident)
        elif line.row.has_sensor_cell and not line.sensor:
            radars = held.filter(sensor__room=room, sensor__signal__in=list(STREAMS))
            for given in radars.exclude(sensor__in=self.named[None]):
                yield f"{given.sensor} stays in {room}. To remove a radar, go to Devices."
