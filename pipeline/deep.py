"""What the methods that train with PyTorch share. Serving never needs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from pipeline.errors import InputError


def check_installed(method: str) -> None:
    if not find_spec("torch"):
        raise InputError(f"Training {method} needs PyTorch: pip install '.[deep]' in the clone.")


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seed PyTorch and hold it to one thread, which also leaves the other cores to the ward."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
