"""A resident's agreement, and their data as a whole."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods

from harweb.access.rights import Right
from harweb.dashboard.forms import DayField, refusals_on
from harweb.dashboard.scope import Request, find_resident
from harweb.records.agreements import record_agreement
from recognition.models import Agreement

REVIEW_AFTER = timedelta(days=182)


class AgreementForm(forms.ModelForm[Agreement]):
    monitoring = forms.TypedChoiceField(
        choices=[("yes", "Agreed"), ("no", "Refused or withdrawn: stop collecting now")],
        coerce=lambda answer: answer == "yes",
        widget=forms.RadioSelect,
    )
    review_on = DayField(required=True)

    class Meta:
        model = Agreement
        fields = ["monitoring", "training", "basis", "decided_by", "reason", "review_on"]
        labels = {
            "training": "Their data may also be used to train models",
            "basis": "Whose decision",
            "decided_by": "Name of who agreed or decided",
        }
        help_texts = {"training": "A separate yes. Monitoring works without it.", "decided_by": ""}
        widgets = {"reason": forms.Textarea({"rows": 3})}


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
    if form.is_valid():
        with refusals_on(form):
            record_agreement(form.instance, by=request.user, now=timezone.now())
            messages.success(request, f"{form.instance}. It is in force now.")
            return redirect("agreement", resident.pk)
    history, stay = list(resident.agreements.select_related("recorded_by")), resident.stay
    context = {
        "resident": resident,
        "form": form,
        "agreements": history,
        "is_due": history and history[0].is_due(today),
        "room_sensors": stay and stay.room.sensors.exists(),
    }
    return render(request, "residents/agreement.html", context)
