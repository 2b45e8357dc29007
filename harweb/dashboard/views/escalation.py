"""How a ward's alerts reach people: the escalation chain and the wall displays."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from harweb.access import stations
from harweb.access.models import Station
from harweb.access.rights import Right
from harweb.alerts import contacts, delivery, transports
from harweb.alerts.models import Contact, Screen
from harweb.alerts.models.escalation import every_day
from harweb.board.on_shift import on_shift
from harweb.core.languages import language_choices
from harweb.dashboard.forms import clock_input, form_page, refusals_on
from harweb.dashboard.scope import Request, find, find_ward
from harweb.dashboard.views.language import LanguageForm
from harweb.forms.asking import ask_first
from harweb.forms.stale import editing


class ContactForm(forms.ModelForm[Contact]):
    minutes = forms.FloatField(
        label="Tell them after (minutes unclaimed)", min_value=0, max_value=240, initial=2
    )
    days = forms.TypedMultipleChoiceField(
        choices=list(WEEKDAYS_ABBR.items()),
        coerce=int,
        widget=forms.CheckboxSelectMultiple({"class": "chips days"}),
        required=False,
        help_text="With none chosen, every day. A night belongs to the day on which it begins.",
    )
    language = forms.ChoiceField(
        choices=lambda: [("", "English"), *language_choices()[1:]], required=False
    )
    field_order = ["name", "address", "minutes"]

    class Meta:
        model = Contact
        fields = [
            "name", "lowest_priority", "days", "hours_from", "hours_until", "language",
            "names_residents",
        ]  # fmt: skip
        labels = {"hours_from": "From", "hours_until": "Until"}
        widgets = {"hours_from": clock_input(), "hours_until": clock_input()}

    def clean_days(self) -> list[int]:
        return sorted(set(self.cleaned_data["days"])) or every_day()

    @property
    def chosen(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        return {"after_s": round(values.pop("minutes") * 60)} | values


class NewContactForm(ContactForm):
    class Meta(ContactForm.Meta):
        fields = ["address", *ContactForm.Meta.fields]

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        transports.check_address(address)
        return address


class StationForm(LanguageForm):
    name = forms.CharField(label="Where it hangs", max_length=100)
    field_order = ["name"]


class PairForm(forms.Form):
    code = forms.CharField(
        label=gettext_lazy("Code"),
        max_length=40,
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "characters"}),
    )


@require_GET
def page(request: Request, ward_id: int) -> HttpResponse:
    ward, now = find_ward(request, ward_id, Right.MANAGE_WARD), timezone.now()
    chain = ward.contacts.annotate(is_failing=Contact.failing(now))
    screens = list(Screen.live(now).filter(ward=ward).select_related("user"))
    sound_of = {s.user_id: s.sound_on for s in sorted(screens, key=lambda s: s.sound_on)}
    context: dict[str, Any] = {
        "contacts": [(contact, _hours(contact), contact.is_on_duty(now)) for contact in chain],
        "people": on_shift(ward.pk, now=now),
        "pushes": ward.pushes.exclude(alert=None).select_related("user", "alert__room")[:30],
        "stations": [(station, sound_of.get(station.user_id)) for station in ward.stations.all()],
        "screens": sorted({(str(s.user), sound_of[s.user_id]) for s in screens}),
        "deliveries": ward.deliveries.all()[:30],
    }
    return render(request, "alerts/escalation.html", context)


def _hours(contact: Contact) -> str:
    days = ", ".join(str(WEEKDAYS_ABBR[day]) for day in contact.days)
    days = "Every day" if contact.days == every_day() else days
    if contact.hours_from is None or contact.hours_until is None:
        return f"{days}, all day"
    return f"{days}, {contact.hours_from:%H:%M} to {contact.hours_until:%H:%M}"


@require_http_methods(["GET", "POST"])
def add_contact(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    form = NewContactForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            contact = Contact(ward=ward, **form.chosen)
            contacts.add_contact(contact, by=request.user, now=timezone.now())
            return redirect("reach", ward.pk)
    return form_page(request, form, "Add to the escalation chain", "", "Add")


@require_http_methods(["GET", "POST"])
def edit_contact(request: Request, contact_id: int) -> HttpResponse:
    contact = find(request, Contact.objects.all(), contact_id, Right.MANAGE_WARD)
    title, minutes = f"Change {contact}", {"minutes": contact.after_s / 60}
    form = editing(ContactForm(request.POST or None, instance=contact, initial=minutes))
    if form.is_valid():
        with refusals_on(form):
            contacts.change_contact(contact.pk, form.chosen, by=request.user, now=timezone.now())
            return redirect("reach", contact.ward_id)
    lead = f"By {contact.shown_address}. For another address, add a new contact."
    return form_page(request, form, title, lead, "Save")


@require_POST
def test_contact(request: Request, contact_id: int) -> HttpResponse:
    contact = find(request, Contact.objects.all(), contact_id, Right.MANAGE_WARD)
    delivery.queue_test(contact, by=request.user, now=timezone.now())
    messages.success(request, "A test is on its way. The list of messages shows how it went.")
    return redirect("reach", contact.ward_id)


@require_POST
def remove_contact(request: Request, contact_id: int) -> HttpResponse:
    contact = find(request, Contact.objects.all(), contact_id, Right.MANAGE_WARD)
    back, loss = reverse("reach", args=[contact.ward_id]), "They no longer hear of any alert."
    if question := ask_first(request, f"Remove {contact}?", loss, "Remove", back=back):
        return question
    contacts.remove_contact(contact, by=request.user, now=timezone.now())
    return redirect(back)


@require_http_methods(["GET", "POST"])
def add_station(request: Request, ward_id: int) -> HttpResponse:
    ward = find_ward(request, ward_id, Right.MANAGE_WARD)
    form = StationForm(request.POST or None)
    if form.is_valid():
        code = stations.add_station(ward, **form.cleaned_data, by=request.user, now=timezone.now())
        context = {"code": code, "address": request.build_absolute_uri("/pair/")}
        return render(request, "access/pairing_code.html", context)
    lead = "A wall display shows this ward's board and sounds its alerts, with nobody signed in."
    return form_page(request, form, "Add a wall display", lead, "Get a pairing code")


@require_POST
def remove_station(request: Request, station_id: int) -> HttpResponse:
    station = find(request, Station.objects.all(), station_id, Right.MANAGE_WARD)
    back = reverse("reach", args=[station.ward_id])
    loss = "It stops showing alerts at once, and sounds a warning until someone attends to it."
    if question := ask_first(request, f"Remove the display {station}?", loss, "Remove", back=back):
        return question
    stations.remove_station(station, by=request.user, now=timezone.now())
    return redirect(back)


@login_not_required
@require_http_methods(["GET", "POST"])
def pair(request: Request) -> HttpResponse:
    form = PairForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            key = stations.pair(form.cleaned_data["code"], now=timezone.now())
            logout(request)
            response = redirect("home")
            stations.remember(response, key)
            return response
    return render(request, "access/pair.html", {"form": form})
