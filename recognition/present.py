"""What a track says of the present."""

from datetime import datetime, timedelta

from devices.clock import as_datetime
from pipeline.activities import shows_someone
from pipeline.decoding import Run
from recognition.models import Track

# After a longer gap, how long they have been doing something counts from when they were seen again.
SEEN_AGAIN_AFTER = timedelta(minutes=5)


def note_present(
    track: Track, found: list[Run], end_us: int, received_at: datetime, *, taught: bool
) -> None:
    for run in found:
        start = as_datetime(run.start_us)
        if not track.unsure:
            track.known_at = start
        track.unsure, track.says = not shows_someone(run.activity, taught=taught), run.activity
        if not track.unsure:
            lost = not track.known_at or start - track.known_at > SEEN_AGAIN_AFTER
            if lost or run.activity != track.activity:
                track.activity, track.since = run.activity, start
            track.known_at = start
    track.last_at = as_datetime(end_us)
    if not track.unsure:
        track.known_at = track.last_at
    # A clock that runs fast must not keep a silent sensor looking fresh.
    track.known_at = track.known_at and min(track.known_at, received_at)
