"""CSV files in which a spreadsheet finds no formula."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import IO, Any

from django.http import HttpResponse
from django.utils import timezone


def _cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return timezone.localtime(value).isoformat()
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
    writer.writerows(map(_cell, row) for row in rows)
    text.detach()


def download(name: str, head: Sequence[str], rows: Iterable[Iterable[Any]]) -> HttpResponse:
    write(file := io.BytesIO(), head, rows)
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return HttpResponse(file.getvalue(), "text/csv; charset=utf-8", headers=headers)
