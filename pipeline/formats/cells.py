"""The cells of the CSV that commands write."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from pipeline.recording import US_PER_S, Recording

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_cell(text: str, guard: str = "'") -> str:
    """Put ``guard`` before text that a spreadsheet would run as a formula."""
    return guard + text if text.startswith(FORMULA_STARTS) else text


def sample_rows(pieces: Iterator[Recording]) -> Iterator[Sequence[object]]:
    """Yield a header and the samples, without the columns that this sensor lacks."""
    import pyarrow as pa  # A server that reads no file has no use for it.

    first = next(pieces)
    present = np.flatnonzero(~np.isnan(first.samples.values).all(axis=0))
    yield ["time_s", *(first.signal.names[column] for column in present)]
    for samples in (piece.samples for piece in chain([first], pieces)):
        time_s = (samples.time_us - first.samples.time_us[0]) / US_PER_S
        # As text, a float32 has only the digits that it holds. NumPy is far slower to find them.
        texts = (pa.array(column).cast(pa.string()) for column in samples.values.T[present])
        cells = (own.to_numpy(zero_copy_only=False).tolist() for own in texts)
        yield from zip(time_s.tolist(), *cells, strict=True)
