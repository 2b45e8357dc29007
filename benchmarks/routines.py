"""False notices of a change of routine in real homes, and detection of injected changes.

    python benchmarks/routines.py FOLDER

FOLDER holds ``ordonez/`` and ``kasteren/``. Nobody labelled a change of routine in these homes,
so every notice on the days as recorded counts as false. The changes to detect are injected.
"""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path

from pipeline import routine

Activity = tuple[datetime, datetime, str]
SLEEP = ("Sleeping", "10", "Go to bed")
AWAY = ("Leaving", "1", "Leave house")
SEATED = ("Spare_Time/TV", "Relax", "Eating")
INJECTED = {
    "in_bed_hours": (1, 2, 3, -2),
    "night_risings": (1, 2, 3),
    "active_minutes": (30, 60, -30),
}


def read(path: Path) -> Iterator[Activity]:
    lines = path.read_text("latin-1").splitlines()
    rows = csv.reader(lines) if path.suffix == ".csv" else (re.split(r"\s*\t\s*", s) for s in lines)
    for row in rows:
        if len(row) >= 3 and row[0][:1].isdigit():
            start, end = map(moment, row[:2])
            if start <= end:
                yield start, end, row[2]


def moment(text: str) -> datetime:
    if text[2] == "-":
        return datetime.strptime(text, "%d-%b-%Y %H:%M:%S")  # noqa: DTZ007
    return datetime.fromisoformat(text)


def measures(activities: list[Activity]) -> dict[str, list[float]]:
    """Return each measure by day, leaving out days that harweb would not call well monitored."""
    hours: dict[str, Counter[date]] = {kind: Counter() for kind in ("bed", "away", "active")}
    risings: Counter[date] = Counter()
    for start, end, name in activities:
        kind = "bed" if name in SLEEP else "away" if name in AWAY else "active"
        while name not in SEATED and start < end:
            until = min(end, datetime.combine(start.date() + timedelta(1), time()))
            hours[kind][start.date()] += (until - start) / timedelta(hours=1)
            start = until
    sleeps = [(start, end) for start, end, name in activities if name in SLEEP]
    # Some homes end a sleep at each rising, and others record a visit within one long sleep.
    ups = [end for _, end in sleeps]
    ups += [
        a for a, _, name in activities if name not in SLEEP and any(s < a < e for s, e in sleeps)
    ]
    for up in ups:
        risings[(up + timedelta(hours=2)).date()] += not 6 <= up.hour < 22
    first, last = activities[0][0].date(), activities[-1][1].date()
    days = [first + timedelta(n) for n in range(1, (last - first).days)]
    # A night spent elsewhere is not seen at all. Days out at work are kept: the set has few others.
    days = [day for day in days if hours["bed"][day] and hours["away"][day] < 14]
    return {
        "in_bed_hours": [hours["bed"][day] for day in days],
        "night_risings": [risings[day] for day in days],
        "active_minutes": [60 * hours["active"][day] for day in days],
    }


def first_notice(days: list[float], measure: str, since: int = 0) -> int | None:
    least = routine.WORTH_NOTICE[measure]
    return next(
        (n for n in range(since + 1, len(days) + 1) if routine.lasting_change(days[:n], least)),
        None,
    )


def main(folder: Path) -> None:
    files = [*folder.glob("ordonez/*ADLs.txt"), *folder.glob("kasteren/*/*[aA]ct*.*")]
    homes = [measures(sorted(read(path))) for path in sorted(files)]
    needed = routine.FEWEST_USUAL_DAYS + routine.RECENT_DAYS
    judged = sum(max(len(home["in_bed_hours"]) - needed + 1, 0) for home in homes)
    print(f"{len(homes)} homes, {sum(len(h['in_bed_hours']) for h in homes)} days, {judged} judged")
    for measure, changes in INJECTED.items():
        series = [home[measure] for home in homes]
        false = sum(first_notice(own, measure) is not None for own in series)
        print(f"{measure}: {false} false notices")
        for change in changes:
            found = [
                first_notice(
                    [*own[:at], *(max(v + change, 0) for v in own[at : at + 7])], measure, at
                )
                for own in series
                for at in range(routine.FEWEST_USUAL_DAYS, len(own) - routine.RECENT_DAYS + 1)
            ]
            noticed = sum(day is not None for day in found)
            print(f"  injected {change:+}: noticed within a week in {noticed} of {len(found)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
