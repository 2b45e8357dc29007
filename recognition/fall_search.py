"""Look for falls alone, in samples that can't wait for their turn or can't be put on a timeline.

Those are the newest samples of a sensor that has a backlog, and samples whose dates are wrong.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Self

import msgspec

from devices.clock import EPOCH, as_datetime, as_us
from devices.models import ReadingBatch, Sensor
from pipeline.activities import FALL
from pipeline.conditions import SAME_EVENT_US
from pipeline.live.runner import ACTIVITY, FALLS
from pipeline.recogniser import Feed, State
from pipeline.recording import US_PER_S, Samples
from pipeline.sightings import Sighting
from recognition import following
from recognition.active_models import Lineup
from recognition.attribution import Tenure
from recognition.following import Follower, Report

LOOKOUT = "lookout"
"""Its key in a track's state."""
# A fall is decided within this time of its impact, even one that waits for stillness.
DECIDED_WITHIN_US = 13 * US_PER_S
SAME_FALL_US = 8 * US_PER_S
MOST_APART_US = 15 * 60 * US_PER_S
HELD_UP_FOR = timedelta(minutes=15)


class Lookout(msgspec.Struct):
    """Its times are the sensor's own, right or wrong."""

    last_us: int | None = None
    watched: State = {}
    misdated_us: int | None = None
    """The last misdated sample. Those that follow it may complete a fall."""
    fell_us: int | None = None
    """The last fall that it found among misdated samples."""
    dated_us: int | None = None
    """The date that it gave that fall."""
    was_possible: bool = False

    @classmethod
    def of(cls, follower: Follower) -> Self:
        return cls(**follower.state.get(LOOKOUT, {}))

    def keep(self, follower: Follower) -> None:
        follower.state[LOOKOUT], follower.only_stepped = msgspec.structs.asdict(self), False

    def falls_in(self, samples: Samples, lineup: Lineup) -> list[Sighting]:
        full = lineup.watcher()
        slot = FALLS if FALLS in full.models else ACTIVITY
        if slot not in full.models or not len(samples):
            return []
        if self.last_us is not None and samples.time_us[0] < self.last_us - SAME_FALL_US:
            self.watched = {}
        watcher = replace(full, models={slot: full.models[slot]}, has_raw_samples=False)
        [watched] = watcher.watch([Feed(self.watched, samples)])
        self.last_us, self.watched = int(samples.time_us[-1]), watched.state
        return [
            Sighting(FALL, s.at_us, possible=s.possible)
            for s in watched.sightings
            if s.activity == FALL and not self.told_of(s)
        ]

    def date(self, fall: Sighting, by_arrival_us: int) -> int:
        """Two falls that arrive together are dated as far apart as the sensor says."""
        if self.fell_us and self.dated_us and abs(by_arrival_us - self.dated_us) <= SAME_EVENT_US:
            by_arrival_us = self.dated_us - min(abs(fall.at_us - self.fell_us), MOST_APART_US)
        self.fell_us, self.dated_us, self.was_possible = fall.at_us, by_arrival_us, fall.possible
        return by_arrival_us

    def told_of(self, seen: Sighting) -> bool:
        if seen.activity != FALL or self.fell_us is None:
            return False
        is_surer = self.was_possible and not seen.possible
        return abs(seen.at_us - self.fell_us) <= SAME_FALL_US and not is_surer


def look_ahead(sensors: Sequence[Sensor], newest: Sequence[ReadingBatch]) -> list[Report]:
    """Search the ``newest`` batches of sensors with a backlog. They stay pending."""
    followers, reports = following.load(sensors, newest), []
    for follower in followers:
        lookout, samples = Lookout.of(follower), Samples.join([b.samples for b in follower.batches])
        follower.track.looked_at = until = as_datetime(samples.time_us[-1])
        for tenure in follower.tenures:
            lineup = follower.lineup(tenure)
            if found := lookout.falls_in(tenure.clip(samples), lineup):
                reports.append(Report(follower.sensor, tenure, lineup, until, found))
        lookout.keep(follower)
    following.save(followers)
    return reports


def search_misdated(follower: Follower, *, clock_is_wrong: bool) -> list[Report]:
    """Date each fall by its arrival, and give it to whoever had the sensor then."""
    since = max([tenure.started_at for tenure in follower.tenures] or [EPOCH])
    doubtful = [batch for batch in follower.batches if batch.error or batch.first_at < since]
    if LOOKOUT not in follower.state and not doubtful:
        return []
    lookout, reports = Lookout.of(follower), []
    for batch in sorted(follower.batches, key=lambda b: (b.received_at, b.samples.time_us[0])):
        if not (holder := _holder_at(batch.received_at, follower.tenures)):
            continue
        time_us = batch.samples.time_us
        if batch.error:
            lookout.misdated_us = int(time_us[-1])
        elif _predates(batch, holder, follower.tenures, clock_is_wrong):
            lookout.misdated_us = min(int(time_us[-1]), as_us(holder.started_at))
        elif not 0 < time_us[0] - (lookout.misdated_us or time_us[0]) <= DECIDED_WITHIN_US:
            continue
        samples = batch.samples[time_us <= (lookout.misdated_us or 0) + DECIDED_WITHIN_US]
        lineup, wrong_by_us = follower.lineup(holder), as_us(batch.received_at) - int(time_us[-1])
        for fall in lookout.falls_in(samples, lineup):
            latest_us = as_us(min(holder.ended_at or batch.received_at, batch.received_at))
            dated_us = lookout.date(fall, min(fall.at_us + wrong_by_us, latest_us))
            seen = fall._replace(at_us=max(dated_us, as_us(holder.started_at)))
            reports.append(Report(follower.sensor, holder, lineup, batch.received_at, [seen]))
        lookout.keep(follower)
    if not follower.batches[-1].error and lookout.watched:
        _stand_down(lookout, follower)
    return reports


def _holder_at(moment: datetime, tenures: list[Tenure]) -> Tenure | None:
    """Return who had the sensor or, since samples may be held up, who had just given it back."""
    begun = [tenure for tenure in tenures if tenure.started_at <= moment]
    last = max(begun, key=lambda tenure: tenure.started_at, default=None)
    return last if last and moment - (last.ended_at or moment) <= HELD_UP_FOR else None


def _predates(batch: ReadingBatch, holder: Tenure, tenures: list[Tenure], wrong: bool) -> bool:
    """Say whether a slow clock may have dated it before the sensor was handed out."""
    if batch.first_at >= holder.started_at:
        return False
    then = next((tenure for tenure in tenures if tenure.holds(batch.first_at)), None)
    return not then or (wrong and then.resident_id != holder.resident_id)


def _stand_down(lookout: Lookout, follower: Follower) -> None:
    """Drop its samples once they are old, so that the track is small again."""
    newest_us = as_us(follower.batches[-1].last_at)
    if abs(newest_us - (lookout.last_us or 0)) > 10 * DECIDED_WITHIN_US:
        msgspec.structs.replace(lookout, last_us=None, watched={}, misdated_us=None).keep(follower)
