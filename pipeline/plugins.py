"""Methods and formats that other installed packages add, through entry points."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from pipeline.errors import InputError


def with_plugins(own: dict[str, str], group: str) -> dict[str, str]:
    """Add each name in ``group`` with where its class is. None can replace one of harweb's."""
    return own | {p.name: p.value for p in entry_points(group=group) if p.name not in own}


def load_class(name: str, place: str, base: type) -> Any:
    try:
        found = resolve_name(place)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{name} could not be loaded from {place}: {error}.") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{name} is listed as {place}, which is no subclass of {base.__name__}.")
    return found
