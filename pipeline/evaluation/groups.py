"""A table that says who is in each recording: a ``file`` column and a ``group`` column."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pipeline.errors import InputError
from pipeline.formats.layouts import read_named
from pipeline.formats.tables import Table
from pipeline.recording import Recording

HEADINGS = {
    "file": r"file( ?name)?|path|recording|trial",
    "group": r"group|person|subject|participant|block|user",
}


def with_groups(recordings: Sequence[Recording], path: Path) -> list[Recording]:
    """Give each recording the group of the row that names the longest ending of its path."""
    groups: dict[tuple[str, ...], str] = {}
    spellings: dict[str, str] = {}
    for table, row, file, group in _rows(path):
        if not file or not group:
            raise table.error(row, f"the {'group' if file else 'file'} is missing")
        # "Ann" and "ann" as two groups would put one person on both sides of a split.
        group = spellings.setdefault(" ".join(group.casefold().split()), group)
        if (first := groups.setdefault(_parts(file), group)) != group:
            raise table.error(row, f"{file} is in {group}, but was in {first} above")

    def group_of(recording: Recording) -> str:
        whole = Path(recording.name).absolute()
        for parts in (_parts(str(whole)), _parts(str(whole.with_suffix("")))):
            for start in range(len(parts)):
                if parts[start:] in groups:
                    return groups[parts[start:]]
        raise InputError(f"{path} gives no group for {recording.name}.")

    return [replace(recording, group=group_of(recording)) for recording in recordings]


def _rows(path: Path) -> Iterator[tuple[Table, int, str, str]]:
    for table in read_named(path, HEADINGS):
        files, groups = (table.texts(table.place(own)) for own in HEADINGS.values())
        for row, (file, group) in enumerate(zip(files, groups, strict=True)):
            yield table, row, file, group


def _parts(file: str) -> tuple[str, ...]:
    parts = file.casefold().replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".", ".."))
