"""The reports' Plotly figures, in plain data."""

from html import escape
from typing import Any

from harweb.dashboard.charts import LEGEND, Figure
from harweb.reports.figures import Report


def _bars(
    names: list[str], unit: str, series: dict[str, list[Any]], *, lying: bool = False
) -> Figure:
    along, across = ("y", "x") if lying else ("x", "y")
    # Numbered places, since two residents may share a name.
    places = list(range(len(names)))
    labels = [escape(name, quote=False) for name in names]
    data = [
        {
            "type": "bar",
            "orientation": "h" if lying else "v",
            "name": name,
            along: places,
            across: values,
            "hovertemplate": f"%{{{across}}} {unit}<extra>{name}</extra>",
            "marker": {"color": colour},
        }
        for (name, values), colour in zip(
            series.items(), ("var(--accent)", "var(--edge)", "var(--text)"), strict=False
        )
    ]
    axis = {"tickvals": places, "ticktext": labels, "fixedrange": True, "showgrid": False}
    layout = {
        "height": 110 + 14 * (1 + len(series)) * len(names) if lying else 260,
        "bargap": 0.35,
        "showlegend": len(series) > 1,
        "legend": LEGEND,
        f"{along}axis": axis | {"zeroline": False} | ({"autorange": "reversed"} if lying else {}),
        f"{across}axis": {"title": {"text": unit}, "rangemode": "nonnegative", "fixedrange": True},
    }
    return {"data": data, "layout": layout}


def of_report(report: Report) -> dict[str, Figure]:
    shifts, months, models = report.responses, report.falls[:-1], report.models
    least = sorted(report.monitored, key=lambda row: row.share or 0)[:10]
    return {
        "responses": _bars(
            [row.shift for row in shifts],
            "seconds",
            {"Median": [r.median_s for r in shifts], "9 in 10 within": [r.p90_s for r in shifts]},
        ),
        "falls": _bars(
            [row.period for row in months],
            "per 1,000 resident-days",
            {"Falls": [row.per_1000_days for row in months]},
        ),
        "monitored": _bars(
            [row.name for row in least],
            "% of the time not monitored",
            {"": [round(100 - 100 * (row.share or 0), 1) for row in least]},
            lying=True,
        ),
        "models": _bars(
            [
                f"{row.kind}, {row.model.replace(' version ', ' ').partition(',')[0]}"
                for row in models[:12]
            ],
            "alerts",
            {
                name.capitalize(): [getattr(row, name) for row in models[:12]]
                for name in ("real", "false", "missed")
            },
            lying=True,
        ),
    }
