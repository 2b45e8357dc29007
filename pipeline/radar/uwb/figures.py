"""The charts that explain a rule model."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from pipeline import charts
from pipeline.radar.uwb.projection import knee
from pipeline.radar.uwb.rules import ALWAYS, Rules, item_name
from pipeline.recording import FloatArray

GREY = "#8b93a3"
RULES_IN_NETWORK = 5


def variance(shares: FloatArray, signal_shares: FloatArray) -> go.Figure:
    curves = {"Of the signal": signal_shares}
    if not np.allclose(shares, signal_shares):
        curves = {"Of the expanded features": shares, **curves}
    counts, bend = list(range(1, len(shares) + 1)), knee(shares)
    traces = [
        go.Scatter(x=counts, y=np.cumsum(own).tolist(), name=name, mode="lines", line_color=colour)
        for (name, own), colour in zip(curves.items(), charts.SPARE_COLOURS, strict=False)
    ]
    marker = {"size": 12, "color": charts.SPARE_COLOURS[2]}
    name, height = f"Knee: {bend} components", float(shares[:bend].sum())
    traces.append(go.Scatter(x=[bend], y=[height], name=name, mode="markers", marker=marker))
    return charts.figure(
        traces,
        xaxis_title="Components",
        yaxis={"title": "Variance kept", "tickformat": ".0%", "range": [0, 1.02]},
    )


def strength(rules: Rules, activities: Sequence[str]) -> go.Figure:
    traces = []
    for index, colour in enumerate(charts.colours(activities)):
        own = np.flatnonzero(rules.activity == index).tolist()
        sizes = 4 + 10 * rules.lift[own] / rules.lift.max()
        traces.append(
            go.Scatter(
                x=rules.support[own].round(4).tolist(),
                y=rules.confidence[own].round(3).tolist(),
                text=[f"{rules.condition_words(i)}<br>lift {rules.lift[i]:.1f}" for i in own],
                name=charts.words(activities[index]),
                mode="markers",
                marker={"size": sizes.round(1).tolist(), "color": colour, "opacity": 0.7},
                hovertemplate="%{text}, support %{x}, confidence %{y}",
            )
        )
    return charts.figure(
        traces,
        height=400,
        xaxis_title="Support (larger marks have more lift)",
        yaxis_title="Confidence",
    )


def network(rules: Rules, activities: Sequence[str]) -> go.Figure:
    """Each activity's best rules: conditions on the left meet in a rule, which points right."""
    owned = [
        np.flatnonzero(rules.activity == index)[:RULES_IN_NETWORK].tolist()
        for index in range(len(activities))
    ]
    shown = [rule for own in owned for rule in own]
    items = [i for i in dict.fromkeys(rules.conditions[shown].ravel().tolist()) if i != ALWAYS]
    item_y = dict(zip(items, np.linspace(1, 0, len(items)).tolist(), strict=True))
    rule_y = dict(zip(shown, np.linspace(1, 0, len(shown)).tolist(), strict=True))
    labelled = {"mode": "markers+text", "hoverinfo": "skip", "cliponaxis": False}
    traces = []
    for activity, colour, own in zip(activities, charts.colours(activities), owned, strict=True):
        if not own:
            continue
        heights = [rule_y[rule] for rule in own]
        middle, x, y = float(np.mean(heights)), [], []
        for rule in own:
            for item in rules.conditions[rule][rules.conditions[rule] != ALWAYS]:
                x += [0, 1, 1.6, None]
                y += [item_y[item], rule_y[rule], middle, None]
        words = [f"{rules.condition_words(i)}<br>confidence {rules.confidence[i]:.2f}" for i in own]
        style = {"marker_color": colour, "line": {"color": colour, "width": 1}}
        name = {"text": [charts.words(activity)], "textposition": "middle right"}
        hover = {"mode": "markers", "text": words, "hoverinfo": "text"}
        traces += [
            go.Scatter(x=x, y=y, mode="lines", opacity=0.6, hoverinfo="skip", **style),
            go.Scatter(x=[1] * len(own), y=heights, **hover, **style),
            go.Scatter(x=[1.6], y=[middle], marker_size=16, **name, **labelled, **style),
        ]
    names = {"text": [item_name(item) for item in items], "textposition": "middle left"}
    y = list(item_y.values())
    traces.append(go.Scatter(x=[0] * len(y), y=y, marker_color=GREY, **names, **labelled))
    hidden = {"xaxis": {"visible": False, "range": [-0.3, 2.5]}, "yaxis_visible": False}
    return charts.figure(traces, height=max(340, 80 + 18 * len(items)), showlegend=False, **hidden)
