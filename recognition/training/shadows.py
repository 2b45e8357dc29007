"""How a model in shadow compares with the one in force."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from devices.clock import as_us
from pipeline.activities import UNKNOWN
from pipeline.conditions import EXITS, conditions_in
from pipeline.decoding import decisions_of
from pipeline.recogniser import Decisions
from pipeline.recording import US_PER_S
from pipeline.signals import SIGNALS, Signal
from recognition.episodes import overlapping
from recognition.models import Deployment, Episode, ShadowEpisode

LOOK_BACK = timedelta(days=7)


class Comparison(NamedTuple):
    hours: float
    """While either model knew the activity."""
    agreement: float | None
    exits: int
    exits_in_force: int


def compare(deployment: Deployment, *, now: datetime) -> Comparison:
    end = deployment.ended_at or now
    start = max(deployment.started_at, end - LOOK_BACK)
    own = ShadowEpisode.objects.filter(model=deployment.model_id, room=deployment.room_id)
    shadows = list(overlapping(own, start, end))
    agreed_s, total_s, signal = 0.0, 0.0, SIGNALS[deployment.signal]
    exits = exits_in_force = 0
    for sensor_id in {episode.sensor_id for episode in shadows}:
        theirs = [episode for episode in shadows if episode.sensor_id == sensor_id]
        first, last = theirs[0].started_at, theirs[-1].ended_at
        real = overlapping(Episode.objects.filter(sensor=sensor_id), first, last)
        new, old = _decisions(theirs), _decisions(real)
        edges = np.union1d(new.time_us, old.time_us[old.time_us > new.time_us[0]])
        says, said = (_at(decisions, edges) for decisions in (new, old))
        lengths_s = np.diff(edges, append=as_us(last)) / US_PER_S
        total_s += lengths_s[(says != UNKNOWN) | (said != UNKNOWN)].sum()
        agreed_s += lengths_s[(says != UNKNOWN) & (says == said)].sum()
        exits, exits_in_force = (
            exits + _count_exits(theirs, signal),
            exits_in_force + _count_exits(real, signal),
        )
    return Comparison(
        total_s / 3600, agreed_s / total_s if total_s else None, exits, exits_in_force
    )


def _decisions(episodes: Iterable[Episode | ShadowEpisode]) -> Decisions:
    rows = [(as_us(episode.started_at), episode.activity) for episode in episodes]
    return Decisions.of([row[0] for row in rows], [row[1] for row in rows], np.ones(len(rows)))


def _at(decisions: Decisions, time_us: np.ndarray) -> np.ndarray:
    return np.append(UNKNOWN, decisions.activity)[
        np.searchsorted(decisions.time_us, time_us, "right")
    ]


def _count_exits(episodes: Iterable[Episode | ShadowEpisode], signal: Signal) -> int:
    runs = [(e.activity, as_us(e.started_at), as_us(e.ended_at)) for e in episodes]
    return sum(found.kind in EXITS for found in conditions_in(decisions_of(runs), signal))
