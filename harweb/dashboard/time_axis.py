"""A chart's time axis, in the home's zone whatever the browser's."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.utils import timezone


class TimeAxis:
    """Runs evenly from the wall time at its start, even through a change of the clocks."""

    def __init__(self, start: datetime, end: datetime) -> None:
        self.start, self.end = start.astimezone(UTC), end.astimezone(UTC)
        self.offset = timezone.localtime(start).utcoffset() or timedelta(0)

    def place(self, moment: datetime) -> str:
        """Return text, which Plotly draws as it stands. It moves numbers to the browser's zone."""
        return self._wall(moment).isoformat(" ", "milliseconds")

    def layout(self) -> dict[str, Any]:
        axis = {"type": "date", "range": [self.place(self.start), self.place(self.end)]}
        if timezone.localtime(self.end).utcoffset() == self.offset:
            return axis | {"tickformat": "%H:%M"}
        # Plotly still chooses the ticks, at any zoom. Each is renamed to what the clocks said.
        count = (self.end - self.start) // timedelta(minutes=1)
        minutes = (self.start + timedelta(minutes=n) for n in range(-60, count + 61))
        said = {f"{self._wall(m):%d %H:%M}": f"{timezone.localtime(m):%H:%M}" for m in minutes}
        return axis | {"tickformat": "%d %H:%M", "labelalias": said}

    def _wall(self, moment: datetime) -> datetime:
        return moment.astimezone(UTC).replace(tzinfo=None) + self.offset
