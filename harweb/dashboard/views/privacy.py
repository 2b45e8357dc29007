"""A resident's agreement, their data as a whole, and how long data is kept."""

from datetime import timedelta
from math import inf

from django import forms
from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST

from harweb.access.rights import Right, rights_of
from harweb.core.downloads import LargeDownload
from harweb.dashboard.forms import DayField, form_page, refusals_on
from harweb.dashboard.scope import Request, find_resident
from harweb.forms.asking import ask_first
from harweb.forms.stale import editing, replacing
from harweb.privacy import erasure, retention
from harweb.privacy import export as privacy_export
from harweb.residents import admissions
from harweb.residents.agreements import record_agreement
from recognition.models import Agreement

REVIEW_AFTER = timedelta(days=182)


class AgreementForm(forms.ModelForm[Agreement]):
    monitoring = forms.TypedChoiceField(
        label=_("Monitoring"),
        choices=[("yes", _("Agreed")), ("no", _("Refused or withdrawn: stop collecting now"))],
        coerce=lambda answer: answer == "yes",
        widget=forms.RadioSelect,
    )
    review_on = DayField(label=_("Review on"), required=True)

    class Meta:
        model = Agreement
        fields = ["monitoring", "training", "basis", "decided_by", "reason", "review_on"]
        labels = {
            "training": _("Their data may also be used to train models"),
            "reason": _("Reason"),
            "basis": _("Whose decision"),
            "decided_by": _("Name of who agreed or decided"),
        }
        help_texts = {
            "training": _("A separate yes. Monitoring works without it."),
            "decided_by": "",
        }
        widgets = {"reason": forms.Textarea({"rows": 3})}


class RenameForm(forms.Form):
    name = forms.CharField(max_length=100)
    external_id = forms.CharField(label="ID in your other systems", max_length=64, required=False)


class EraseForm(forms.Form):
    confirmation = forms.CharField(
        label="Type their name to confirm", widget=forms.TextInput({"autocomplete": "off"})
    )


@require_http_methods(["GET", "POST"])
def agreement(request: Request, resident_id: int) -> HttpResponse:
    # Whoever is on duty must be able to honour a withdrawal.
    right = Right.GIVE_CARE if request.method == "POST" else Right.VIEW_RESIDENTS
    resident, today = find_resident(request, resident_id, right), timezone.localdate()
    form = AgreementForm(
        request.POST or None,
        instance=Agreement(resident=resident),
        initial={"review_on": today + REVIEW_AFTER},
    )
    history, stay = list(resident.agreements.select_related("recorded_by")), resident.stay
    replacing(form, [each.pk for each in history], f"{history[0]}." if history else "")
    if form.is_valid():
        with refusals_on(form):
            record_agreement(form.instance, by=request.user, now=timezone.now())
            messages.success(
                request, _("%(agreement)s. It is in force now.") % {"agreement": form.instance}
            )
            return redirect("agreement", resident.pk)
    context = {
        "resident": resident,
        "form": form,
        "agreements": history,
        "is_due": history and history[0].is_due(today),
        "room_sensors": stay and stay.room.sensors.exists(),
    }
    return render(request, "residents/agreement.html", context)


@require_http_methods(["GET", "POST"])
def rename(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.MANAGE_WARD)
    known = {"name": resident.name, "external_id": resident.external_id}
    form = editing(RenameForm(request.POST or None, initial=known))
    if form.is_valid():
        with refusals_on(form):
            admissions.rename(resident, **form.cleaned_data, by=request.user)
            return redirect("agreement", resident.pk)
    return form_page(request, form, "Name and ID", "", "Save")


@require_POST
def export(request: Request, resident_id: int) -> FileResponse:
    resident = find_resident(request, resident_id, Right.KEEP_RECORDS)
    file = privacy_export.export(resident, by=request.user, now=timezone.now())
    return LargeDownload(file, as_attachment=True, filename=f"resident-{resident.pk}.zip")


@require_http_methods(["GET", "POST"])
def erase(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.KEEP_RECORDS)
    form = EraseForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            erasure.erase(resident, **form.cleaned_data, by=request.user, now=timezone.now())
            messages.success(request, "The resident is erased.")
            return redirect("residents", request.ward.pk)
    lead = (
        "Their name, timelines, alerts, labels and raw samples are deleted, and their falls leave "
        "the ward's reports. This cannot be undone. Check first that no law requires you to keep "
        "these records."
    )
    return form_page(request, form, f"Erase {resident}?", lead, "Erase for good")


@require_http_methods(["GET", "POST"])
def retention_page(request: Request) -> HttpResponse:
    rights = rights_of(request.user)
    if (Right.ADMINISTER if request.method == "POST" else Right.KEEP_RECORDS) not in rights:
        raise Http404
    periods = retention.periods()
    form = forms.Form(request.POST or None, initial={each.kind: each.days for each in periods})
    for period in periods:
        form.fields[period.kind] = forms.IntegerField(
            label=str(period),
            min_value=retention.LEAST_DAYS.get(period.kind, 1),
            error_messages={"min_value": "Keep these for at least %(limit_value)s days."},
            max_value=retention.MOST_DAYS,
            required=False,
            disabled=Right.ADMINISTER not in rights,
            widget=forms.NumberInput({"placeholder": "For good"}),
        )
    if editing(form).is_valid():
        shorter = [
            f"{str(period).lower()} older than {days} days"
            for period in periods
            if (days := form.cleaned_data[period.kind]) and days < (period.days or inf)
        ]
        loss = f"Deleted within the hour, for good: {'; '.join(shorter)}."
        if shorter and (
            question := ask_first(request, "Delete older data?", loss, "Delete", back=request.path)
        ):
            return question
        with refusals_on(form):
            retention.set_periods(form.cleaned_data, by=request.user, now=timezone.now())
            messages.success(request, "Retention is saved.")
            return redirect("retention")
    return render(request, "privacy/retention.html", {"form": form})
