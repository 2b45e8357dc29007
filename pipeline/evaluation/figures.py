"""Plotly figures of `Scores`. Their backgrounds are clear, to suit a light or a dark page."""

from collections import defaultdict
from html import escape
from itertools import cycle
from pathlib import PurePath
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pipeline.activities import COLOURS, in_words
from pipeline.evaluation.results import Scores

SPARE_COLOURS = ("#5b7fa6", "#8c7853", "#7b3fa0", "#8fb339", "#d9a7c7", "#2f6b5a", "#c9b28a")
MARK = "#8a5a44"
GRID = "rgba(128, 128, 128, 0.25)"


def confusion_figure(scores: Scores) -> go.Figure:
    """Where each true activity's readings went."""
    counts = np.array(scores.confusion)
    rows = np.flatnonzero(counts.sum(axis=1))
    columns = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    counts = counts[np.ix_(rows, columns)]
    heatmap = go.Heatmap(
        z=(counts / counts.sum(axis=1, keepdims=True)).round(4).tolist(),
        x=[_words(scores.labels[column]) for column in columns],
        y=[_words(scores.labels[row]) for row in rows],
        customdata=counts.tolist(),
        texttemplate="%{z:.0%}",
        hovertemplate="%{y}, called %{x}: %{customdata:,} readings<extra></extra>",
        colorscale=[[0, "#f1f4fa"], [1, "#27478f"]],
        zmin=0,
        zmax=1,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    return plain_figure(
        [heatmap],
        height=max(340, 120 + 32 * len(rows)),
        xaxis={"title": "Predicted", "type": "category", "showgrid": False},
        yaxis={"title": "True", "type": "category", "showgrid": False, "autorange": "reversed"},
    )


def alarm_figure(scores: Scores) -> go.Figure:
    """Recall against false alarms, as less and less confident alarms are let through."""
    traces = [
        go.Scatter(
            name=_words(kind),
            x=[point.false_alarms_per_hour for point in event.curve],
            y=[point.recall for point in event.curve],
            customdata=[point.least_confidence for point in event.curve],
            hovertemplate="Confidence from %{customdata}: recall %{y:.2f}, %{x:.1f} false an hour",
            mode="lines+markers",
            line={"color": colour},
            # The first point is the model as it runs.
            marker={"size": [13] + [6] * (len(event.curve) - 1), "symbol": symbol, "opacity": 1},
        )
        for (kind, event), colour, symbol in zip(
            scores.events.items(), cycle(SPARE_COLOURS), cycle(("circle", "square", "diamond"))
        )
    ]
    return plain_figure(
        traces,
        height=340,
        showlegend=True,
        xaxis={"title": "False alarms an hour", "rangemode": "tozero"},
        yaxis={"title": "Recall", "range": [0, 1.05]},
    )


def timeline_figure(scores: Scores) -> go.Figure:
    """True above predicted activity, for the recordings that went worst."""
    bars = defaultdict(list)
    for row, timeline in enumerate(scores.timelines):
        for offset, spans in ((-0.18, timeline.truth), (0.18, timeline.predicted)):
            for start_s, end_s, activity in spans:
                bars[activity].append((row + offset, start_s, end_s - start_s))
    spare, traces = cycle(SPARE_COLOURS), []
    for activity, own in sorted(bars.items()):
        rows, starts_s, lengths_s = map(list, zip(*own, strict=True))
        traces.append(
            go.Bar(
                name=_words(activity),
                y=rows,
                base=starts_s,
                x=lengths_s,
                width=0.32,
                orientation="h",
                marker={"color": COLOURS.get(activity) or next(spare), "line": {"width": 0}},
                hovertemplate="From %{base:.1f} s",
            )
        )
    missed = [timeline.missed_s for timeline in scores.timelines]
    false = [timeline.false_alarms_s for timeline in scores.timelines]
    traces += [
        _marks("Missed", missed, -0.42, "triangle-down"),
        _marks("False alarm", false, 0.42, "x"),
    ]
    names = [escape(PurePath(line.name).name[-28:], quote=False) for line in scores.timelines]
    return plain_figure(
        traces,
        height=130 + 46 * len(names),
        barmode="overlay",
        xaxis={"title": "Seconds (true above, predicted below)", "rangemode": "tozero"},
        yaxis={
            "tickvals": list(range(len(names))),
            "ticktext": names,
            "range": [len(names) - 0.4, -0.6],
            "showgrid": False,
        },
    )


def _marks(name: str, times_s: list[list[float]], offset: float, symbol: str) -> go.Scatter:
    return go.Scatter(
        name=name,
        x=[time_s for own in times_s for time_s in own],
        y=[row + offset for row, own in enumerate(times_s) for _ in own],
        mode="markers",
        marker={"symbol": symbol, "size": 9, "color": MARK},
        hovertemplate="At %{x:.1f} s",
    )


def _words(activity: str) -> str:
    # Plotly reads tags and links in any text that it draws.
    return escape(in_words(activity), quote=False)


def plain_figure(traces: list[Any], **layout: Any) -> go.Figure:
    figure = go.Figure(
        traces,
        {
            "template": "none",
            "paper_bgcolor": "rgba(0, 0, 0, 0)",
            "plot_bgcolor": "rgba(0, 0, 0, 0)",
            "font": {"family": "system-ui, sans-serif", "size": 13},
            "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
            "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
            **layout,
        },
    )
    axes = {"automargin": True, "gridcolor": GRID, "zeroline": False, "title_standoff": 12}
    return figure.update_xaxes(**axes).update_yaxes(**axes)
