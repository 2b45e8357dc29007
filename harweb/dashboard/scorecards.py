"""A model's scores, as a table and as figures."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec
from django.template.defaultfilters import pluralize

from pipeline.activities import in_words
from pipeline.evaluation.results import Interval, Scores
from pipeline.recogniser import Recogniser

Stored = dict[str, Any] | None


def side_by_side(columns: Sequence[tuple[str, Stored]]) -> dict[str, Any]:
    """Return a table with a row for each measure, and a column for each model."""
    cells = [_cells(msgspec.convert(scores, Scores)) if scores else {} for _, scores in columns]
    measures = dict.fromkeys(measure for own in cells for measure in own)
    rows = [(measure, [own.get(measure, "\N{EN DASH}") for own in cells]) for measure in measures]
    return {"heads": [title for title, _ in columns], "rows": rows}


def _cells(scores: Scores) -> dict[str, str]:
    recordings = f"{scores.recordings} recording{pluralize(scores.recordings)}"
    cells = {"Tested on": f"{scores.readings:,} labelled readings, in {recordings}"}
    for kind, event in scores.events.items():
        cells[f"{in_words(kind)}: caught"] = (
            f"{event.caught} of {event.events}" if event.events else "Not tested"
        )
        cells[f"{in_words(kind)}: false alarms"] = str(event.false_alarms)
    return cells | {
        "Readings right": _share(scores.accuracy, scores.intervals.get("accuracy")),
        "Macro F1": _share(scores.macro_f1, scores.intervals.get("macro_f1")),
        "Readings left unknown": _share(scores.unknown_share, None),
    }


def _share(value: float, interval: Interval | None) -> str:
    return f"{value:.2f}" + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")


def figures(stored: Stored, model: Recogniser | None) -> list[tuple[str, dict[str, Any]]]:
    from pipeline.evaluation import figures as plots  # Plotly is slow to import.

    drawn = {}
    if stored:
        scores = msgspec.convert(stored, Scores)
        drawn["What each activity was taken for"] = plots.confusion_figure(scores)
        if scores.events:
            drawn["Exits caught against false alarms"] = plots.alarm_figure(scores)
        drawn["True and predicted timelines"] = plots.timeline_figure(scores)
    if model:
        drawn |= model.figures()
    return [(title, json.loads(figure.to_json())) for title, figure in drawn.items()]
