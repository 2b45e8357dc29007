from harweb.care.models.falls import (
    FallAction,
    FallRecord,
    FallRevision,
    ObservationPlan,
    ObservationSeries,
)
from harweb.care.models.notes import Note, Signature
from harweb.care.models.rounds import Check, Round, Task

__all__ = [
    "Check",
    "FallAction",
    "FallRecord",
    "FallRevision",
    "Note",
    "ObservationPlan",
    "ObservationSeries",
    "Round",
    "Signature",
    "Task",
]
