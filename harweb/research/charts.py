"""A recording as a Plotly figure."""

from html import escape
from pathlib import PurePath

import numpy as np
import plotly.graph_objects as go

from pipeline import charts
from pipeline.errors import InputError
from pipeline.evaluation.scores import spans
from pipeline.recording import Recording

MOST_POINTS = 4000
AXIS_COLOURS = ("#27478f", "#8a5a44", "#2f6b5a")


def plot(recording: Recording) -> go.Figure:
    """Draw acceleration, or a radar's movement by range, with the labels in a band above it."""
    if not isinstance(recording, Recording):
        raise InputError("Give one recording, such as recordings[0].")
    signal, time_s = recording.signal, recording.time_s
    if signal.columns:
        lines = zip(signal.names, recording.samples.values.T, AXIS_COLOURS, strict=False)
        traces = [
            go.Scatter(x=time_s[rows], y=own[rows], name=name, line={"width": 1, "color": colour})
            for name, own, colour in lines
            for rows in [_extremes(own)]
        ]
        figure = charts.figure(traces, xaxis_title="Time (s)")
    else:
        from pipeline.radar.pictures import RANGE_TIME, clip_figures

        figure = clip_figures(signal, recording.samples)[RANGE_TIME]
    labelled = spans(time_s, recording.given_labels, time_s[-1])
    names = sorted({name for *_, name in labelled})
    for name, colour in zip(names, charts.colours(names), strict=True):
        starts_s, ends_s = np.array([own[:2] for own in labelled if own[2] == name]).T
        figure.add_bar(
            name=charts.words(name),
            base=starts_s,
            x=ends_s - starts_s,
            y=[0] * len(starts_s),
            orientation="h",
            yaxis="y2",
            marker={"color": colour, "line": {"width": 0}},
            hoverinfo="name",
        )
    return figure.update_layout(
        title=escape(PurePath(recording.name).name),
        height=460,
        barmode="overlay",
        showlegend=True,
        legend={"y": -0.2, "yanchor": "top"},
        yaxis={"domain": [0, 0.9]},
        yaxis2={"domain": [0.92, 1], "visible": False},
    )


def _extremes(values: np.ndarray) -> np.ndarray:
    """Return few enough rows to draw, keeping each stretch's lowest and highest, as an impact."""
    stride = -(-2 * len(values) // MOST_POINTS)
    blocks = np.pad(values, (0, -len(values) % stride), "edge").reshape(-1, stride)
    picks = np.arange(0, blocks.size, stride) + np.array([blocks.argmin(1), blocks.argmax(1)])
    return np.unique(picks)
