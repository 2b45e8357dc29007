"""A device's evidence as Plotly figures."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from math import isfinite
from typing import Any

from django.utils import timezone

from devices.models import Fault
from harweb.dashboard.charts import Figure
from harweb.faults.evidence import Evidence

SHADED = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}


def figures(evidence: Evidence, faults: Sequence[Fault]) -> list[tuple[str, Figure]]:
    """Return each chart with its title. The times of ``faults`` are shaded."""
    offset = timezone.localtime(evidence.start).utcoffset() or timedelta(0)

    def x(moment: datetime) -> float:
        return (moment + offset).timestamp() * 1000

    shades = [
        SHADED
        | {"x0": x(fault.started_at), "x1": x(fault.ended_at or evidence.end)}
        | {"fillcolor": "var(--accent-wash)", "line": {"width": 0}}
        for fault in faults
    ]
    span = {"type": "date", "range": [x(evidence.start), x(evidence.end)], "tickformat": "%H:%M"}
    over_time = {"xaxis": span | {"hoverformat": "%H:%M:%S"}, "shapes": shades}
    charts = []
    if evidence.power and evidence.circuit:
        times: list[float] = []
        rows: list[Sequence[float | None]] = []
        for at, *row in evidence.power:
            # A line across a silence would show readings that nobody took.
            if times and x(at) - times[-1] > 3000 * evidence.circuit.patience.seconds:
                times.append(times[-1])
                rows.append([None] * 4)
            times.append(x(at))
            rows.append(row)
        least, most, amps, hz = zip(*rows, strict=True)
        charts.append(("Voltage, lowest and highest", _lines(times, [least, most], "V", over_time)))
        charts.append(("Current, highest", _lines(times, [amps], "A", over_time)))
        charts.append(("Frequency", _lines(times, [hz], "Hz", over_time)))
    if evidence.read_rate:
        moments, rates = zip(*evidence.read_rate, strict=True)
        charts.append(("Read rate", _lines(list(map(x, moments)), [rates], "/s", over_time)))
    if detail := evidence.detail:
        time_s, least, _, amps, _ = detail.rows.T.tolist()
        after_s = [round(t - detail.at.timestamp(), 3) for t in time_s]
        when = f"frame by frame at {timezone.localtime(detail.at):%H:%M:%S}"
        close_up = {"xaxis": {"ticksuffix": " s"}}
        charts.append((f"Voltage, {when}", _lines(after_s, [least], "V", close_up)))
        charts.append((f"Current, {when}", _lines(after_s, [amps], "A", close_up)))
    return [(title, f) for title, f in charts if any(y is not None for y in f["data"][0]["y"])]


def _lines(
    xs: Sequence[float], series: list[Sequence[float | None]], unit: str, layout: dict[str, Any]
) -> Figure:
    data = [
        {
            "x": xs,
            "y": [round(y, 3) if y is not None and isfinite(y) else None for y in ys],
            "mode": "lines+markers" if len(xs) < 30 else "lines",
            "line": {"color": colour, "width": 2},
            "hoverinfo": "x+y",
        }
        for ys, colour in zip(series, ("var(--accent)", "var(--edge)"), strict=False)
    ]
    yaxis = {"ticksuffix": f" {unit}", "rangemode": "normal" if unit == "Hz" else "tozero"}
    return {"data": data, "layout": layout | {"height": 200, "showlegend": False, "yaxis": yaxis}}
