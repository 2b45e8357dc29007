"""Scores as rows of text, for the terminal, the report and the registry's pages."""

from typing import NamedTuple

from pipeline.activities import in_words
from pipeline.evaluation.results import Evaluation, Interval, Scores


class Table(NamedTuple):
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]


def headline(evaluation: Evaluation) -> str:
    options = "".join(f" {name}={value}" for name, value in evaluation.options.items())
    simulated = " (trained on simulated data)" if evaluation.simulated else ""
    return f"{evaluation.method}{options}{simulated}: {evaluation.split}"


def extent(scores: Scores) -> str:
    return f"{scores.recordings:,} recordings, {scores.readings:,} readings, {scores.hours:.1f} h"


def tables(scores: Scores) -> list[Table]:
    return [table for table in (_alarms(scores), _overall(scores), _each(scores)) if table.rows]


def _figure(value: float | None, interval: Interval | None = None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" + (f" ({interval[0]:.2f}-{interval[1]:.2f})" if interval else "")


def _alarms(scores: Scores) -> Table:
    columns = [
        (
            in_words(kind),
            f"{event.caught} of {event.events}",
            _figure(event.recall, event.intervals.get("recall")) if event.events else "-",
            _figure(event.precision, event.intervals.get("precision")) if event.events else "-",
            _figure(event.f1, event.intervals.get("f1")) if event.events else "-",
            f"{event.false_alarms} ({event.false_alarms_per_hour:.1f} an hour)",
            "-" if event.median_delay_s is None else f"{event.median_delay_s:.2f} s",
        )
        for kind, event in scores.events.items()
    ]
    names = ("Alarms", "Caught", "Recall", "Precision", "F1", "False alarms", "Median delay")
    header, *rows = zip(names, *columns, strict=True)
    return Table(header, rows if columns else [])


def _overall(scores: Scores) -> Table:
    rows: list[tuple[str, ...]] = [
        ("Accuracy per reading", _figure(scores.accuracy, scores.intervals.get("accuracy"))),
        ("Macro F1 per reading", _figure(scores.macro_f1, scores.intervals.get("macro_f1"))),
        ("Share unknown", _figure(scores.unknown_share)),
        ("Calibration error", _figure(scores.calibration_error)),
    ]
    if clips := scores.by_last_decision:
        rows.append((f"Accuracy of {clips.clips} last decisions", _figure(clips.accuracy)))
    if windows := scores.by_window:
        rows += [
            ("Accuracy by window, without transitions", _figure(windows.accuracy)),
            (f"Macro F1 of {windows.windows:,} windows", _figure(windows.macro_f1)),
            ("Accuracy from 3 s into each activity", _figure(windows.settled_accuracy)),
        ]
    if early := scores.early_warning:
        lead = "-" if early.median_lead_s is None else f"{early.median_lead_s:.1f} s"
        rows += [
            ("Bed exits with a warning or an alarm", f"{early.warned_or_caught} of {early.exits}"),
            ("With a sitting-up warning before", f"{early.warned} of {early.exits}"),
            ("Median lead of that warning", lead),
        ]
    if falls := scores.falls_by_recording:
        rows += [
            (f"Sensitivity, {falls.with_fall} with a fall", _figure(falls.sensitivity)),
            (f"Specificity, {falls.without_fall} without", _figure(falls.specificity)),
        ]
        sure = (falls.sure_sensitivity, falls.sure_specificity)
        if sure not in ((None, None), (falls.sensitivity, falls.specificity)):
            rows += [
                ("Sensitivity, sure falls alone", _figure(falls.sure_sensitivity)),
                ("Specificity, sure falls alone", _figure(falls.sure_specificity)),
            ]
    return Table(("Overall", "Score"), rows)


def _each(scores: Scores) -> Table:
    rows = [
        (in_words(name), f"{own.readings:,}", *map(_figure, (own.recall, own.precision, own.f1)))
        for name, own in scores.activities.items()
    ]
    return Table(("Activity", "Readings", "Recall", "Precision", "F1"), rows)
