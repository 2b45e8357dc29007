"""Choose the language of one's own pages and messages, or of a wall display."""

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from harweb.access import staff
from harweb.access.models import Station
from harweb.access.rights import Right
from harweb.accounts.models import Role, User
from harweb.core.languages import language_choices
from harweb.dashboard.forms import form_page
from harweb.dashboard.scope import Request, find
from harweb.forms.stale import editing


class LanguageForm(forms.Form):
    language = forms.ChoiceField(
        label=gettext_lazy("Language"),
        choices=lambda: [("", _("As the browser asks")), *language_choices()],
        required=False,
        help_text=gettext_lazy("German is machine-translated, and may have mistakes."),
    )


@require_http_methods(["GET", "POST"])
def own(request: Request) -> HttpResponse:
    # Any passer-by can reach a wall display.
    if request.user.role == Role.STATION:
        raise Http404
    return _choose(request, request.user, _("Your language"), reverse("home"))


@require_http_methods(["GET", "POST"])
def of_station(request: Request, station_id: int) -> HttpResponse:
    station = find(request, Station.objects.all(), station_id, Right.MANAGE_WARD)
    title = _("Language of %(display)s") % {"display": station}
    return _choose(request, station.user, title, reverse("reach", args=[station.ward_id]))


def _choose(request: Request, user: User, title: str, back: str) -> HttpResponse:
    form = LanguageForm(request.POST or None, initial={"language": user.language})
    if editing(form).is_valid():
        staff.choose_language(user, **form.cleaned_data, by=request.user, now=timezone.now())
        return redirect(back)
    return form_page(request, form, title, "", _("Save"))
