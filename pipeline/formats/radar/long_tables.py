"""What radars' tables have in common."""

import numpy as np

from pipeline.formats import clocks
from pipeline.formats.tables import Table, place
from pipeline.recording import FloatArray

TIME = r"t|(date ?)?time ?(stamp)?( ([mun\x80-\uffff]?s|min|h|d|utc))?"


def finite_numbers(table: Table, column: int) -> FloatArray:
    values = table.numbers(column, table.header[column])
    if not (possible := np.abs(values) < 1e20).all():
        row = int(possible.argmin())
        raise table.error(row, f"{table.header[column]} is {values[row]:g}, which it can't be")
    return values


class Times:
    """Reads each block's times, which must never run backward."""

    def __init__(self, pace: clocks.Pace, unit: str | None) -> None:
        self.pace, self.unit, self.last_s = pace, unit, -np.inf
        self.clock: clocks.Clock | None = None

    def of(self, table: Table) -> FloatArray:
        self.clock = self.clock or clocks.Clock(
            place(table.header, TIME) or 0, self.pace, self.unit
        )
        time_s = self.clock.seconds(table)
        steps_s = np.diff(time_s, prepend=self.last_s if self.last_s > -np.inf else time_s[0])
        if (wrong := (steps_s < 0) | (steps_s > clocks.LONGEST_GAP_S)).any():
            row = wrong.argmax()
            raise clocks.jump_refusal(table.path, table.lines[row], steps_s[row])
        self.last_s = time_s[-1]
        return time_s
