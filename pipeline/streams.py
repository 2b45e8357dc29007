"""Run a recogniser over streams of samples, with the rules that hold for every method."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from pipeline.activities import UNKNOWN
from pipeline.recogniser import Decider, Decisions, Feed, Recogniser, Result, State, in_groups
from pipeline.recording import US_PER_S, IntArray, Recording, Samples
from pipeline.signals import Signal

SILENCE = "No readings"
"""The note on an ``unknown`` that marks a silence, and not a model's doubt.

It is a code, though it reads as words: stored episodes and edges' outboxes hold it, so it is never
reworded or translated.
"""
NO_DECISIONS = Decisions.of([], [], [])
# Long recordings are fed in pieces, so that memory does not grow with their length.
PIECE_SAMPLES = 20_000


def advance(recogniser: Decider, signal: Signal, feeds: Sequence[Feed]) -> list[Result]:
    """Like `advance_each`, for feeds that share a recogniser."""
    return advance_each([recogniser] * len(feeds), signal, feeds)


def advance_each(models: Sequence[Decider], signal: Signal, feeds: Sequence[Feed]) -> list[Result]:
    """Step each feed's model, taking one sample per instant and marking long silences unknown."""
    fresh = [unseen(feed.samples, feed.state.get("last_us")) for feed in feeds]
    busy = [index for index, samples in enumerate(fresh) if len(samples)]
    results = [Result(NO_DECISIONS, feed.state) for feed in feeds]
    stepped = in_groups(
        (type(models[i]) for i in busy),
        [models[i] for i in busy],
        [Feed(feeds[i].state.get("method", {}), fresh[i]) for i in busy],
        lambda alike, own: alike[0].step_each(alike, own),
    )
    for index, (decisions, state) in zip(busy, stepped, strict=True):
        time_us = fresh[index].time_us
        lapses_us = _lapses(time_us, feeds[index].state.get("last_us"), signal)
        if count := len(lapses_us):
            lapses = Decisions.of(
                lapses_us, [UNKNOWN] * count, np.zeros(count), None, [SILENCE] * count
            )
            decisions = Decisions.join([decisions, lapses])
        results[index] = Result(decisions, {"last_us": time_us.item(-1), "method": state})
    return results


def predict(recogniser: Recogniser, recording: Recording) -> Decisions:
    """Return what a live ward would have been told about ``recording``."""
    return Decisions.join([NO_DECISIONS, *follow(recogniser, [recording])])


def follow(recogniser: Recogniser, pieces: Iterable[Recording]) -> Iterator[Decisions]:
    """Yield decisions as the pieces of one recording arrive."""
    state: State = {}
    for piece in pieces:
        for start in range(0, len(piece.samples), PIECE_SAMPLES):
            samples = piece.samples[start : start + PIECE_SAMPLES]
            [(decisions, state)] = advance(recogniser, piece.signal, [Feed(state, samples)])
            yield decisions


def unseen(samples: Samples, last_us: int | None) -> Samples:
    """Keep the first sample of each instant after ``last_us``."""
    time_us = samples.time_us
    repeated = time_us[1:] <= time_us[:-1]
    is_new = not len(time_us) or last_us is None or time_us.item(0) > last_us
    if is_new and not np.count_nonzero(repeated):
        return samples
    keep = np.concatenate([[True], ~repeated])
    return samples[keep if last_us is None else keep & (time_us > last_us)]


def _lapses(time_us: IntArray, last_us: int | None, signal: Signal) -> IntArray:
    """Return the times at which a silence outlasted the signal's limit."""
    limit_us = round(signal.max_silence_s * US_PER_S)
    if time_us.item(-1) - (time_us.item(0) if last_us is None else last_us) <= limit_us:
        return time_us[:0]
    if last_us is not None:
        time_us = np.concatenate([[last_us], time_us])
    lapses_us: IntArray = time_us[:-1][time_us[1:] - time_us[:-1] > limit_us] + limit_us
    return lapses_us


def _pack_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    packed = msgspec.msgpack.encode((value.dtype.str, value.shape, value.tobytes()))
    return msgspec.msgpack.Ext(1, packed)


def _unpack_array(code: int, packed: memoryview) -> Any:
    dtype, shape, raw = msgspec.msgpack.decode(packed)
    return np.frombuffer(raw, dtype).reshape(shape)


def pack_state(state: State) -> bytes:
    return msgspec.msgpack.encode(state, enc_hook=_pack_array)


def unpack_state(packed: bytes) -> State:
    state: State = msgspec.msgpack.decode(packed, ext_hook=_unpack_array) if packed else {}
    return state
