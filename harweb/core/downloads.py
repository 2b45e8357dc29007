"""Downloads, and CSV files in which a spreadsheet finds no formula."""

import asyncio
import csv
import io
import json
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime, tzinfo
from functools import partial
from typing import IO, Any

from django.http import FileResponse, HttpResponse
from django.utils import timezone


def _cell(zone: tzinfo, value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat()
    if value is None or isinstance(value, int | float):
        return value
    text = json.dumps(value) if isinstance(value, dict | list) else str(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write(file: IO[bytes], head: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    # Excel reads accents only after a byte-order mark. Quoting all text keeps a cell whole where
    # the spreadsheet splits at semicolons.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(head)
    cell = partial(_cell, timezone.get_current_timezone())
    writer.writerows(map(cell, row) for row in rows)
    text.detach()


def download(name: str, head: Sequence[str], rows: Iterable[Iterable[Any]]) -> HttpResponse:
    write(file := io.BytesIO(), head, rows)
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return HttpResponse(file.getvalue(), "text/csv; charset=utf-8", headers=headers)


class LargeDownload(FileResponse):
    """Sent piece by piece. Under ASGI, Django would read all of a file into memory first."""

    async def __aiter__(self) -> AsyncIterator[bytes]:
        pieces = iter(self)
        while piece := await asyncio.to_thread(next, pieces, b""):
            yield piece

    block_size = 2**20
