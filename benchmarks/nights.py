"""Notices of an unusual night in real homes, and how many injected bathroom visits are noticed.

    python benchmarks/nights.py FOLDER

FOLDER holds the ``tihm-`` homes. Nobody labelled their nights, so every notice on a night as
recorded counts against the method. The visits to detect are injected, as sensors' firings.
"""

import csv
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline import nights, routine
from pipeline.conditions import Kind, conditions_in
from pipeline.formats.events_csv import Home, read_home
from pipeline.nights import Hours, Night, Stretch
from pipeline.recogniser import Decisions
from pipeline.recording import US_PER_S
from pipeline.rooms.recorded import follow
from pipeline.rooms.sensors import Event
from pipeline.signals import STATE

HOUR, DAY = 3600, 86_400
# The ward judges a night again and again, from 05:45 until it is over at noon.
LOOKS_H = (5.75, 7, 9, 12)
# Seconds into a visit, and the sensor that fires.
VISIT = ((0, "bedroom"), (20, "hallway"), (30, "bathroom"), (150, "bathroom"), (210, "hallway"))
VISIT += ((220, "bedroom"),)


class Judged(NamedTuple):
    day: int
    noticed: bool
    with_extra_visits: bool
    with_visits_anywhere: bool
    by_risings_alone: bool


def with_visits(home: Home, days: range, apart_s: int, rng: np.random.Generator) -> Home:
    """Add three visits to each night from 23:00 to 06:00, half an hour or more from each other.

    If the night has room, they are also ``apart_s`` from any real firing in the bathroom.
    """
    events = list(home.events)
    real_s = np.array([0, *(e.time_us / US_PER_S for e in events if e[1] == "bathroom"), np.inf])
    for day in days:
        times_s = day * DAY + rng.permutation(np.arange(-HOUR, 5.7 * HOUR, 60))
        after = real_s.searchsorted(times_s)
        clear_s = np.minimum(times_s - real_s[after - 1], real_s[after] - times_s)
        times_s = times_s[np.argsort(-np.minimum(clear_s, apart_s), kind="stable")]
        for _ in range(3):
            events += [Event(int((times_s[0] + s) * US_PER_S), name, True) for s, name in VISIT]
            times_s = times_s[np.abs(times_s - times_s[0]) >= HOUR / 2]
    return Home(home.devices, sorted(events))


def looks(home: Home, days: range) -> dict[int, list[Night]]:
    """Return each night as it stood at each look, by the steps of a ward."""
    time_us, places, sure, _ = zip(*follow(*home), strict=True)
    time_s = [at / US_PER_S for at in time_us]
    timeline = list(map(Stretch, time_s, time_s[1:], places))
    spells = conditions_in(Decisions.of(time_us, places, sure), STATE)

    def of(kind: Kind) -> list[Stretch]:
        own = (s for s in spells if s.kind == kind and s.ended_us)
        return [Stretch(s.started_us / US_PER_S, s.ended_us / US_PER_S) for s in own]

    def between(stretches: list[Stretch], start: float, end: float) -> list[Stretch]:
        own = (s for s in stretches if s.end > start and s.start < end)
        return [Stretch(max(s.start, start), min(s.end, end), s.activity) for s in own]

    found, accounts = {}, (timeline, of(Kind.OUT_OF_BED), of(Kind.IN_BATHROOM))
    for day in days:
        clock_h = (at.hour - 24 * (n < 3) for n, at in enumerate(nights.CLOCK))
        hours = Hours(*(day * DAY + hour * HOUR for hour in clock_h))
        whole, found[day] = [between(own, hours.noon, hours.next_noon) for own in accounts], []
        for look_h in LOOKS_H:
            seen, out, bathroom = (between(o, hours.noon, day * DAY + look_h * HOUR) for o in whole)
            risings = [own.start for own in out]
            found[day] += [
                nights.describe(seen, hours, sees_bed=True, risings=risings, bathroom=bathroom)
            ]
    return found


def judge(home: Home, seed: int = 0) -> tuple[list[Judged], int]:
    """Return the nights that could be judged, and how many nights there were."""
    first, last = (home.events[at].time_us // US_PER_S // DAY for at in (0, -1))
    days = range(first + 1, last + 1)
    recorded = looks(home, days)
    rng = np.random.default_rng(seed)
    injected = [looks(with_visits(home, days, apart_s, rng), days) for apart_s in (HOUR // 2, 0)]
    judged = []
    for day in days:
        # A night with injected visits is held against the earlier ones as recorded.
        earlier = range(max(day - nights.LOOK_BACK_NIGHTS, days[0]), day)
        before = [recorded[own][-1]._asdict() for own in earlier]
        known = sum(night["bathroom_visits"] is not None for night in before)
        if known >= routine.FEWEST_USUAL_DAYS and recorded[day][-1] != Night():
            noticed = (
                any(nights.unusual(night._asdict(), before) for night in set(own[day]))
                for own in (recorded, *injected)
            )
            blind = recorded[day][-1]._replace(bathroom_visits=None)._asdict()
            judged.append(Judged(day, *noticed, bool(nights.unusual(blind, before))))
    return judged, len(days)


def agitated(folder: Path) -> list[float]:
    if not (folder / "clinical.csv").exists():
        return []
    rows = csv.DictReader((folder / "clinical.csv").read_text().splitlines())
    return [datetime.fromisoformat(r["time"]).replace(tzinfo=UTC).timestamp() for r in rows]


def main(folder: Path) -> None:
    rows, total = [], 0
    for number, path in enumerate(sorted(folder.glob("tihm-*"))):
        judged, count = judge(read_home(path / "events.csv"))
        labels, total = agitated(path), total + count
        for night in judged:
            near = any(abs(at - night.day * DAY - 6 * HOUR) <= DAY for at in labels)
            rows.append((number, *night[1:], near))
    homes, *flags = np.array(rows).T
    noticed, found, anywhere, alone, near = (own.astype(bool) for own in flags)
    print(f"{len(set(homes))} homes, {total} nights, {len(rows)} judged")
    for name, own in {"all": homes >= 0, "even": homes % 2 == 0, "odd": homes % 2 == 1}.items():
        print(
            f"{name} homes: {100 * noticed[own].mean():.1f} notices in 100 nights; "
            f"{found[own].mean():.1%} noticed with three injected extra visits, "
            f"{anywhere[own].mean():.1%} if those may fall on real ones"
        )
    print(f"Without the bathroom's sensor: {100 * alone.mean():.1f} notices in 100 nights")
    chance = sum(near[homes == home].mean() for home in homes[noticed])
    print(
        f"Within a day of a label of agitation: {near[noticed].sum()} of {noticed.sum()} notices. "
        f"As many nights drawn at random from the same homes would give {chance:.1f}."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
