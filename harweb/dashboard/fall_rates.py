"""How much a rate of falls can be trusted."""

from typing import NamedTuple

from harweb.reports.figures import Falls

# Below this, a single fall would read as over 33 per 1,000 days.
LEAST_DAYS = 30


class Rate(NamedTuple):
    """Falls per 1,000 resident-days, with the exact (Garwood) 95% interval of a Poisson count."""

    per_1000: float
    low: float
    high: float


def rate(row: Falls) -> Rate | None:
    from scipy.special import gammaincinv

    if row.per_1000_days is None or row.resident_days < LEAST_DAYS:
        return None
    low = gammaincinv(row.falls, 0.025) if row.falls else 0
    high = gammaincinv(row.falls + 1, 0.975)
    return Rate(row.per_1000_days, *(round(1000 * n / row.resident_days, 1) for n in (low, high)))
