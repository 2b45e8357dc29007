"""Between datetimes and the pipeline's whole microseconds, exactly."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def as_us(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def as_datetime(time_us: int) -> datetime:
    return EPOCH + timedelta(0, 0, int(time_us))
