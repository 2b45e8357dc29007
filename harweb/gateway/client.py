"""Post batches as a gateway should: the same request again, until the server has it."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import httpx
import msgspec
import numpy as np

from devices.clock import as_datetime
from pipeline.errors import InputError
from pipeline.recording import US_PER_S, Samples
from pipeline.signals import Signal

logger = logging.getLogger(__name__)
Batch = dict[str, Any]


class UnreachableError(InputError):
    pass


def batch_of(serial: str, signal: Signal, samples: Samples) -> Batch:
    """Return ``samples``, whose times count from 1970, as ingest takes them."""
    start_us = int(samples.time_us[0])
    columns = zip(signal.names, samples.values.T, strict=True)
    return {
        "sensor": serial,
        "start": as_datetime(start_us),
        "time_s": ((samples.time_us - start_us) / US_PER_S).tolist(),
        "values": {name: values.tolist() for name, values in columns if not np.isnan(values).all()},
    }


class Uplink:
    def __init__(self, url: str, key: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"The address must start with http:// or https://, but is {url}.")
        root = url.rstrip("/").removesuffix("/api/v1/ingest")
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self.http = httpx.Client(base_url=f"{root}/api/v1/", headers=headers, timeout=15)

    def send(self, batches: Sequence[Batch], *, patience_s: float = 0) -> list[str]:
        """Deliver ``batches``, or a heartbeat if there are none. Return why any were refused."""
        body = msgspec.json.encode({"batches": batches})
        give_up_at = time.monotonic() + patience_s
        while True:
            try:
                response = self.http.post("ingest/", content=body)
            except httpx.TransportError as error:
                trouble, wait_s = str(error) or type(error).__name__, 1.0
            else:
                if response.status_code < 500 and response.status_code != 429:
                    return _refusals(response)
                trouble = f"it answered {response.status_code}"
                wait_s = float(response.headers.get("Retry-After", 1))
            if time.monotonic() + wait_s > give_up_at:
                raise UnreachableError(f"The server cannot be reached: {trouble}.")
            logger.warning("Trying again in %g s: %s", wait_s, trouble)
            time.sleep(wait_s)


def _refusals(response: httpx.Response) -> list[str]:
    if "json" not in response.headers.get("Content-Type", ""):
        raise InputError(
            f"{response.url} is not harweb's ingest: it answered {response.status_code}."
        )
    answer = response.json()
    if "accepted" not in answer:
        raise InputError(answer["detail"])
    return [error["detail"] for error in answer["errors"]]
