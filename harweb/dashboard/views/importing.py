"""Import a list: upload it, look at what would change, and confirm."""

from base64 import b64decode, b64encode
from typing import Any

import msgspec
from django import forms
from django.contrib import messages
from django.core import signing
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from devices.models import Ward
from harweb.access.rights import Right
from harweb.dashboard.forms import refusals_as_messages, refusals_on
from harweb.dashboard.scope import Request, find_ward
from harweb.importing import resident_list, sheets, spreadsheet
from pipeline.errors import InputError

PREVIEW_LASTS_S = 3600


class ListForm(forms.Form):
    file = forms.FileField(label="CSV or xlsx file")


@require_http_methods(["GET", "POST"])
def page(request: Request, ward_id: int) -> HttpResponse:
    ward, now = find_ward(request, ward_id, Right.MANAGE_WARD), timezone.now()
    # The previewed rows travel in the page, so that no list is left lying on the server.
    salt = f"import {ward.pk}"
    if "rows" in request.POST:
        with refusals_as_messages(request):
            rows = msgspec.convert(_signed(request.POST["rows"], salt), list[spreadsheet.Row])
            resident_list.apply(ward, rows, preview=False, by=request.user, now=now)
            messages.success(request, "The list is imported.")
            return redirect("residents", ward.pk)
        return redirect("import_list", ward.pk)
    if "content" in request.POST:
        with refusals_as_messages(request):
            content = b64decode(_signed(request.POST["content"], f"{salt} file"))
            return _preview(request, ward, content, request.POST.get("encoding", ""))
        return redirect("import_list", ward.pk)
    form = ListForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with refusals_on(form):
            return _preview(request, ward, form.cleaned_data["file"].read(), "")
    return render(request, "importing/import.html", {"form": form})


def _preview(request: Request, ward: Ward, content: bytes, encoding: str) -> HttpResponse:
    rows, ignored = spreadsheet.read(content, encoding)
    lines = resident_list.apply(ward, rows, preview=True, by=request.user, now=timezone.now())
    kept, salt = [line for line in lines if not line.row.left_out], f"import {ward.pk}"
    spellings: dict[str, str] = {}
    for spelling in sorted(sheets.spellings(content), key=lambda own: own.encoding != encoding):
        spellings.setdefault(spelling.names, spelling.encoding)
    context = {
        "lines": sorted(kept, key=lambda own: (not own.problem, not own.warnings, not own.changes)),
        "left_out": [line for line in lines if line.row.left_out],
        "warned": sum(bool(line.warnings) for line in lines),
        "problems": sum(bool(line.problem) for line in lines),
        "changed": sum(bool(line.changes) for line in lines),
        "ignored": ignored,
        "rows": signing.dumps(msgspec.to_builtins(rows), salt=salt, compress=True),
        "spellings": spellings,
    }
    if spellings:
        context["content"] = signing.dumps(
            b64encode(content).decode(), salt=f"{salt} file", compress=True
        )
    return render(request, "importing/preview.html", context)


def _signed(text: str, salt: str) -> Any:
    try:
        return signing.loads(text, salt=salt, max_age=PREVIEW_LASTS_S)
    except signing.BadSignature:
        raise InputError("That preview is too old. Choose the file again.") from None
