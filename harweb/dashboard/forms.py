"""What all the pages' forms have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django import forms
from django.contrib import messages
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from devices.models import Room
from harweb.alerts.states import WrongMoveError
from harweb.core import words
from harweb.core.dates import check_year
from harweb.dashboard import moments
from pipeline.errors import InputError


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class MomentField(forms.DateTimeField):
    """A date and time in the home's zone."""

    default_validators = [check_year]

    def __init__(self, *, seconds: bool = False, **kwargs: Any) -> None:
        attrs = {"type": "datetime-local", "step": 1 if seconds else 60}
        layout = "%Y-%m-%dT%H:%M:%S" if seconds else "%Y-%m-%dT%H:%M"
        super().__init__(widget=moments.MomentInput(attrs, layout), **kwargs)

    def to_python(self, value: Any) -> datetime | None:
        try:
            return super().to_python(value)
        except forms.ValidationError as error:
            if error.code != "ambiguous_timezone":
                raise
            raise forms.ValidationError(
                _("The clocks go back that night, so this time comes twice. Choose which one.")
                if moments.repeated(value)
                else _("The clocks go forward that night, so there is no such time.")
            ) from None


class DayField(forms.DateField):
    default_validators = [check_year]

    def __init__(self, *, required: bool = False, **kwargs: Any) -> None:
        widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
        super().__init__(widget=widget, required=required, **kwargs)


class RoomField(forms.ModelChoiceField[Room]):
    """A choice of rooms, by ward and in the order of the corridor."""

    def offer(self, wards: Any) -> None:
        self.queryset = rooms = Room.objects.in_wards(wards).select_related("ward")
        groups: dict[str, list[tuple[int, str]]] = {}
        for room in sorted(rooms, key=lambda room: words.naturally(room.name)):
            groups.setdefault(room.ward.name, []).append((room.pk, str(room)))
        self.widget.choices = [("", _("Choose a room")), *sorted(groups.items())]


def form_page(
    request: HttpRequest, form: forms.BaseForm, title: str, lead: str, button: str
) -> HttpResponse:
    """Return a page that is one form with one button."""
    context = {"form": form, "title": title, "lead": lead, "button": button}
    return render(request, "form_page.html", context)


def clock_input() -> forms.TimeInput:
    return forms.TimeInput({"type": "time"}, "%H:%M")


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Show an action's refusal on the form that asked for it."""
    try:
        yield
    except (InputError, WrongMoveError) as error:
        form.add_error(None, str(error))


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except (InputError, WrongMoveError) as error:
        messages.error(request, str(error))
