"""Recordings from files, and their windows as a table."""

from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline import datasets
from pipeline.errors import InputError
from pipeline.evaluation.groups import with_groups
from pipeline.evaluation.splits import only_activities
from pipeline.formats import reader_named
from pipeline.recording import Recording

if TYPE_CHECKING:
    from pandas import DataFrame, Series

Place = str | PathLike[str]
Recordings = Recording | Iterable[Recording]


def load(
    format: str,
    *paths: Place | Iterable[Place],
    groups: Place | None = None,
    activities: Collection[str] | None = None,
    labels: bool = True,
    **options: object,
) -> list[Recording]:
    """Read the recordings in some files or folders. ``options`` are those of the format.

    ``groups`` is a table of file and person. Labels other than ``activities`` are left out.
    """
    reader = reader_named(format, {name: str(value) for name, value in options.items()})
    given = [
        own for path in paths for own in ([path] if isinstance(path, str | PathLike) else path)
    ]
    places = [Path(path).expanduser() for path in given]
    table = Path(groups).expanduser() if groups else None
    if not places:
        raise InputError("Give a file or a folder to read.")
    if table and not table.is_file():
        raise InputError(f"The table of groups {table} does not exist.")
    for place in places:
        if not place.exists():
            raise datasets.missing(place, format)
    files = [file for file in reader.find(places) if not (table and file.samefile(table))]
    recordings = [reader.read(file, labels=labels) for file in files]
    if table:
        recordings = with_groups(recordings, table)
    return only_activities(recordings, activities) if activities else recordings


def windows(
    recordings: Recordings, features: str | None = None
) -> "tuple[DataFrame, Series, Series]":
    """Return ``X, y, groups``: the labelled windows that `train` fits a classifier to.

    A group is a person where the recordings name one, and otherwise a recording.
    """
    from pandas import Series

    from pipeline.custom.training import custom_method, table_of

    own = listed(recordings)
    table = table_of(custom_method(own), own, features)
    labels = Series(table.labels, name="activity", dtype=object)
    return table.frame(), labels, Series(table.groups, name="group", dtype=object)


def listed(recordings: Recordings) -> list[Recording]:
    own = list(recordings) if isinstance(recordings, Iterable) else [recordings]
    if not own or not all(isinstance(recording, Recording) for recording in own):
        raise InputError("Give one or more recordings, as research.load returns them.")
    if len(signals := sorted({recording.signal.name for recording in own})) > 1:
        raise InputError(
            f"These recordings mix {' and '.join(signals)}; give one signal at a time."
        )
    return own
