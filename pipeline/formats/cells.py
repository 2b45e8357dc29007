"""The cells of the CSV that commands write."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.recording import Recording

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_cell(text: str, guard: str = "'") -> str:
    """Put ``guard`` before text that a spreadsheet would run as a formula."""
    return guard + text if text.startswith(FORMULA_STARTS) else text


def sample_rows(recording: Recording) -> Iterator[Sequence[object]]:
    """Yield a header and the samples, without the columns that this sensor lacks."""
    values = recording.samples.values
    present = np.flatnonzero(~np.isnan(values).all(axis=0))
    yield ["time_s", *(recording.signal.names[column] for column in present)]
    # As text, a float32 has only the digits that it holds.
    for time_s, row in zip(recording.time_s.tolist(), values[:, present], strict=True):
        yield [time_s, *map(str, row)]
