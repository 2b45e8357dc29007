"""A resident's measures as small Plotly figures, with every word in the reader's language."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import cache
from html import escape
from itertools import count
from math import ceil, floor
from textwrap import shorten, wrap
from typing import Any

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from harweb.dashboard.charts import Figure
from harweb.reports import measures
from harweb.reports.period import Period
from harweb.reports.trends import Mark, Trend

# Shapes tell the marks apart. Red is for alarms alone.
SYMBOLS = {"fall": ("triangle-down", 11), "plan": ("diamond-open", 8), "note": ("circle-open", 6)}
MOST_NOTES_A_DAY = 3
# Four of these lie side by side on paper.
ON_PAPER = {"width": 166, "height": 92, "margin": {"l": 2, "r": 4, "t": 5, "b": 2, "pad": 2}}
ON_PAPER |= {"font": {"size": 8, "color": "var(--muted)"}}


class Charts:
    """The charts of one period. Days are numbered from its first."""

    def __init__(self, period: Period, marks: Sequence[Mark]) -> None:
        self.dates, self.first = period.dates(), period.first
        layout = _("D j M")
        self.names = [date_format(day, layout) for day in self.dates]
        self.marks = [self._marks(kind, marks) for kind in SYMBOLS]

    def of(self, trend: Trend) -> Figure:
        show = cache(trend.measure.show)
        values = [trend.values.get(day) for day in self.dates]
        is_long = len(values) > 100
        line = {
            "y": [None if value is None else round(value, 2) for value in values],
            "hovertext": [
                "" if value is None else f"{name}<br>{show(value)}"
                for name, value in zip(self.names, values, strict=True)
            ],
            "hoverinfo": "text",
            "mode": "lines+markers",
            "line": {"color": "var(--accent)", "width": 1 if is_long else 1.5},
            "marker": {"size": 2 if is_long else 4},
        }
        known = [value for value in values if value is not None]
        fixed = {"fixedrange": True, "zeroline": False}
        layout = {
            "height": 180,
            "showlegend": False,
            "xaxis": self._days_axis() | fixed | {"showgrid": False, "tickangle": 0},
            "yaxis": _axis(trend, [*known, *(trend.usual or ())]) | fixed | {"domain": [0, 0.88]},
            "yaxis2": fixed | {"domain": [0.88, 1], "range": [-1, 1], "visible": False},
            "shapes": [*_band(trend), *map(_fall_line, self.marks[0]["x"])],
        }
        data = [line, *self.marks[::-1]]
        return {"data": data, "layout": layout, "paper": ON_PAPER, "sketch_will_do": True}

    def _days_axis(self) -> dict[str, Any]:
        last, layout = len(self.dates) - 1, _("j M")
        ticks = sorted({round(last * share) for share in (0.12, 0.5, 0.88)})
        labels = [date_format(self.dates[tick], layout) for tick in ticks]
        room = 0.5 + last / 60
        return {
            "range": [-room, last + room],
            "tickvals": ticks,
            "ticktext": labels,
            "ticks": "outside",
        }

    def _marks(self, kind: str, marks: Sequence[Mark]) -> dict[str, Any]:
        by_day: dict[date, list[Mark]] = defaultdict(list)
        for mark in marks:
            if mark.kind == kind and (day := timezone.localdate(mark.at)) <= self.dates[-1]:
                by_day[day].append(mark)
        numbers = [(day - self.first).days for day in by_day]
        symbol, size = SYMBOLS[kind]
        return {
            "x": numbers,
            "y": [0] * len(numbers),
            "yaxis": "y2",
            "mode": "markers",
            "marker": {"symbol": symbol, "size": size, "color": "var(--text)"},
            "hoverinfo": "text",
            "hovertext": [
                "<br>".join([self.names[number], *map(_in_brief, own[:MOST_NOTES_A_DAY])])
                for number, own in zip(numbers, by_day.values(), strict=True)
            ],
        }


def _in_brief(mark: Mark) -> str:
    # Plotly reads tags and links in any text that it draws.
    lines = [mark.title, *wrap(shorten(mark.text[:200], 70, placeholder="…"), 36)]
    return "<br>".join(escape(line, quote=False) for line in lines)


def _band(trend: Trend) -> list[dict[str, Any]]:
    if not trend.usual:
        return []
    # The outline shows a range that has no height, such as always one visit.
    paint = {"fillcolor": "var(--accent-wash)", "line": {"color": "var(--accent-wash)", "width": 3}}
    across = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    return [across | paint | {"y0": trend.usual.low, "y1": trend.usual.high}]


def _fall_line(day: int) -> dict[str, Any]:
    line = {"color": "var(--edge)", "width": 1, "dash": "dot"}
    return {"type": "line", "yref": "paper", "y0": 0, "y1": 0.9, "x0": day, "x1": day, "line": line}


def _axis(trend: Trend, values: list[float]) -> dict[str, Any]:
    """Choose round ticks. An amount starts from nothing, so a small change looks small."""
    show, least = trend.measure.show, trend.measure.least
    low = min(values) - least / 2 if show is measures.clock else 0
    high = max(max(values), low + 2 * least)
    of_time = show is measures.short_time or trend.measure.field.endswith("_minutes")
    steps = (10, 15, 30, 60, 120, 180, 300) if of_time else (1, 2, 3, 4, 5)
    sizes = (size * 10**power for power in count() for size in steps)
    step = next(size for size in sizes if (high - low) / size <= 3.3)
    ticks = [step * n for n in range(ceil(low / step), floor(high / step) + 1)]
    room = (high - low) / 12
    labels = [show(tick) if tick or low else "0" for tick in ticks]
    return {"range": [low - room, high + room], "tickvals": ticks, "ticktext": labels}
