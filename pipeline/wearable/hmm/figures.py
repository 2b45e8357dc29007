"""What an ``sd-hmm`` model's page shows."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from pipeline import charts
from pipeline.recording import FloatArray


def states_figure(names: Sequence[str], profiles: FloatArray) -> go.Figure:
    """A bubble for each state, as large as its share of the time."""
    share, tilt_deg, bounce_g = profiles.T
    bubbles = go.Scatter(
        x=tilt_deg.round(1).tolist(),
        y=np.maximum(bounce_g, 0.001).round(4).tolist(),
        text=[f"{charts.words(name)}, {own:.0%}" for name, own in zip(names, share, strict=True)],
        mode="markers+text",
        textposition="top center",
        cliponaxis=False,
        marker={"size": (10 + 50 * np.sqrt(share)).tolist(), "color": charts.SPARE_COLOURS[0]},
        hovertemplate="%{text} of the time<extra></extra>",
    )
    return charts.figure(
        [bubbles],
        height=380,
        xaxis={"title": "Tilt from upright, degrees"},
        yaxis={"title": "Bounce, g", "type": "log", "dtick": 1},
    )
