"""Which labels there are enough of to learn from."""

from collections import Counter
from collections.abc import Iterable

from pipeline.activities import UNKNOWN
from pipeline.errors import TooFewLabels
from pipeline.recording import StrArray

FEWEST_READINGS = 10


def learnable(labels: Iterable[StrArray]) -> tuple[str, ...]:
    """Return the activities that have enough labelled readings, in alphabetical order."""
    counts: Counter[str] = Counter()
    for own in labels:
        counts.update(own.tolist())
    del counts[""], counts[UNKNOWN]
    activities = tuple(sorted(name for name, count in counts.items() if count >= FEWEST_READINGS))
    if len(activities) < 2:
        found = ", ".join(f"{count} of {name}" for name, count in counts.most_common(5))
        raise TooFewLabels(
            f"There are too few labels: training needs at least {FEWEST_READINGS} labelled "
            f"readings of each of two activities, and found {found or 'none'}."
        )
    return activities
