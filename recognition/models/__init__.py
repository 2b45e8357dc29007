"""The tables of residents, their agreements, their timelines, and model versions."""

from recognition.models.agreements import Agreement
from recognition.models.registry import (
    Deployment,
    FallProof,
    ImportedRecording,
    ModelVersion,
    Schedule,
    TrainingRun,
)
from recognition.models.residents import Amendment, Assignment, Resident, Stay
from recognition.models.timeline import Correction, Episode, RoomTrack, ShadowEpisode, Track

__all__ = [
    "Agreement",
    "Amendment",
    "Assignment",
    "Correction",
    "Deployment",
    "Episode",
    "FallProof",
    "ImportedRecording",
    "ModelVersion",
    "Resident",
    "RoomTrack",
    "Schedule",
    "ShadowEpisode",
    "Stay",
    "Track",
    "TrainingRun",
]
