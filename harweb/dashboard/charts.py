"""Timelines as Plotly figures, in plain data. ``var(--name)`` is filled in by the page's theme."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from html import escape
from textwrap import wrap
from typing import Any

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from harweb.alerts.models import Alert
from harweb.core import words
from harweb.core.spans import Span, flatten
from harweb.dashboard.moments import as_typed
from harweb.dashboard.time_axis import TimeAxis
from harweb.reports.timeline import Cause
from pipeline.activities import (
    LYING,
    SITTING_ON_CHAIR,
    UNKNOWN,
    WALKING,
    WORDS,
    colour_of,
)
from pipeline.recording import US_PER_S, Samples

Figure = dict[str, Any]
LEGEND = {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal"}
MOST_POINTS = 4000
GAP = {
    "color": "rgba(0,0,0,0)",
    "pattern": {"shape": "/", "size": 6, "solidity": 0.25, "fgcolor": colour_of(UNKNOWN)},
}


def timeline(
    spans: Sequence[Span],
    alerts: Sequence[Alert],
    corrections: Sequence[Span],
    start: datetime,
    end: datetime,
    marks: dict[str, list[tuple[datetime, str]]] | None = None,
) -> Figure:
    """Draw one lane for each activity, one for the gaps, and one for each kind of ``marks``."""
    axis = TimeAxis(start, end)

    def bars(own: list[Span], lane: str) -> dict[str, Any]:
        starts, lengths_ms = [axis.place(s.start) for s in own], [s.seconds * 1000 for s in own]
        return _bars(own, starts, lengths_ms, [lane] * len(own))

    by_activity = _by_activity(spans)
    lanes = [_name(activity) for activity in by_activity]
    data = [bars(own, _name(activity)) for activity, own in by_activity.items()]
    data += [bars(own, _("Staff said")) for own in _by_activity(corrections).values()]
    data.append(
        {
            "type": "scatter",
            "mode": "markers",
            "x": [axis.place(alert.occurred_at) for alert in alerts],
            "y": [_("Alerts")] * len(alerts),
            "hovertext": [f"{alert}, {_clock(alert.occurred_at)}" for alert in alerts],
            "hoverinfo": "text",
            "marker": {
                "symbol": "triangle-down",
                "size": 14,
                "color": [f"var(--{alert.priority})" for alert in alerts],
                "line": {"color": "var(--text)", "width": 1},
            },
        }
    )
    marked = {lane: own for lane, own in (marks or {}).items() if own}
    data += [_marks(lane, own, axis) for lane, own in marked.items()]
    lanes = [_("Alerts"), *lanes, *[_("Staff said")] * bool(corrections), *marked]
    return {
        "data": data,
        "layout": _layout(lanes, 38) | {"xaxis": axis.layout(), "showlegend": False},
    }


def nights(spans: Sequence[Span], bounds: Mapping[date, tuple[datetime, datetime]]) -> Figure:
    """Draw a row from noon to noon, by the clock on the wall, under the date on which it ends."""
    rows = {day: date_format(day, _("D j M")) for day in bounds}
    pieces = [piece for own in bounds.values() for piece in flatten([spans], *own)]
    data = []
    for own in _by_activity(pieces).values():
        starts = [timezone.make_naive(span.start) + timedelta(hours=12) for span in own]
        hours = [start.hour + start.minute / 60 + start.second / 3600 for start in starts]
        lengths = [_hours_on_the_wall(span) for span in own]
        data.append(_bars(own, hours, lengths, [rows[start.date()] for start in starts]))
    ticks = {hour: f"{(hour + 12) % 24:02}:00" for hour in range(0, 25, 6)}
    xaxis = {"range": [0, 24], "tickvals": [*ticks], "ticktext": [*ticks.values()]}
    layout = _layout(list(reversed(rows.values())), 20)
    return {"data": data, "layout": layout | {"xaxis": xaxis, "legend": LEGEND}}


def acceleration(samples: Samples, zero_us: int) -> Figure:
    """Draw a wearable's three axes, in seconds from ``zero_us``."""
    samples = samples[:: 1 + len(samples) // MOST_POINTS]
    time_s = ((samples.time_us - zero_us) / US_PER_S).round(3).tolist()
    colours = map(colour_of, (LYING, SITTING_ON_CHAIR, WALKING))
    data = [
        {
            "x": time_s,
            "y": values.astype(float).round(3).tolist(),
            "name": axis,
            "mode": "lines",
            "line": {"color": colour, "width": 1.5},
        }
        for axis, values, colour in zip("xyz", samples.values.T, colours, strict=False)
    ]
    # Gravity is always in view, so that a sleeper's noise does not look like movement.
    in_view = {"fixedrange": True, "autorangeoptions": {"include": [-1.2, 1.2]}}
    yaxis = {"title": {"text": _("acceleration, g")}, **in_view}
    xaxis = {"title": {"text": _("seconds from its start")}, "zerolinecolor": "var(--text)"}
    return {
        "data": data,
        "layout": {"height": 240, "legend": LEGEND, "xaxis": xaxis, "yaxis": yaxis},
    }


def _by_activity(spans: Sequence[Span]) -> dict[str, list[Span]]:
    grouped = defaultdict(list)
    for span in spans:
        grouped[span.activity].append(span)
    order = [*(a for a in WORDS if a != UNKNOWN), *sorted(grouped.keys() - WORDS.keys()), UNKNOWN]
    return {activity: grouped[activity] for activity in order if activity in grouped}


def _bars(
    spans: list[Span], starts: list[Any], lengths: list[float], lanes: list[str]
) -> dict[str, Any]:
    activity = spans[0].activity
    # The outline keeps a walk of a few seconds visible across a whole day.
    solid = {"color": colour_of(activity), "line": {"color": colour_of(activity), "width": 0.6}}
    return {
        "type": "bar",
        "orientation": "h",
        "name": _name(activity),
        "base": starts,
        "x": lengths,
        "y": lanes,
        "marker": GAP if activity == UNKNOWN else solid,
        "hovertext": [_describe(span) for span in spans],
        "hoverinfo": "text",
        "customdata": [[*as_typed(span.start), *as_typed(span.end)] for span in spans],
    }


def _marks(lane: str, marks: list[tuple[datetime, str]], axis: TimeAxis) -> dict[str, Any]:
    lines = [[_clock(at), *wrap(text, 50, max_lines=6)] for at, text in marks]
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [axis.place(at) for at, _text in marks],
        "y": [lane] * len(marks),
        "hovertext": ["<br>".join(escape(line, quote=False) for line in own) for own in lines],
        "hoverinfo": "text",
        "marker": {"size": 9, "color": "var(--accent)"},
    }


def _layout(lanes: list[str], lane_px: int) -> dict[str, Any]:
    yaxis = {"type": "category", "categoryarray": lanes, "range": [len(lanes) - 0.5, -0.5]}
    return {
        "height": 70 + lane_px * max(len(lanes), 4),
        "barmode": "overlay",
        "bargap": 0.25,
        "yaxis": yaxis | {"fixedrange": True, "showgrid": False, "dtick": 1},
    }


def _name(activity: str) -> str:
    # Plotly reads tags and links in any text that it draws.
    return _("No data") if activity == UNKNOWN else escape(words.activity(activity), quote=False)


def _describe(span: Span) -> str:
    why = (
        Cause(span.why).label
        if span.activity == UNKNOWN
        else "<br>".join(escape(line, quote=False) for line in wrap(span.why, 70))
    )
    when = _("%(start)s to %(end)s") % {"start": _clock(span.start), "end": _clock(span.end)}
    return f"{_name(span.activity)}, {words.duration(span.seconds)}<br>{when}<br>{why}"


def _clock(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%H:%M:%S}"


def _hours_on_the_wall(span: Span) -> float:
    """Return how far the clock moved. A short span may end before it began, as it goes back."""
    moved = timezone.make_naive(span.end) - timezone.make_naive(span.start)
    return moved / timedelta(hours=1) if moved > timedelta(0) else span.seconds / 3600
