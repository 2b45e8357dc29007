"""Write runs of decisions down as episodes."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet

from devices import bulk
from devices.clock import as_datetime
from devices.models import Sensor
from pipeline.decoding import Run
from pipeline.streams import SILENCE
from recognition.attribution import Tenure
from recognition.models import Episode, ShadowEpisode

E = TypeVar("E", Episode, ShadowEpisode)

# A longer run is stored as several episodes. A search by time can then use the index on
# started_at, while ended_at, which changes every second, needs none.
LONGEST = timedelta(hours=24)

_STORED: dict[type[Any], bulk.Query[Any]] = {
    Episode: bulk.Query(lambda ids, _: Episode.objects.filter(pk__in=ids)),
    ShadowEpisode: bulk.Query(lambda ids, _: ShadowEpisode.objects.filter(pk__in=ids)),
}


def owned_by(sensor: Sensor, tenure: Tenure, version_id: int | None) -> dict[str, Any]:
    """Return the fields that say whose an episode is."""
    return {
        "sensor_id": sensor.id,
        "resident_id": tenure.resident_id,
        "room_id": tenure.room_id,
        "model_id": version_id,
    }


def newest_episode_id(sensor: Sensor) -> int | None:
    newest_first = Episode.objects.filter(sensor=sensor).order_by("-started_at", "-pk")
    return newest_first.values_list("pk", flat=True).first()


def overlapping(episodes: QuerySet[E], start: datetime, end: datetime) -> QuerySet[E]:
    found = episodes.filter(started_at__range=(start - LONGEST, end), ended_at__gte=start)
    return found.order_by("started_at", "pk")


class Writer(Generic[E]):
    """Gathers changes to many sensors' episodes, and saves them in two statements."""

    def __init__(self, model: type[E], newest_ids: Iterable[int] = ()) -> None:
        self.model: type[E] = model
        self.newest: dict[int, E] = {e.id: e for e in _STORED[model].models(newest_ids)}
        self._changed: dict[int, E] = {}

    def extend(self, last: E | None, runs: list[Run], end_us: int, **owner: Any) -> E | None:
        """Continue ``last`` with ``runs``, up to ``end_us``, and return the newest episode."""
        for run in runs:
            start = as_datetime(run.start_us)
            last = last and self._stretch(last, start)
            said = (run.activity, owner["model_id"], run.note == SILENCE)
            if last and (last.activity, last.model_id, last.note == SILENCE) == said:
                total = last.confidence * last.decisions + run.confidence * run.decisions
                last.decisions += run.decisions
                last.confidence = total / last.decisions
            else:
                last = self.model(
                    activity=run.activity,
                    started_at=start,
                    confidence=run.confidence,
                    decisions=run.decisions,
                    note=run.note,
                    **owner,
                )
        return last and self._stretch(last, as_datetime(end_us))

    def _stretch(self, episode: E, end: datetime) -> E:
        while True:
            episode.ended_at = min(end, episode.started_at + LONGEST)
            self._changed[id(episode)] = episode
            if episode.ended_at == end:
                return episode
            episode = _copy(episode, started_at=episode.ended_at)

    def save(self) -> None:
        stored = [episode for episode in self._changed.values() if episode.id]
        new = [episode for episode in self._changed.values() if not episode.id]
        bulk.update(stored, ["ended_at", "confidence", "decisions"])
        self.model.objects.bulk_create(new)


def splice(runs: list[Run], *, since: datetime, **owner: Any) -> None:
    """Put ``runs`` in place of what a sensor's episodes said of that time.

    Episodes that started before ``since`` belong to another tenure, and are left alone.
    """
    start, end = as_datetime(runs[0].start_us), as_datetime(runs[-1].end_us)
    own = Episode.objects.filter(
        sensor_id=owner["sensor_id"],
        resident_id=owner["resident_id"],
        room_id=owner["room_id"],
        started_at__gte=since,
    )
    old = list(overlapping(own, start, end))
    before = old[0] if old and old[0].started_at < start else None
    after = []
    if old and old[-1].ended_at > end:
        tail = old[-1]
        ending_us = runs[-1].end_us + (tail.ended_at - end) // timedelta(microseconds=1)
        after = [Run(tail.activity, runs[-1].end_us, ending_us, tail.confidence, 1, tail.note)]
    own.filter(pk__in=[episode.pk for episode in old if episode is not before]).delete()
    writer = Writer(Episode)
    runs = [run for run in runs if not after or run.start_us < run.end_us] + after
    writer.extend(before, runs, runs[-1].end_us, **owner)
    writer.save()


def _copy(episode: E, *, started_at: datetime) -> E:
    kept = ("sensor_id", "resident_id", "room_id", "model_id", "activity", "confidence", "note")
    return type(episode)(started_at=started_at, **{name: getattr(episode, name) for name in kept})
