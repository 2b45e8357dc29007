"""Upload a logger's file to a resident, or take one out of their figures."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from devices.models.hardware import placement_choices
from harweb.access.rights import Right
from harweb.dashboard.forms import MomentField, form_page, refusals_on
from harweb.dashboard.scope import Request, find, find_resident
from harweb.dashboard.views.training import OptionsField
from harweb.reports import logger_files
from harweb.reports.models import LoggerFile


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_("A CSV file of acceleration, or a zip of such files. 256 MB at most."),
    )
    placement = forms.ChoiceField(label=_("Where it was worn"), choices=placement_choices)
    started_at = MomentField(
        label=_("When it began"),
        required=False,
        help_text=_("Leave this empty if the file has the right dates in it."),
    )
    options = OptionsField()
    options.label = _("Format options")
    options.help_text = _("Only if a message asks for one, such as rate_hz=50.")


class RemoveForm(forms.Form):
    reason = forms.CharField(label=_("Why"), max_length=200)


def page(request: Request, resident_id: int) -> HttpResponse:
    resident = find_resident(request, resident_id, Right.GIVE_CARE)
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with refusals_on(form):
            logger_files.upload(resident, **form.cleaned_data, by=request.user, now=timezone.now())
            messages.success(request, gettext("The file has been measured."))
            return redirect("logger_files", resident.pk)
    files = resident.logger_files.select_related("uploaded_by", "removed_by")
    context = {"resident": resident, "form": form, "files": files}
    return render(request, "trends/logger_files.html", context)


def remove(request: Request, file_id: int) -> HttpResponse:
    file = find(request, LoggerFile.objects.all(), file_id, Right.GIVE_CARE)
    form = RemoveForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            reason = form.cleaned_data["reason"]
            logger_files.remove(file, reason, by=request.user, now=timezone.now())
            messages.success(request, gettext("The file no longer counts."))
            return redirect("logger_files", file.resident_id)
    lead = gettext("Its steps leave every figure. You can upload it again afterward.")
    return form_page(
        request, form, gettext("Remove %(file)s?") % {"file": file}, lead, gettext("Remove")
    )
