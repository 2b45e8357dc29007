"""Everything that is worked out live from one sensor's samples: decisions and evidence."""

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from pipeline.activities import (
    FALL,
    IN_BED,
    IN_CHAIR,
    LYING,
    NOT_WORN,
    ON_FEET,
    SEATED_UP,
    SITTING,
    UNKNOWN,
    is_fall,
)
from pipeline.conditions import Change, Kind
from pipeline.live.looks import Look, looks_at
from pipeline.live.misplacement import Misplacement
from pipeline.live.stillness import Stillness
from pipeline.live.unusual import Unusual
from pipeline.live.wear import Wear
from pipeline.placements import Placement
from pipeline.recogniser import Decider, Decisions, Feed, Recogniser, Result, State
from pipeline.recording import Samples
from pipeline.sightings import Sighting, Sightings
from pipeline.signals import Signal
from pipeline.streams import NO_DECISIONS, SILENCE, advance_each
from pipeline.wearable.placing import placed

logger = logging.getLogger(__name__)

ACTIVITY, FALLS, SHADOW = SLOTS = ("activity", "falls", "shadow")
SEEN = "spells"
"""The key, in a stored state, of what the sensor last saw."""
PLACEMENT, PLACING = "placement", "placing"


class Watched(NamedTuple):
    decisions: Decisions
    sightings: list[Sighting]
    changes: list[Change]
    shadow: Decisions
    state: State
    with_falls: Decisions
    """The decisions and the falls in one series."""
    seems_at: str = ""
    """Where a wearable seems to be worn, if that is plainly not its placement."""


@dataclass(slots=True)
class Watcher:
    """The recognisers that run side by side on one kind of sensor, by slot.

    Falls have their own, so that no activity model can smooth one away. A shadow's decisions
    are only recorded.
    """

    signal: Signal
    models: Mapping[str, Decider]
    has_raw_samples: bool = True
    placement: str = ""

    def model(self, slot: str, state: State) -> Decider:
        model = self.models[slot]
        if not self.placement or not isinstance(model, Recogniser):
            return model
        # A wrist's constants miss falls from a trunk, though a trunk's miss none from a wrist.
        on_trunk = slot == FALLS and state.get(PLACING, {}).get("seems") == Placement.WAIST
        return placed(model, Placement.WAIST if on_trunk else self.placement)

    def watch(self, feeds: Sequence[Feed]) -> list[Watched]:
        return watch_each([self] * len(feeds), feeds)

    def take_over(self, state: State, slots: Sequence[str], recent: Samples) -> State:
        """Return ``state`` with the new models in ``slots`` warmed up on ``recent`` samples.

        What a new model thinks of the past is taken as given, so the change itself never
        looks like an exit.
        """
        state = {name: value for name, value in state.items() if name not in slots}
        if not len(recent):
            return state
        [warm] = self.watch([Feed({}, recent)])
        state |= {slot: warm.state[slot] for slot in slots}
        if ACTIVITY in slots and SEEN in state and warm.state[SEEN]["activity"] not in ("", FALL):
            found = {key: warm.state[SEEN][key] for key in ("activity", "placed_us")}
            state[SEEN] = state[SEEN] | found | {"taken_over": True}
        return state

    def _follow(self, feed: Feed, activity: Result, falls: Result, shadow: Result) -> Watched:
        last_seen, decisions = feed.state.get(SEEN, {}), activity.decisions
        sightings = msgspec.convert(last_seen, Sightings)
        unusual = msgspec.convert(last_seen, Unusual)
        state = {ACTIVITY: activity.state, FALLS: falls.state, SHADOW: shadow.state}
        changes = unusual.follow(decisions)
        if self.signal.has_accelerometer and self.has_raw_samples:
            looks = looks_at(feed.samples)
            changes += _stillness(feed, looks, decisions, sightings.activity == LYING, state)
            decisions = _unless_not_worn(feed, looks, decisions, state)
        with_falls, seems_at = decisions, ""
        if self.placement and self.has_raw_samples:
            placing = msgspec.convert(feed.state.get(PLACING, {}), Misplacement)
            placing.follow(feed.samples, self.placement)
            state[PLACING], seems_at = msgspec.to_builtins(placing), placing.seems
        if FALL in falls.decisions.activity.tolist():
            found = falls.decisions[falls.decisions.activity == FALL]
            with_falls = Decisions.join(
                [decisions[~np.isin(decisions.time_us, found.time_us)], found]
            )
        seen = sightings.follow(with_falls, self.signal)
        state[SEEN] = msgspec.to_builtins(sightings) | msgspec.to_builtins(unusual)
        return Watched(decisions, seen, changes, shadow.decisions, state, with_falls, seems_at)


def _stillness(
    feed: Feed, looks: list[Look], decisions: Decisions, was_lying: bool, state: State
) -> list[Change]:
    stillness = msgspec.convert(feed.state.get("stillness", {}), Stillness)
    changed_us, lying = [], [was_lying]
    for row, activity in enumerate(decisions.activity.tolist()):
        if (activity == LYING) != lying[-1] and activity != UNKNOWN:
            changed_us.append(decisions.time_us.item(row))
            lying.append(activity == LYING)
    changes = stillness.follow(looks, lambda time_us: lying[bisect_right(changed_us, time_us)])
    state["stillness"] = msgspec.to_builtins(stillness)
    return changes


def _unless_not_worn(
    feed: Feed, looks: list[Look], decisions: Decisions, state: State
) -> Decisions:
    wear = msgspec.convert(feed.state.get("wear", {}), Wear)
    looked_us, flags = wear.follow(looks)
    state["wear"] = msgspec.to_builtins(wear)
    if not any(flags):
        return decisions
    time_us = feed.samples.time_us
    not_worn = np.array(flags)[np.searchsorted(looked_us, time_us, "right")]
    rows = np.searchsorted(time_us, decisions.time_us).clip(max=len(time_us) - 1)
    overruled = not_worn[rows] & (decisions.note != SILENCE)
    return replace(decisions, activity=np.where(overruled, NOT_WORN, decisions.activity))


def watch_each(watchers: Sequence[Watcher], feeds: Sequence[Feed]) -> list[Watched]:
    """Watch each feed with its own watcher. Models of one method are stepped together."""
    nothing = dict.fromkeys(SLOTS, Result(NO_DECISIONS, {}))
    results = [nothing.copy() for _ in feeds]
    groups = defaultdict(list)
    for index, watcher in enumerate(watchers):
        for slot in watcher.models:
            groups[watcher.signal.name, slot].append(index)
    for (_, slot), group in groups.items():
        models = [watchers[i].model(slot, feeds[i].state) for i in group]
        own = [Feed(feeds[i].state.get(slot, {}), feeds[i].samples) for i in group]
        advance = _advance_shadows if slot == SHADOW else advance_each
        stepped = advance(models, watchers[group[0]].signal, own)
        for index, result in zip(group, stepped, strict=True):
            results[index][slot] = result
    return [
        watcher._follow(feed, **by_slot)
        for watcher, feed, by_slot in zip(watchers, feeds, results, strict=True)
    ]


def _advance_shadows(
    models: Sequence[Decider], signal: Signal, feeds: Sequence[Feed]
) -> list[Result]:
    """A model on trial that fails says `unknown`, and never stops the one that raises alerts."""
    try:
        return advance_each(models, signal, feeds)
    except Exception:
        if len(feeds) > 1:
            alone = zip(models, feeds, strict=True)
            return [_advance_shadows([model], signal, [feed])[0] for model, feed in alone]
        logger.exception("A model in shadow failed")
        return [Result(Decisions.of(feeds[0].samples.time_us[:1], [UNKNOWN], np.zeros(1)), {})]


def is_worn_elsewhere(state: State, placement: str) -> bool:
    """Say whether a state is of another placement, so that only its `FALLS` part still holds."""
    return bool(placement) and placement != state.get(PLACEMENT, Placement.WAIST)


def visible_spells(
    activities: set[str], *, marks_abnormal: bool, feels_movement: bool
) -> set[Kind]:
    """Return the spells that a sensor can report, given what its models can say."""
    away = activities & (ON_FEET | IN_CHAIR)
    can_see = {
        Kind.SAT_UP: LYING in activities and activities & SEATED_UP,
        Kind.OUT_OF_BED: activities & IN_BED and away,
        Kind.OUT_OF_CHAIR: activities & (IN_CHAIR | {SITTING}) and activities & ON_FEET,
        Kind.DOWN: any(map(is_fall, activities)),
        Kind.STILL: feels_movement,
        Kind.UNTURNED: feels_movement and LYING in activities,
        Kind.UNUSUAL: marks_abnormal,
    }
    return {kind for kind, can in can_see.items() if can}
