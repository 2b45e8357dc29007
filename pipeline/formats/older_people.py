"""Trials of older people wearing a batteryless RFID tag (Shinmoto Torres and others).

A row is time, three accelerations, antenna, RSSI, phase, frequency and an optional label.
"""

import re
from pathlib import Path

import msgspec
import numpy as np

from pipeline.activities import LYING, SITTING_ON_BED, SITTING_ON_CHAIR, WALKING
from pipeline.formats import Reader, clocks
from pipeline.formats.layouts import read_table
from pipeline.formats.tables import Table
from pipeline.recording import Recording, Samples, StrArray, to_us
from pipeline.signals import RFID, Column

TRIAL_NAME = re.compile(r"d(\d+)p\d+", re.IGNORECASE)
LABELS = {1.0: SITTING_ON_BED, 2.0: SITTING_ON_CHAIR, 3.0: LYING, 4.0: WALKING}
PACE = clocks.Pace(0.001, 10)
# What a header may call each column, in the order of a file that has none.
HEADINGS = (
    r"time|^t$|sec",
    r"front|^a(cc)?.?x",
    r"vert|^a(cc)?.?y",
    r"lat|^a(cc)?.?z",
    r"ant|^id",
    r"rssi|strength",
    r"phase",
    r"freq",
    r"label|activity|class",
)


class Settings(msgspec.Struct):
    room: str = ""
    time_unit: clocks.Unit | None = None


class OlderPeople(Reader):
    file_name = TRIAL_NAME.pattern
    looks_for = "older-people trial (a file named like d1p01M)"
    settings: Settings

    def read(self, path: Path, *, labels: bool) -> Recording:
        table = read_table(path, min_numbers=1 + len(RFID.columns))
        *places, label_place = _places(table)
        # The published files have no header, and count seconds.
        time_s = clocks.Clock(places[0], PACE, self.settings.time_unit, usual="s").rising(table)
        values = [_column(table, *own) for own in zip(places[1:], RFID.columns, strict=True)]
        trial = TRIAL_NAME.match(path.name)
        return Recording(
            RFID,
            Samples(to_us(time_s - time_s[0]), np.column_stack(values).astype(np.float32)),
            str(path),
            labels=_labels(table, label_place) if labels else None,
            room=self.settings.room or (f"room {trial[1]}" if trial else ""),
        )


def _places(table: Table) -> list[int]:
    """Return where each column is: by name if the header names every one, else by position."""
    named = [
        next((i for i, name in enumerate(table.header) if re.search(heading, name.lower())), None)
        for heading in HEADINGS
    ]
    places = [place for place in named if place is not None]
    if None in named[:-1] or len(set(places)) < len(places):
        return list(range(len(HEADINGS)))
    return places if named[-1] is not None else [*places, len(table.header)]


def _column(table: Table, place: int, column: Column) -> np.ndarray:
    values = table.numbers(place, column.name)
    if (row := column.first_impossible(values)) is not None:
        raise table.error(row, column.refusal(values[row]))
    return values


def _labels(table: Table, place: int) -> StrArray:
    codes = table.numbers(place, "the label").tolist()
    for row, code in enumerate(codes):
        if code not in LABELS:
            raise table.error(row, f"the label is {code:g}, but must be 1, 2, 3 or 4")
    return np.array([LABELS[code] for code in codes])
