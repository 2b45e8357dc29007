"""Send recordings to a server, as if they were happening."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from harweb.gateway.client import Uplink, batches_of
from pipeline.errors import InputError
from pipeline.recogniser import Progress
from pipeline.recording import US_PER_S, Recording, Samples
from pipeline.rooms.recorded import as_samples
from pipeline.rooms.sensors import Event
from pipeline.rooms.states import Said
from pipeline.signals import STATE

# Between two recordings on one sensor: long enough for the timeline to show a gap.
INTERVAL_US = 60 * US_PER_S
FIRST_US = US_PER_S
HEARTBEAT_S = 5
PATIENCE_S = 120


class Showing(NamedTuple):
    serial: str
    recording: Recording
    start_us: int

    @property
    def end_us(self) -> int:
        time_us = self.recording.samples.time_us
        return self.start_us + int(time_us[-1] - time_us[0])

    def between(self, after_us: int, until_us: int) -> Samples:
        samples = self.recording.samples
        shift_us = self.start_us - int(samples.time_us[0])
        first, last = np.searchsorted(
            samples.time_us, np.array([after_us, until_us]) - shift_us, "right"
        )
        return Samples(samples.time_us[first:last] + shift_us, samples.values[first:last])


def schedule(
    recordings: Sequence[Recording], serials: Sequence[str], *, speed: float, now_us: int
) -> list[Showing]:
    """Deal the recordings to the sensors in turn.

    Readings always keep their true spacing, because models depend on it. A fast replay
    therefore starts in the past, and catches up with the clock as it ends.
    """
    showings, free_us = [], dict.fromkeys(serials, 0)
    for index, recording in enumerate(recordings):
        serial = serials[index % len(serials)]
        showings.append(Showing(serial, recording, free_us[serial]))
        free_us[serial] = showings[-1].end_us + INTERVAL_US
    length_us = max(showing.end_us for showing in showings)
    origin_us = now_us - round(length_us * (1 - 1 / speed))
    return [showing._replace(start_us=origin_us + showing.start_us) for showing in showings]


def schedule_home(
    events: Sequence[Event], serials: Mapping[str, str], *, speed: float, now_us: int
) -> list[Showing]:
    """Give each of a home's devices its events, from now and ``speed`` times closer together.

    They can't start in the past, since the server judges a room's silences by its own clock. Each
    device first says that it is there, so that one that is not enrolled is known at once.
    """
    said = {name: [(0, Said.SAME)] for name in serials}
    for time_us, name, on in events:
        said[name].append((round((time_us - events[0].time_us) / speed) + FIRST_US, Said(on)))
    return [
        Showing(serials[name], Recording(STATE, as_samples(own), name), now_us)
        for name, own in said.items()
    ]


def play(
    showings: Sequence[Showing], uplink: Uplink, *, speed: float, batch_s: float, progress: Progress
) -> None:
    start_us, end_us = min(s.start_us for s in showings), max(s.end_us for s in showings)
    step_us = round(batch_s * US_PER_S)
    began = heard = time.monotonic()
    for after_us in range(start_us - 1, end_us, step_us):
        until_us = min(after_us + step_us, end_us)
        time.sleep(max(began + (until_us - start_us) / US_PER_S / speed - time.monotonic(), 0))
        batches = [
            batch
            for showing in showings
            for batch in batches_of(
                showing.serial, showing.recording.signal, showing.between(after_us, until_us)
            )
        ]
        requests = [[batch] for batch in batches if "frames" in batch]
        if (
            rows := [batch for batch in batches if "frames" not in batch]
        ) or time.monotonic() - heard > HEARTBEAT_S:
            requests.append(rows)
        for request in requests:
            heard = time.monotonic()
            if refusals := uplink.send(request, patience_s=PATIENCE_S):
                raise InputError(refusals[0])
        progress("Replaying", (until_us - start_us) / max(end_us - start_us, 1))
