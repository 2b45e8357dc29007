"""A device's evidence as Plotly figures."""

from collections.abc import Sequence
from datetime import datetime
from math import isfinite
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext

from devices.models import Fault
from harweb.dashboard.charts import Figure
from harweb.dashboard.time_axis import TimeAxis
from harweb.faults.evidence import Evidence

Series = Sequence[float | None]
SHADED = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}


def figures(evidence: Evidence, faults: Sequence[Fault]) -> list[tuple[str, Figure]]:
    """Return each chart with its title. The times of ``faults`` are shaded."""
    axis = TimeAxis(evidence.start, evidence.end)
    shades = [
        SHADED
        | {"x0": axis.place(fault.started_at), "x1": axis.place(fault.ended_at or evidence.end)}
        | {"fillcolor": "var(--accent-wash)", "line": {"width": 0}}
        for fault in faults
    ]

    def over_time(moments: Sequence[datetime], series: list[Series], unit: str) -> Figure:
        places, layout = list(map(axis.place, moments)), {"xaxis": axis.layout(), "shapes": shades}
        figure = _lines(places, series, unit, layout)
        clocks = [f"{timezone.localtime(moment):%H:%M:%S}" for moment in moments]
        for line in figure["data"]:
            line |= {"hovertext": clocks, "hoverinfo": "y+text"}
        return figure

    charts = []
    if evidence.power and evidence.circuit:
        times: list[datetime] = []
        rows: list[Series] = []
        for at, *row in evidence.power:
            # A line across a silence would show readings that nobody took.
            if times and at - times[-1] > 3 * evidence.circuit.patience:
                times.append(times[-1])
                rows.append([None] * 4)
            times.append(at)
            rows.append(row)
        least, most, amps, hz = zip(*rows, strict=True)
        charts.append(
            (gettext("Voltage, lowest and highest"), over_time(times, [least, most], "V"))
        )
        charts.append((gettext("Current, highest"), over_time(times, [amps], "A")))
        charts.append((gettext("Frequency"), over_time(times, [hz], "Hz")))
    if evidence.read_rate:
        moments, rates = zip(*evidence.read_rate, strict=True)
        charts.append((gettext("Read rate"), over_time(moments, [rates], "/s")))
    if detail := evidence.detail:
        time_s, least, _, amps, _ = detail.rows.T.tolist()
        after_s = [round(t - detail.at.timestamp(), 3) for t in time_s]
        when = {"time": f"{timezone.localtime(detail.at):%H:%M:%S}"}
        voltage = gettext("Voltage, frame by frame at %(time)s") % when
        current = gettext("Current, frame by frame at %(time)s") % when
        close_up = {"xaxis": {"ticksuffix": " s"}}
        charts.append((voltage, _lines(after_s, [least], "V", close_up)))
        charts.append((current, _lines(after_s, [amps], "A", close_up)))
    return [(title, f) for title, f in charts if any(y is not None for y in f["data"][0]["y"])]


def _lines(
    xs: Sequence[float | str], series: list[Series], unit: str, layout: dict[str, Any]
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
