"""The reports' Plotly figures, in plain data."""

from collections.abc import Sequence
from dataclasses import dataclass

from harweb.dashboard.charts import Figure
from harweb.dashboard.fall_rates import rate
from harweb.reports.figures import Report


def _bars(names: list[str], values: Sequence[float | None], unit: str, **axes: Figure) -> Figure:
    bars = {"type": "bar", "x": names, "y": values, "marker": {"color": "var(--accent)"}}
    along = {"type": "category", "fixedrange": True, "showgrid": False}
    across = {"title": {"text": unit}, "rangemode": "nonnegative", "fixedrange": True}
    return {
        "data": [bars | {"hovertemplate": f"%{{x}}: %{{y}} {unit}<extra></extra>"}],
        "layout": {
            "height": 220,
            "xaxis": along | axes.get("x", {}),
            "yaxis": across | axes.get("y", {}),
        },
    }


@dataclass
class Charts:
    """Each is drawn only if a page asks for it."""

    report: Report

    def falls(self) -> Figure:
        months = self.report.falls[:-1]
        rates = [row.per_1000_days if rate(row) else None for row in months]
        return _bars([row.period for row in months], rates, "per 1,000 resident-days")

    def hours(self) -> Figure:
        rows = self.report.fall_patterns.by_hour
        counts = [row.falls for row in rows]
        # A lone fall must not fill the chart, and there is no half a fall.
        top = max(*counts, 4)
        whole = {"range": [0, top], "dtick": 1 + top // 6}
        names = [f"{row.hour:02}:00" for row in rows]
        return _bars(names, counts, "falls", x={"dtick": 4, "tickangle": 0}, y=whole)
