"""Notes on a resident."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from harweb.access.rights import Right
from harweb.care import notes
from harweb.core import words
from harweb.dashboard.forms import form_page, refusals_on
from harweb.dashboard.scope import Request, find, find_resident


class NoteForm(forms.Form):
    text = forms.CharField(
        label=gettext_lazy("Note"),
        max_length=notes.LONGEST_NOTE,
        widget=forms.Textarea({"rows": 3}),
    )


@require_http_methods(["GET", "POST"])
def page(request: Request, resident_id: int) -> HttpResponse:
    right = Right.GIVE_CARE if request.method == "POST" else Right.VIEW_RESIDENTS
    resident, form = find_resident(request, resident_id, right), NoteForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            notes.add_note(resident, **form.cleaned_data, by=request.user, now=timezone.now())
            messages.success(request, _("The note is on their timeline, and in the handover."))
            return redirect("notes", resident.pk)
    theirs = notes.NOTES.filter(resident=resident).reverse()
    shown = Paginator(theirs, 30).get_page(request.GET.get("page"))
    return render(request, "care/notes.html", {"resident": resident, "form": form, "page": shown})


@require_http_methods(["GET", "POST"])
def correct(request: Request, note_id: int) -> HttpResponse:
    note = find(request, notes.NOTES, note_id, Right.GIVE_CARE)
    form = NoteForm(request.POST or None, initial={"text": note.text})
    if form.is_valid():
        with refusals_on(form):
            notes.correct_note(note, **form.cleaned_data, by=request.user, now=timezone.now())
            return redirect("notes", note.resident_id)
    lead = _(
        "%(staff)s wrote it on %(time)s. Yours is added as a new note, and theirs stays, struck "
        "through. If it was about someone else, replace all of it with a line that says so."
    )
    lead = lead % {"staff": note.by, "time": words.when(note.at)}
    return form_page(
        request,
        form,
        _("Correct a note about %(name)s") % {"name": note.resident},
        lead,
        _("Add the correction"),
    )
