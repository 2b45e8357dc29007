"""UWB impulse responses as CSV, laid out as in OPERAnet: one row for each packet."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from pipeline import activities
from pipeline.errors import InputError
from pipeline.formats import clocks
from pipeline.formats.layouts import read_named
from pipeline.formats.radar.reader import TIME, RadarReader, activity_named
from pipeline.formats.tables import Table, place, words
from pipeline.radar.frames import Frames, check_shape
from pipeline.recording import Recording, Samples, to_us
from pipeline.signals import UWB

TAP = r"cir (\d+)"
# These labels name the movement into a posture, not the posture.
MOVEMENTS = {
    "sit": activities.STAND_TO_SIT,
    "stand": activities.SIT_TO_STAND,
    "liedown": activities.STAND_TO_LIE,
    "standfromlie": activities.LIE_TO_STAND,
    "standff": activities.LIE_TO_STAND,
}
PACE = clocks.Pace(0.001, 1)
PROBE_PACKETS = 500
PIECE_FRAMES = 200


class Settings(msgspec.Struct):
    links: str = ""
    time_unit: clocks.Unit | None = None


class Packet(NamedTuple):
    time_s: float
    link: str
    taps: Frames
    activity: str | None
    person: str


class UwbCsv(RadarReader):
    file_name = r".+\.[ct]sv$"
    looks_for = ".csv file of impulse responses"
    settings: Settings
    signal = UWB

    def decode(self, path: Path, *, labels: bool) -> Iterator[Recording]:
        packets = _packets(path, self.settings.time_unit, labels=labels)
        if not (first := list(islice(packets, PROBE_PACKETS))):
            return
        heard = sorted({packet.link for packet in first})
        links = [link.strip() for link in self.settings.links.split(",") if link.strip()] or heard
        if absent := [link for link in links if link not in heard]:
            raise InputError(f"{path} has no link {absent[0]}; its links are {', '.join(heard)}.")
        check_shape(UWB, (len(links), len(first[0].taps)))
        frames = self._frames(path, chain(first, packets), links)
        while piece := list(islice(frames, PIECE_FRAMES)):
            last = [packet for packet, _ in piece]
            time_us = to_us(np.array([packet.time_s for packet in last]))
            given = np.array([packet.activity or "" for packet in last])
            yield Recording(
                UWB,
                Samples(time_us, np.stack([frame for _, frame in piece])),
                str(path),
                labels=given if labels and last[0].activity is not None else None,
                group=next((packet.person for packet in first if packet.person), ""),
            )

    def _frames(
        self, path: Path, packets: Iterator[Packet], links: list[str]
    ) -> Iterator[tuple[Packet, Frames]]:
        """Yield a frame for each round of the links. A lost packet's link keeps its last taps."""
        latest: dict[str, Frames] = {}
        fresh: set[str] = set()
        for packet in packets:
            if packet.link not in links:
                if self.settings.links:
                    continue
                raise InputError(
                    f"{path}: link {packet.link} is not among the first {PROBE_PACKETS} packets; "
                    f"pass --format-option links={','.join(links)} to leave it out."
                )
            again = packet.link in fresh
            latest[packet.link] = packet.taps
            fresh.add(packet.link)
            if len(latest) == len(links) and (again or len(fresh) == len(links)):
                yield packet, np.stack([latest[link] for link in links])
                fresh.clear()


def _packets(path: Path, unit: str | None, *, labels: bool) -> Iterator[Packet]:
    clock: clocks.Clock | None = None
    for table in read_named(path, {"timestamp": TIME, "cir1": TAP}, min_numbers=1):
        clock = clock or clocks.Clock(table.place(TIME), PACE, unit)
        time_s = clock.rising(table)
        senders, receivers, people = (
            _texts(table, name) or [""] * len(time_s)
            for name in ("tx( ?id)?", "rx( ?id)?", "person( ?id)?")
        )
        given = _texts(table, "activity|label") if labels else []
        names = {text: activity_named(text) for text in set(given)}
        numbered = [(re.fullmatch(TAP, words(name)), i) for i, name in enumerate(table.header)]
        columns = [column for _, column in sorted((int(m[1]), c) for m, c in numbered if m)]
        for row, at_s in enumerate(time_s.tolist()):
            activity = MOVEMENTS.get(names[given[row]], names[given[row]]) if given else None
            link = f"{senders[row]}-{receivers[row]}"
            yield Packet(at_s, link, _taps(table, row, columns), activity, people[row])


def _texts(table: Table, pattern: str) -> list[str]:
    column = place(table.header, pattern)
    return [] if column is None else table.texts(column)


def _taps(table: Table, row: int, columns: list[int]) -> Frames:
    cells = table.row(row)
    taps = []
    for column in columns:
        text = cells[column]
        plain = text.lower().replace("i", "j").replace(",", ".").replace(" ", "")
        try:
            taps.append(complex(plain.replace("\N{MINUS SIGN}", "-").replace("+-", "-")))
        except ValueError:
            found = f"is {text[:40]!r}, not a number like 0.2-0.3i" if text else "is missing"
            raise table.error(row, f"{table.header[column]} {found}") from None
    with np.errstate(over="ignore"):
        return np.array(taps, np.complex64)
