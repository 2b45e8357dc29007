"""Recognise beside the sensor. Decisions leave; raw movement does only when the server asks."""

import logging
import time
from collections import deque
from contextlib import suppress
from threading import Event, Lock

import msgspec
import numpy as np

from harweb.gateway.client import Batch, BusyError, Uplink, batches_of, decisions_batch, fault_batch
from harweb.gateway.outbox import Outbox, Request
from harweb.gateway.sources import SET_BACK_US, now_us
from pipeline import bundles
from pipeline.activities import UNKNOWN
from pipeline.errors import InputError
from pipeline.live.runner import ACTIVITY, FALLS, PLACEMENT, Watcher, is_worn_elsewhere
from pipeline.live.sensor_health import Vitals
from pipeline.methods import method_named
from pipeline.phrases import in_words, say
from pipeline.placements import Placement
from pipeline.reasons import REASONS
from pipeline.recogniser import Decisions, Feed, Recogniser
from pipeline.recording import NO_SAMPLES, US_PER_S, Samples
from pipeline.signals import IMU, Signal
from pipeline.streams import pack_state, unpack_state
from pipeline.wearable.placing import placed

logger = logging.getLogger(__name__)

CHECK_IN_EVERY_S = 2
REMIND_EVERY_US = 30 * US_PER_S
# Raw samples are held in memory only, long enough to give the moments before an alert.
RECENT_US = 90 * US_PER_S
RECENT_BYTES = 256 * 2**20


class Orders(msgspec.Struct):
    """What the server wants of one sensor."""

    signal: str
    models: dict[str, int]
    """The version for each slot."""
    clips: list[tuple[int, int]]
    """From and to, in microseconds since 1970."""
    placement: str = ""


class UnreadableSource:
    """Tells the server, every few seconds, that a sensor sends what cannot be read."""

    def __init__(self, serial: str, uplink: Uplink) -> None:
        self.serial, self.uplink, self._told = serial, uplink, float("-inf")

    def report(self, reason: str) -> None:
        if time.monotonic() - self._told < CHECK_IN_EVERY_S:
            return
        logger.error("%s.", reason)
        # It is not buffered: it is about now, and will be said again for as long as it holds.
        with suppress(InputError):
            self.uplink.send([fault_batch(self.serial, np.array([now_us()]), "unreadable", reason)])
        self._told = time.monotonic()


class Edge:
    def __init__(
        self,
        serial: str,
        signal: Signal,
        uplink: Uplink,
        outbox: Outbox,
        own: Recogniser | None = None,
    ) -> None:
        """``own`` is the activity model to use until the server has promoted one."""
        self.serial, self.signal, self.uplink, self.outbox = serial, signal, uplink, outbox
        defaults = signal.untrained
        self._defaults = {slot: method_named(name).untrained() for slot, name in defaults.items()}
        self._defaults |= {ACTIVITY: own} if own else {}
        self._state = unpack_state(outbox.kept("state"))
        self.versions: dict[str, int] = unpack_state(outbox.kept("versions"))
        self._models = self._load({slot: outbox.kept(slot) for slot in self.versions})
        self._has_own, self._told_misplaced_us = own is not None, 0
        self._recent: deque[Samples] = deque()
        self._clipped_us: list[tuple[int, int]] = []
        self._lock, self._checked_in = Lock(), float("-inf")
        self._past_waits_until = float("-inf")
        self.has_news = Event()

    @property
    def _placement(self) -> str:
        return str(self._state.get(PLACEMENT, Placement.WAIST.value)) if self.signal is IMU else ""

    def _watcher(self, models: dict[str, Recogniser]) -> Watcher:
        return Watcher(self.signal, models, placement=self._placement)

    def _load(self, packed: dict[str, bytes]) -> dict[str, Recogniser]:
        promoted = {
            slot: next(iter(bundles.unpack(own).models.values())) for slot, own in packed.items()
        }
        return self._defaults | promoted

    def feed(self, samples: Samples) -> None:
        """Decide on those samples that are new, and queue the decisions. Times count from 1970."""
        with self._lock:
            if self._state.get("last_us", 0) > now_us() + SET_BACK_US:
                # Otherwise nothing would be new until the clock had come that far again.
                self._state, self._recent = {PLACEMENT: self._placement}, deque()
            if not len(samples := samples[samples.time_us > self._state.get("last_us", 0)]):
                return
            end_us = int(samples.time_us[-1])
            # The server never sees these samples, so only here can a frozen sensor be told
            # from a sleeper.
            vitals = msgspec.convert(self._state.get("vitals", {}), Vitals)
            if kind := vitals.check(self.signal, samples, end_us, None):
                why = in_words(vitals.problems[kind], REASONS)
                batches = [fault_batch(self.serial, samples.time_us, kind, why)]
                self._recent.clear()
            else:
                batches = self._decide(samples)
                self._remember(samples)
            self._state |= {"last_us": end_us, "vitals": msgspec.to_builtins(vitals)}
            self.outbox.put(batches, {"state": pack_state(self._state)})
        self.has_news.set()

    def _decide(self, samples: Samples) -> list[Batch]:
        [watched] = self._watcher(self._models).watch([Feed(self._state, samples)])
        self._state, decisions = watched.state | {PLACEMENT: self._placement}, watched.with_falls
        if not self._models:
            # Nobody has taught this room yet. The server still hears that the sensor is alive.
            decisions = Decisions.of(samples.time_us[-1:], [UNKNOWN], [0])
        if not len(decisions):
            return []
        running = [placed(model, self._placement) for model in self._models.values()]
        batches = [decisions_batch(self.serial, decisions, running, self.versions)]
        if self._has_own and ACTIVITY not in self.versions:
            batches[0]["decisions"]["own_model"] = True
        end_us = int(samples.time_us[-1])
        if watched.seems_at and abs(end_us - self._told_misplaced_us) >= REMIND_EVERY_US:
            self._told_misplaced_us, why = (
                end_us,
                in_words(say(f"seems_{watched.seems_at}"), REASONS),
            )
            batches.append(fault_batch(self.serial, samples.time_us, "misplaced", why))
        return batches

    def _remember(self, samples: Samples) -> None:
        self._recent.append(samples)
        size = sum(piece.values.nbytes for piece in self._recent)
        while len(self._recent) > 1 and (
            size > RECENT_BYTES or samples.time_us[-1] - self._recent[0].time_us[-1] > RECENT_US
        ):
            size -= self._recent.popleft().values.nbytes

    def sync(self) -> None:
        """Send what is waiting, and every few seconds a heartbeat and a check for new orders."""
        is_due = time.monotonic() - self._checked_in >= CHECK_IN_EVERY_S
        if not self.flush() and is_due:
            self.uplink.send([])
        if is_due:
            self._checked_in = time.monotonic()
            self._obey(msgspec.json.decode(self.uplink.fetch(f"edge/{self.serial}/"), type=Orders))
            self.flush()

    def flush(self) -> bool:
        """Send what is waiting, the present before each piece of the past. Say if any was sent."""
        sent = False
        while self._send(self.outbox.next_request()) | self._send_the_past():
            sent = True
        return sent

    def _send_the_past(self) -> bool:
        if time.monotonic() < self._past_waits_until:
            return False
        try:
            return self._send(self.outbox.next_of_the_past())
        except BusyError as busy:
            self._past_waits_until = time.monotonic() + busy.wait_s
            return False

    def _send(self, request: Request) -> bool:
        if not request:
            return False
        for refusal in self.uplink.send(list(request.values())):
            logger.error("The server refused a batch: %s", refusal)
        self.outbox.remove(list(request))
        return True

    def _obey(self, orders: Orders) -> None:
        if orders.signal != self.signal.name:
            raise InputError(
                f"{self.serial} is enrolled as {orders.signal}, but reads {self.signal.name}."
            )
        if is_worn_elsewhere(self._state, orders.placement):
            self._move_to(orders.placement)
        if orders.clips and self.outbox.has_room_for_clips():
            self.outbox.put(self._clips(orders.clips), {})
        if orders.models != self.versions:
            self._take_models(orders.models)

    def _move_to(self, placement: str) -> None:
        with self._lock:
            kept = {
                key: self._state[key] for key in self._state.keys() & {FALLS, "last_us", "vitals"}
            }
            self._state, self._recent = kept | {PLACEMENT: placement}, deque()
            self.outbox.put([], {"state": pack_state(self._state)})
        logger.info("The placement is now %s", placement)

    def _take_models(self, versions: dict[str, int]) -> None:
        packed = {
            slot: self.uplink.fetch(f"edge/{self.serial}/models/{version}/")
            for slot, version in versions.items()
        }
        models = self._load(packed)
        slots = [s for s in {*versions, *self.versions} if versions.get(s) != self.versions.get(s)]
        with self._lock:
            recent = Samples.join(list(self._recent) or [NO_SAMPLES])
            state = self._watcher(models).take_over(self._state, slots, recent)
            self.outbox.put(
                [], packed | {"versions": pack_state(versions), "state": pack_state(state)}
            )
            self._models, self.versions, self._state = models, versions, state
        logger.info("Now running the model versions %s", versions)

    def _clips(self, wanted: list[tuple[int, int]]) -> list[Batch]:
        """Return the recent samples that are wanted, and that have not been sent yet."""
        with self._lock:
            pieces = list(self._recent)
        if not pieces:
            return []
        batches = []
        for piece in pieces:
            fresh = _within(piece, wanted) & ~_within(piece, self._clipped_us)
            if fresh.any():
                batches += [
                    b | {"clip": True} for b in batches_of(self.serial, self.signal, piece[fresh])
                ]
        oldest_us, newest_us = pieces[0].time_us[0], int(pieces[-1].time_us[-1])
        done = [*self._clipped_us, *((start, min(end, newest_us)) for start, end in wanted)]
        self._clipped_us = [span for span in set(done) if span[1] >= oldest_us]
        return batches


def _within(samples: Samples, spans: list[tuple[int, int]]) -> np.ndarray:
    inside = np.zeros(len(samples), bool)
    for start_us, end_us in spans:
        inside |= (samples.time_us >= start_us) & (samples.time_us <= end_us)
    return inside
