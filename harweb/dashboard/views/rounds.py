"""The rounds list. Its taps go through the API, so that a phone with no signal can keep them."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_GET, require_http_methods

from harweb.access.rights import Right
from harweb.alerts.models import Shift
from harweb.board.tiles import Roster
from harweb.care import checks, follow_up, rounds_list
from harweb.care.models import Check, Task
from harweb.care.notes import LONGEST_NOTE
from harweb.core import words
from harweb.dashboard.forms import form_page, refusals_on
from harweb.dashboard.scope import Request, find, find_ward
from recognition.models import Stay


class VoidForm(forms.Form):
    reason = forms.CharField(label=gettext_lazy("Why"), max_length=500)


@require_GET
def page(request: Request, ward_id: int) -> HttpResponse:
    ward, now = find_ward(request, ward_id, Right.VIEW_RESIDENTS), timezone.now()
    stops = rounds_list.stops(ward, now=now)
    roster = Roster(Stay.objects.filter(room__ward=ward), now=now)
    tiles = {tile["id"]: tile for tile in roster.tiles(now=now)}
    coming = [duty.due_at for stop in stops for duty in stop.duties if duty.due_at]
    context = {
        "now": now,
        "rows": [(stop, tiles.get(stop.agenda.stay.resident_id)) for stop in stops],
        "listed": [stop.agenda.stay.resident_id for stop in stops if stop.is_listed],
        "due": sum(stop.is_due for stop in stops),
        "soon": sum(stop.is_listed and not stop.is_due for stop in stops),
        "late": sum(stop.is_late for stop in stops),
        "next_at": min(coming, default=None),
        "my_rooms": Shift.objects.in_wards([ward]).room_ids_of(request.user, now=now),
        "falls": follow_up.to_record(ward, now=now),
        "tasks": list(Task),
        "findings": [(found, found in Check.POSITIONS) for found in Check.Found],
        "longest_note": LONGEST_NOTE,
    }
    return render(request, "care/rounds.html", context)


@require_http_methods(["GET", "POST"])
def void(request: Request, check_id: int) -> HttpResponse:
    check = find(request, Check.objects.all(), check_id, Right.GIVE_CARE)
    form = VoidForm(request.POST or None, initial={"reason": _("Recorded for the wrong person")})
    if form.is_valid():
        with refusals_on(form):
            checks.void_check(check, **form.cleaned_data, by=request.user, now=timezone.now())
            done = _("That is taken back. If you saw someone else, record it for them now.")
            messages.success(request, done)
            return redirect("rounds", request.ward.pk)
    lead = _(
        "%(task)s for %(name)s, recorded by %(staff)s for %(time)s. "
        "It stays on their timeline, struck through, and no longer counts."
    )
    facts = {"task": check, "name": check.resident, "staff": check.by, "time": words.when(check.at)}
    return form_page(request, form, _("Take this back?"), lead % facts, _("Take it back"))
