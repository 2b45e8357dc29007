"""Search the audit log."""

from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from devices.models import Ward
from harweb.access.rights import Right, rights_of
from harweb.accounts.models import User
from harweb.core import downloads
from harweb.dashboard.forms import DayField
from harweb.dashboard.scope import Request
from harweb.records.models import AuditEntry
from harweb.reports import audit_search

PAGE = 100
HEAD = ["at", "who", "kind", "what", "resident", "ward", "subject", "address"]


class SearchForm(forms.Form):
    q = forms.CharField(label="Person, resident or words", max_length=200, required=False)
    kind = forms.ChoiceField(choices=[("", "Any"), *AuditEntry.Kind.choices], required=False)
    first = DayField(label="From")
    last = DayField(label="To")
    before = forms.IntegerField(
        min_value=1, max_value=2**62, required=False, widget=forms.HiddenInput
    )


@require_GET
def page(request: Request) -> HttpResponse:
    if Right.KEEP_RECORDS not in rights_of(request.user):
        raise Http404
    form, found = SearchForm(request.GET), AuditEntry.objects.none()
    if form.is_valid():
        before = form.cleaned_data.pop("before")
        found = audit_search.search(request.user, **form.cleaned_data).select_related("by")
        if "csv" in request.GET:
            return downloads.download("audit-log", HEAD, _rows(found.iterator(), request.user))
        found = found.filter(pk__lt=before) if before else found
    entries = list(found[:PAGE])
    older = entries[-1].pk if len(entries) == PAGE else None
    context = {"form": form, "rows": list(_rows(entries, request.user)), "older": older}
    return render(request, "records/audit.html", context)


def _rows(entries: Iterable[AuditEntry], viewer: User) -> Iterator[list[Any]]:
    names = audit_search.names_for(viewer)
    wards = dict(Ward.objects.values_list("pk", "name"))
    for e in entries:
        resident = e.resident_id and names.get(e.resident_id, f"Erased resident {e.resident_id}")
        ward = wards.get(e.ward_id or 0)
        yield [e.at, e.by, e.get_kind_display(), e.text, resident, ward, e.subject, e.address]
