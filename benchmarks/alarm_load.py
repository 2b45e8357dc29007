"""How many alerts each preset raises in a night, in real homes with room sensors.

    python benchmarks/alarm_load.py HOME...

Each HOME is a folder with events.csv and sensors.csv. It goes through the method, the account and
the rules that a ward has. It leaves out reminders and visits by staff. It takes the alert of a
door to stay unresolved for five minutes, and "Look in on them" to be answered at once.
"""

import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import django
import numpy as np

from devices.clock import as_datetime
from pipeline.activities import UNKNOWN
from pipeline.conditions import DOUBTS, Account, Kind, Witness
from pipeline.formats.events_csv import Home, read_home
from pipeline.rooms.states import life_changes, moment_of, sightings_of
from pipeline.rooms.whereabouts import Verdict, Whereabouts

Stretch = tuple[str, int, int, int, bool, int | None]
"""A kind of spell; its `TIMES` in microseconds; whether it is possible; a moment's sensor."""
TIMES = ("earliest_at", "started_at", "ended_at")


def spells_in(home: Home) -> Iterator[Stretch]:
    method, account, verdicts, room = Whereabouts(), Account(), [], Witness(0, worn=False)
    moments = {device.id: moment_of(device.kind, device.place) for device in home.devices}
    for event in home.events:
        before_us, now_us = method.last_life_us, event.time_us
        verdicts += method.step(home.devices, [event], now_us)
        # A ward also looks between events.
        for life_us in (before_us, method.last_life_us):
            is_quiet = bool(account.holding(Kind.NO_LIFE, now_us))
            for change in life_changes(is_quiet, before_us, life_us, now_us):
                account.feel(change, room)
        if event.on and (kind := moments[event.device]):
            yield kind, now_us, now_us, now_us, False, list(moments).index(event.device)
    for seen in sightings_of(Verdict(0, UNKNOWN, False), verdicts):
        account.see(seen, room)
    end_us = home.events[-1].time_us
    for spell in account.changed:
        times_us = spell.earliest_us, spell.started_us, spell.ended_us or end_us
        yield spell.kind, *times_us, spell.possible, None
    for verdict, following in pairwise(verdicts):
        if verdict.where == UNKNOWN:
            yield "unmonitored", verdict.time_us, verdict.time_us, following.time_us, False, None


def night_of(moment: datetime) -> date:
    return (moment - timedelta(hours=12)).date()


def count(home: Home) -> tuple[int, Counter[tuple[str, str, bool]]]:
    """Return the nights with data, and the alerts by preset, rule and whether it was night."""
    from harweb.alerts.deduplication import same_event_since
    from harweb.alerts.models import Spell
    from harweb.alerts.plan_preview import alerts_of
    from harweb.alerts.presets import PRESETS
    from harweb.alerts.rules.base import HIGH, NIGHT, Setting
    from harweb.alerts.rules.doubts import LOOK_IN

    nights = {night_of(as_datetime(event.time_us)) for event in home.events}
    spells = []
    for kind, *times_us, possible, door in spells_in(home):
        times = dict(zip(TIMES, map(as_datetime, times_us), strict=True))
        spells.append(Spell(kind=kind, resident_id=1, sensor_id=door, possible=possible, **times))
    alerts: Counter[tuple[str, str, bool]] = Counter()
    for name, preset in PRESETS.items():
        raised: dict[int | None, datetime] = {}
        end = as_datetime(home.events[-1].time_us)
        for due, rule, spell in alerts_of(spells, preset.settings, [], now=end):
            last = raised.get(spell.sensor_id) if rule.same_for_s else None
            repeats = last and last >= same_event_since(rule, spell.started_at)
            answered = spell.kind in DOUBTS and rule is not LOOK_IN
            if not (repeats or answered) and night_of(due) in nights:
                raised[spell.sensor_id] = due
                alerts[name, rule.name, Setting(HIGH, 0, *NIGHT).covers(due)] += 1
    return len(nights), alerts


def main(folders: list[Path]) -> None:
    counted = {folder.name: count(read_home(folder / "events.csv")) for folder in folders}
    nights = sum(own for own, _ in counted.values())
    total = sum((alerts for _, alerts in counted.values()), Counter())
    print(f"{len(counted)} homes, {nights} nights")
    for preset in sorted({key[0] for key in total}):
        by_home = {
            name: sum(n for (p, _, dark), n in alerts.items() if p == preset and dark) / own
            for name, (own, alerts) in counted.items()
        }
        worst = sorted(by_home.items(), key=lambda item: -item[1])[:3]
        print(f"\n{preset}: median home {np.median(list(by_home.values())):.1f} a night; worst")
        print("  " + ", ".join(f"{name} {value:.1f}" for name, value in worst))
        rules = sorted({key[1] for key in total if key[0] == preset})
        for label, own in [*((rule, [rule]) for rule in rules), ("all", rules)]:
            dark, light = (sum(total[preset, r, d] for r in own) / nights for d in (True, False))
            print(f"  {label:<18} {dark:5.2f} from 22:00 to 07:00  {light:5.2f} by day")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="harweb.settings",
            HARWEB_DATA_DIR=scratch,
            # A time with no zone is read as UTC, which keeps its hour.
            HARWEB_TIME_ZONE="UTC",
        )
        django.setup()
        main([Path(name) for name in sys.argv[1:]])
