"""My shift and my phones, and what a notification says back."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST

from devices.models import Room, Ward
from harweb.access.rights import Right, rights_of
from harweb.alerts import shifts
from harweb.alerts.models import Push, Shift
from harweb.alerts.notifications import replies, subscriptions
from harweb.alerts.states import WrongMoveError
from harweb.board.on_shift import on_shift
from harweb.core import words
from harweb.dashboard.context import frame
from harweb.dashboard.scope import Request, find, find_ward
from harweb.forms.asking import ask_first
from harweb.forms.stale import replacing


class RoomsForm(forms.Form):
    rooms = forms.ModelMultipleChoiceField(
        Room.objects.none(), required=False, widget=forms.CheckboxSelectMultiple({"class": "chips"})
    )

    def offer(self, ward: Ward) -> None:
        field = self.fields["rooms"]
        assert isinstance(field, forms.ModelMultipleChoiceField)
        field.label, field.queryset = _("Rooms"), ward.rooms.all()
        rooms = sorted(ward.rooms.all(), key=lambda room: words.naturally(room.name))
        if any(len(room.name) > 4 for room in rooms):
            field.widget.attrs["class"] = "chips wide"
        field.widget.choices = [(room.pk, room.name) for room in rooms]


@require_http_methods(["GET", "POST"])
def page(request: Request, ward_id: int) -> HttpResponse:
    ward, now = find_ward(request, ward_id, Right.GIVE_CARE), timezone.now()
    own = ward.shifts.going_on(now).filter(user=request.user).first()
    taken = {"rooms": list(own.rooms.all()) if own else []}
    form = RoomsForm(request.POST if request.method == "POST" else None, initial=taken)
    form.offer(ward)
    room_ids = sorted(room.pk for room in taken["rooms"])
    if replacing(form, room_ids, _("Your rooms are different now.")).is_valid():
        shifts.start_shift(ward, form.cleaned_data["rooms"], by=request.user, now=now)
        messages.success(request, _("Your rooms are saved."))
        return redirect("shift", ward.pk)
    context = {
        "shift": own,
        "form": form,
        "people": on_shift(ward.pk, now=now),
        "phones": [(phone, phone.state(now)) for phone in request.user.subscriptions.all()],
    }
    return render(request, "shifts/page.html", context)


@require_POST
def start(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.GIVE_CARE)
    shifts.start_shift(ward, by=request.user, now=timezone.now())
    return redirect("shift", ward.pk)


@require_POST
def end(request: Request, shift_id: int) -> HttpResponse:
    shift = find(request, Shift.objects.all(), shift_id, Right.GIVE_CARE)
    back = reverse("shift", args=[shift.ward_id])
    if shift.user != request.user:
        title = _("End the shift of %(name)s?") % {"name": shift.user}
        loss = _("Their phone gets no more alerts. Do this only if they have gone home.")
        if question := ask_first(request, title, loss, _("End shift"), back=back):
            return question
    shifts.end_shift(shift, by=request.user, now=timezone.now())
    return redirect(back)


@require_POST
def remove_phone(request: Request, subscription_id: int) -> HttpResponse:
    if Right.GIVE_CARE not in rights_of(request.user):
        raise Http404
    phone = get_object_or_404(request.user.subscriptions, pk=subscription_id)
    ward = frame(request)["ward"]
    back = reverse("shift", args=[ward.pk]) if ward else reverse("home")
    title, loss = _("Remove this phone?"), _("It gets no more alerts, even while you are on shift.")
    if question := ask_first(request, title, loss, _("Remove"), back=back):
        return question
    subscriptions.unsubscribe(phone, by=request.user, now=timezone.now())
    return redirect(back)


# The push's token says who is asking, so these two read no cookie that a forged request could use.


@csrf_exempt
@login_not_required
@require_POST
def shown(request: Request) -> HttpResponse:
    try:
        replies.note_shown(request.POST.get("token", ""), now=timezone.now())
    except Push.DoesNotExist:
        return HttpResponse(status=403)
    return HttpResponse(status=204)


@csrf_exempt
@login_not_required
@require_POST
def claim(request: Request) -> HttpResponse:
    try:
        replies.claim(request.POST.get("token", ""), now=timezone.now())
    except Push.DoesNotExist:
        return HttpResponse(status=403)
    except WrongMoveError as error:
        return JsonResponse({"detail": str(error)}, status=409)
    return HttpResponse(status=204)
