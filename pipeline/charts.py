"""What the pipeline's Plotly figures share. Backgrounds are clear, to suit a light or dark page."""

from collections.abc import Iterable
from html import escape
from itertools import cycle
from typing import Any

import plotly.graph_objects as go

from pipeline.activities import COLOURS, in_words

SPARE_COLOURS = ("#5b7fa6", "#8c7853", "#7b3fa0", "#8fb339", "#d9a7c7", "#2f6b5a", "#c9b28a")
GRID = "rgba(128, 128, 128, 0.25)"


def figure(traces: list[Any], **layout: Any) -> go.Figure:
    plain = {
        "template": "none",
        "height": 340,
        "paper_bgcolor": "rgba(0, 0, 0, 0)",
        "plot_bgcolor": "rgba(0, 0, 0, 0)",
        "font": {"family": "system-ui, sans-serif", "size": 13},
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "legend": {"orientation": "h", "y": 1, "yanchor": "bottom"},
    }
    axes = {"automargin": True, "gridcolor": GRID, "zeroline": False, "title_standoff": 12}
    return go.Figure(traces, plain).update_layout(layout).update_xaxes(**axes).update_yaxes(**axes)


def tiles(shares: Any, empty_colour: str, **rest: Any) -> go.Heatmap:
    """A grid of cells, from ``empty_colour`` at a share of 0 to dark blue at 1."""
    scale = [[0, empty_colour], [1, "#27478f"]]
    return go.Heatmap(
        z=shares, zmin=0, zmax=1, colorscale=scale, showscale=False, xgap=2, ygap=2, **rest
    )


def colours(activities: Iterable[str]) -> list[str]:
    """Return each activity's own colour, or else a spare one."""
    spare = cycle(SPARE_COLOURS)
    return [COLOURS.get(activity) or next(spare) for activity in activities]


def words(activity: str) -> str:
    # Plotly reads tags and links in any text that it draws.
    return escape(in_words(activity), quote=False)
