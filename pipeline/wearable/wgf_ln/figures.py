"""What a ``wgf-ln`` model's page shows."""

from collections.abc import Sequence
from html import escape

import numpy as np
import plotly.graph_objects as go

from pipeline import charts
from pipeline.activities import TRANSITIONS
from pipeline.recording import FloatArray, IntArray
from pipeline.wearable.wgf_ln.scattering import CHANNELS

PLOTTED = 4


def chosen_figure(names: Sequence[str], chosen: IntArray) -> go.Figure:
    """A grid of channels and wavelet paths, filled where the search kept the feature."""
    kept = np.isin(np.arange(len(names)), chosen).reshape(-1, len(CHANNELS))
    paths = [name.partition(" ")[2] or "raw" for name in names[:: len(CHANNELS)]]
    grid = charts.tiles(
        kept.astype(int).tolist(),
        "rgba(128, 128, 128, 0.12)",
        x=CHANNELS,
        y=[escape(path) for path in paths],
        text=np.where(kept, "kept", "").tolist(),
        texttemplate="%{text}",
        hovertemplate="%{x}, %{y}<extra></extra>",
    )
    return charts.figure(
        [grid],
        height=110 + 24 * len(paths),
        xaxis={
            "title": f"Channel ({len(chosen)} of {len(names)} features kept)",
            "showgrid": False,
        },
        yaxis={"title": "Wavelet lengths", "autorange": "reversed", "showgrid": False},
    )


def matrix_figure(
    names: Sequence[str], points: FloatArray, classes: IntArray, activities: Sequence[str]
) -> go.Figure:
    """Pairs of the features that part the activities best; ``points`` is (n, len(names))."""
    columns = _most_telling(points.astype(np.float64), classes)
    side, colours = len(columns) - 1, charts.colours(activities)
    cells = [(row, column) for row in range(side) for column in range(row + 1)]
    traces = []
    for index, activity in enumerate(activities):
        own = points[classes == index][:, columns].astype(float).round(3)
        marker = {
            "size": 5,
            "opacity": 0.8,
            "color": colours[index],
            "symbol": "x-open" if activity in TRANSITIONS else "circle",
        }
        # Plotly's own matrix needs WebGL, which a strict content security policy forbids.
        traces += [
            go.Scatter(
                name=charts.words(activity),
                x=own[:, column].tolist(),
                y=own[:, row + 1].tolist(),
                xaxis=f"x{column + 1}",
                yaxis=f"y{row + 1}",
                mode="markers",
                marker=marker,
                legendgroup=str(index),
                showlegend=row == 0,
                hoverinfo="name",
            )
            for row, column in cells
        ]
    axes = {}
    for nth in range(side):
        low, high = nth / side + 0.015, (nth + 1) / side - 0.015
        across, upward = (escape(names[columns[nth + i]]) for i in (0, 1))
        axes[f"xaxis{nth + 1}"] = {"title": across, "domain": [low, high], "anchor": f"y{side}"}
        axes[f"yaxis{nth + 1}"] = {"title": upward, "domain": [1 - high, 1 - low], "anchor": "x"}
    return charts.figure(traces, height=680, **axes)


def _most_telling(points: FloatArray, classes: IntArray) -> list[int]:
    """Pick by the share of variance between classes, passing over echoes of earlier picks."""
    left = points - points.mean(axis=0)
    total = (left**2).sum(axis=0) + 1e-9
    columns: list[int] = []
    for _ in range(min(PLOTTED, points.shape[1])):
        groups = [left[classes == index] for index in np.unique(classes)]
        telling = np.sum([len(group) * group.mean(axis=0) ** 2 for group in groups], axis=0) / total
        telling[columns] = -1
        columns.append(int(telling.argmax()))
        pick = left[:, columns[-1]]
        left = left - np.outer(pick, pick @ left / (pick @ pick + 1e-9))
    return columns
