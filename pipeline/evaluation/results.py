"""What an evaluation finds, as plain data that JSON holds."""

from msgspec import Struct

Interval = tuple[float, float]
"""The middle 95% of a figure when whole recordings are drawn again, with replacement."""


class ActivityScore(Struct):
    readings: int
    recall: float
    precision: float
    f1: float


class CurvePoint(Struct):
    """The alarms that would be left if less confident decisions raised none."""

    least_confidence: float
    recall: float
    false_alarms_per_hour: float


class EventScore(Struct):
    events: int
    caught: int
    false_alarms: int
    recall: float
    precision: float
    f1: float
    false_alarms_per_hour: float
    median_delay_s: float | None
    intervals: dict[str, Interval]
    """Of ``recall``, ``precision`` and ``f1``; empty for a single recording."""
    curve: list[CurvePoint]


class ClipScore(Struct):
    """Recordings of one activity each, judged by their last decision."""

    clips: int
    accuracy: float


class FallScore(Struct):
    """Whole recordings, judged by whether a fall was called anywhere in them."""

    with_fall: int
    without_fall: int
    sensitivity: float | None
    specificity: float | None
    sure_sensitivity: float | None = None
    """This and the next leave out possible falls. Scores that were stored earlier lack them."""
    sure_specificity: float | None = None


class WindowScore(Struct):
    """A wearable's decisions, judged at the ends of 2.56 s windows inside labelled stretches."""

    windows: int
    accuracy: float
    """Over the lasting activities, without the postural transitions."""
    macro_f1: float
    """Over all activities."""
    settled_accuracy: float
    """The share of the time that is right, from 3 s into each lasting activity."""


class WarningScore(Struct):
    """True bed exits, and how many of them the sitting-up warning came before."""

    exits: int
    warned: int
    warned_or_caught: int
    warnings: int
    """All that were given, with those after which nobody left the bed."""
    median_lead_s: float | None
    short_lead_s: float | None
    """A tenth of the warned exits had less lead than this."""


class Timeline(Struct):
    name: str
    truth: list[tuple[float, float, str]]
    """Start and end in seconds from the first sample, and the activity."""
    predicted: list[tuple[float, float, str]]
    missed_s: list[float]
    false_alarms_s: list[float]


class Scores(Struct):
    recordings: int
    readings: int
    """Only labelled readings are scored."""
    hours: float
    accuracy: float
    macro_f1: float
    """The mean over the activities that truly occur; ``unknown`` counts as wrong."""
    unknown_share: float
    calibration_error: float
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    intervals: dict[str, Interval]
    """Of ``accuracy`` and ``macro_f1``; empty for a single recording."""
    activities: dict[str, ActivityScore]
    labels: list[str]
    confusion: list[list[int]]
    """Readings by true (row) and predicted (column) activity, in the order of ``labels``."""
    events: dict[str, EventScore]
    """By kind: ``bed_exit``, ``chair_exit``, ``sitting_up`` and ``fall``, where they apply."""
    by_last_decision: ClipScore | None
    falls_by_recording: FallScore | None
    timelines: list[Timeline]
    """A bounded number, those with the most missed and false alarms first."""
    by_window: WindowScore | None = None
    early_warning: WarningScore | None = None


class Evaluation(Struct):
    method: str
    options: dict[str, str]
    split: str
    """What was held out, in words."""
    leaky: bool
    """Near copies of the test data were trained on, so the scores flatter the method."""
    simulated: bool
    rooms: dict[str, Scores]
    """By room, for a method that is fitted per room; otherwise the one key is ``all``."""
