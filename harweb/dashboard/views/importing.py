"""Import a list: upload it, look at what would change, and confirm."""

import msgspec
from django import forms
from django.contrib import messages
from django.core import signing
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from harweb.access.rights import Right
from harweb.dashboard.forms import refusals_as_messages, refusals_on
from harweb.dashboard.scope import Request, find_ward
from harweb.importing import resident_list, spreadsheet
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
            rows = _previewed(request.POST["rows"], salt)
            resident_list.apply(ward, rows, preview=False, by=request.user, now=now)
            messages.success(request, "The list is imported.")
            return redirect("residents", ward.pk)
        return redirect("import_list", ward.pk)
    form = ListForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with refusals_on(form):
            rows, ignored = spreadsheet.read(form.cleaned_data["file"].read())
            lines = resident_list.apply(ward, rows, preview=True, by=request.user, now=now)
            context = {
                "lines": sorted(
                    lines, key=lambda line: (not line.problem, not line.warnings, not line.changes)
                ),
                "warned": sum(bool(line.warnings) for line in lines),
                "problems": sum(bool(line.problem) for line in lines),
                "changed": sum(bool(line.changes) for line in lines),
                "ignored": ignored,
                "rows": signing.dumps(msgspec.to_builtins(rows), salt=salt, compress=True),
            }
            return render(request, "importing/preview.html", context)
    return render(request, "importing/import.html", {"form": form})


def _previewed(signed: str, salt: str) -> list[spreadsheet.Row]:
    try:
        return msgspec.convert(
            signing.loads(signed, salt=salt, max_age=PREVIEW_LASTS_S), list[spreadsheet.Row]
        )
    except signing.BadSignature:
        raise InputError("That preview is too old. Choose the file again.") from None
