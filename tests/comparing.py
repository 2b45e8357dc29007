"""What a ward stored, and what the command line says of the same file, in one form."""

import csv
from itertools import groupby, pairwise

from pipeline import bundles
from recognition.models import Episode


def predicted_episodes(harweb, bundle, file, folder):
    (model := folder / "model.harweb").write_bytes(bundles.pack(bundle))
    result = harweb("predict", "--model", model, "--format", "older-people", file)
    rows = csv.DictReader(result.stdout.splitlines())
    runs = groupby(rows, key=lambda row: row["activity"])
    return [(round(float(next(own)["time_s"]), 3), activity) for activity, own in runs]


def stored_episodes(resident, start):
    episodes = list(Episode.objects.filter(resident=resident).order_by("started_at", "pk"))
    assert [e.ended_at for e in episodes[:-1]] == [e.started_at for e in episodes[1:]]
    return [(round((e.started_at - start).total_seconds(), 3), e.activity) for e in episodes]


def exits_in(episodes):
    """Return (time, kind) of each exit, by a rule that shares no code with the product."""
    known = [(time_s, activity) for time_s, activity in episodes if activity != "unknown"]
    places = {"bed_exit": ("lying", "sitting_on_bed"), "chair_exit": ("sitting_on_chair",)}
    return [
        (time_s, kind)
        for (_, before), (time_s, after) in pairwise(known)
        for kind, place in places.items()
        if before in place and after not in place
    ]


def stored_exits(resident, start):
    alerts = resident.alerts.filter(kind__endswith="_exit").order_by("occurred_at")
    return [(round((a.occurred_at - start).total_seconds(), 3), a.kind) for a in alerts]
