"""Plotly figures of `Scores`."""

from collections import defaultdict
from html import escape
from itertools import cycle
from pathlib import PurePath

import numpy as np
import plotly.graph_objects as go

from pipeline import charts
from pipeline.evaluation.results import Scores

MARK = "#8a5a44"


def score_figures(scores: Scores) -> dict[str, go.Figure]:
    alarms = {"Recall against false alarms": alarm_figure(scores)} if scores.events else {}
    return {
        "Confusion matrix": confusion_figure(scores),
        **alarms,
        "The recordings that went worst": timeline_figure(scores),
    }


def confusion_figure(scores: Scores) -> go.Figure:
    """Where each true activity's readings went."""
    counts = np.array(scores.confusion)
    rows = np.flatnonzero(counts.sum(axis=1))
    columns = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    counts = counts[np.ix_(rows, columns)]
    heatmap = charts.tiles(
        (counts / counts.sum(axis=1, keepdims=True)).round(4).tolist(),
        "#f1f4fa",
        x=[charts.words(scores.labels[column]) for column in columns],
        y=[charts.words(scores.labels[row]) for row in rows],
        customdata=counts.tolist(),
        texttemplate="%{z:.0%}",
        hovertemplate="%{y}, called %{x}: %{customdata:,} readings<extra></extra>",
    )
    return charts.figure(
        [heatmap],
        height=max(340, 120 + 32 * len(rows)),
        xaxis={"title": "Predicted", "type": "category", "showgrid": False},
        yaxis={"title": "True", "type": "category", "showgrid": False, "autorange": "reversed"},
    )


def alarm_figure(scores: Scores) -> go.Figure:
    """Recall against false alarms, as less and less confident alarms are let through."""
    traces = [
        go.Scatter(
            name=charts.words(kind),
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
            scores.events.items(),
            charts.colours(scores.events),
            cycle(("circle", "square", "diamond")),
        )
    ]
    return charts.figure(
        traces,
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
    traces = []
    for activity, colour in zip(sorted(bars), charts.colours(sorted(bars)), strict=True):
        rows, starts_s, lengths_s = map(list, zip(*bars[activity], strict=True))
        traces.append(
            go.Bar(
                name=charts.words(activity),
                y=rows,
                base=starts_s,
                x=lengths_s,
                width=0.32,
                orientation="h",
                marker={"color": colour, "line": {"width": 0}},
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
    return charts.figure(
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
