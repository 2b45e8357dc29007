"""Post batches as a gateway should: the same request again, until the server has it."""

import logging
import ssl
import time
from collections.abc import Collection, Sequence
from typing import Any

import httpx
import msgspec
import numpy as np

from devices.clock import as_datetime
from pipeline.activities import UNKNOWN
from pipeline.errors import InputError
from pipeline.recogniser import Decisions, Recogniser
from pipeline.recording import US_PER_S, IntArray, Samples
from pipeline.rooms.states import Said
from pipeline.signals import Signal

logger = logging.getLogger(__name__)
Batch = dict[str, Any]
MOST_BATCH_BYTES = 2**21
MOST_BATCH_SAMPLES = 10_000


class UnreachableError(InputError):
    pass


class BusyError(UnreachableError):
    """The server asks for a pause."""

    def __init__(self, message: str, wait_s: float) -> None:
        super().__init__(message)
        self.wait_s = wait_s


def _timed(serial: str, time_us: IntArray) -> Batch:
    start_us = int(time_us[0])
    time_s = ((time_us - start_us) / US_PER_S).tolist()
    return {"sensor": serial, "start": as_datetime(start_us), "time_s": time_s}


def batch_of(serial: str, signal: Signal, samples: Samples) -> Batch:
    """Return ``samples``, whose times count from 1970, as ingest takes them."""
    batch, array = _timed(serial, samples.time_us), samples.values
    if not signal.streams:
        return batch | {"states": [Said(int(value)).name.lower() for value in array[:, 0]]}
    if not signal.columns:
        data = array.astype(array.dtype.newbyteorder("<")).tobytes()
        return batch | {
            "frames": {"dtype": array.dtype.name, "shape": array.shape[1:], "data": data}
        }
    columns = zip(signal.names, array.T, strict=True)
    return batch | {
        "values": {name: own.tolist() for name, own in columns if not np.isnan(own).all()}
    }


def batches_of(serial: str, signal: Signal, samples: Samples) -> list[Batch]:
    """Return ``samples`` in batches that each fit a request."""
    most = max(MOST_BATCH_BYTES // samples.values[:1].nbytes, 1) if len(samples) else 1
    most = min(most, MOST_BATCH_SAMPLES)
    return [
        batch_of(serial, signal, samples[at : at + most]) for at in range(0, len(samples), most)
    ]


def decisions_batch(
    serial: str, decisions: Decisions, models: Collection[Recogniser], versions: dict[str, int]
) -> Batch:
    can_say = {activity for model in models for activity in model.activities}
    decided = {
        "can_say": sorted(can_say | set(decisions.activity.tolist()) - {UNKNOWN}),
        "activity": decisions.activity.tolist(),
        "confidence": decisions.confidence.clip(0, 1).tolist(),
        "models": versions,
    }
    if any(model.marks_abnormal for model in models):
        decided["abnormal"] = decisions.abnormal.tolist()
    if (decisions.note != "").any():
        decided["note"] = [note[:1000] for note in decisions.note.tolist()]
    return _timed(serial, decisions.time_us) | {"decisions": decided}


def fault_batch(serial: str, time_us: IntArray, kind: str, reason: str) -> Batch:
    return _timed(serial, time_us[-1:]) | {"fault": {"kind": kind, "reason": reason}}


class Uplink:
    def __init__(self, url: str, key: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"The address must start with http:// or https://, but is {url}.")
        root = url.rstrip("/").removesuffix("/api/v1/ingest")
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/msgpack"}
        # The system's certificates, among which a home can install its own authority.
        trusted = ssl.create_default_context()
        self.http = httpx.Client(
            base_url=f"{root}/api/v1/", headers=headers, timeout=15, verify=trusted
        )

    def send(self, batches: Sequence[Batch | msgspec.Raw], *, patience_s: float = 0) -> list[str]:
        """Deliver ``batches``, or a heartbeat if there are none. Return why any were refused."""
        body = msgspec.msgpack.encode({"batches": batches})
        give_up_at = time.monotonic() + patience_s
        while True:
            try:
                response = self.http.post("ingest/", content=body)
            except httpx.TransportError as error:
                trouble, wait_s, is_busy = _trouble(error), 1.0, False
            else:
                if response.status_code < 500 and response.status_code != 429:
                    return _refusals(response)
                trouble, is_busy = (
                    f"it answered {response.status_code}",
                    response.status_code == 429,
                )
                # A proxy in front of the server may give a date instead.
                asked = response.headers.get("Retry-After", "")
                wait_s = float(asked) if asked.isdecimal() else 1.0
            if time.monotonic() + wait_s > give_up_at:
                message = f"The server cannot be reached: {trouble}."
                raise BusyError(message, wait_s) if is_busy else UnreachableError(message)
            logger.warning("Trying again in %g s: %s", wait_s, trouble)
            time.sleep(wait_s)

    def fetch(self, path: str) -> bytes:
        try:
            response = self.http.get(path)
        except httpx.TransportError as error:
            raise UnreachableError(f"The server cannot be reached: {_trouble(error)}.") from error
        if response.status_code >= 500:
            raise UnreachableError(f"The server answered {response.status_code}.")
        if not response.is_success:
            raise InputError(
                f"The server does not know {path}; is the sensor enrolled in this ward?"
            )
        return response.content


def _trouble(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if not isinstance(cause, ssl.SSLCertVerificationError):
        return str(error) or type(error).__name__
    return (
        f"its certificate is not trusted ({cause.verify_message.rstrip('.')}). Install its "
        "authority on this machine, or name that file in SSL_CERT_FILE"
    )


def _refusals(response: httpx.Response) -> list[str]:
    if "json" not in response.headers.get("Content-Type", ""):
        raise InputError(
            f"{response.url} is not harweb's ingest: it answered {response.status_code}."
        )
    answer = response.json()
    if "accepted" not in answer:
        raise InputError(answer["detail"])
    return [error["detail"] for error in answer["errors"]]
