"""The forms of what follows a fall."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from harweb.care import falls
from harweb.care.models import FallAction, FallRecord, ObservationPlan
from harweb.care.models.falls import Answer, Cause, Injury, Place, Told
from harweb.dashboard.forms import DayField
from harweb.reports.fall_story import Story

ONE_OF = {"place": Place, "witnessed": Answer, "head_struck": Answer, "injury": Injury}
SOME_OF = {"told": Told, "causes": Cause}
HELP: dict[str, Any] = {
    "injury": _(
        "Minor needs first aid. Moderate needs a doctor, stitches or a splint. "
        "Severe is a fracture, an injury inside the head, or one that needs surgery."
    ),
    "floor_minutes": _("As near as you know. Leave it empty if you can't tell."),
}


class ReasonForm(forms.Form):
    reason = forms.CharField(label=_("Why"), max_length=500)


class FallForm(forms.Form):
    def __init__(self, data: Any, fall: Story) -> None:
        record = fall.record or FallRecord()
        super().__init__(data, initial={name: getattr(record, name) for name in record.ANSWERS})
        if not fall.alert.resident:
            self.fields["resident"] = forms.ModelChoiceField(
                falls.may_have_fallen(fall.alert), label=_("Who fell"), widget=forms.RadioSelect
            )
        self.fields |= forms.fields_for_model(FallRecord, record.ANSWERS, help_texts=HELP)
        for name, field in self.fields.items():
            alike: dict[str, Any] = {
                "label": field.label,
                "help_text": field.help_text,
                "required": False,
            }
            if name in ONE_OF:
                self.fields[name] = forms.ChoiceField(
                    choices=ONE_OF[name].choices, widget=forms.RadioSelect, **alike
                )
            elif name in SOME_OF:
                self.fields[name] = forms.MultipleChoiceField(
                    choices=SOME_OF[name].choices, widget=forms.CheckboxSelectMultiple, **alike
                )
            elif isinstance(field.widget, forms.Textarea):
                field.widget.attrs["rows"] = 4 if name == "account" else 2
        if record.finished_at:
            label = _("Why you are changing a finished record")
            self.fields["reason"] = forms.CharField(label=label, max_length=500)


class ActionForm(forms.ModelForm[FallAction]):
    due_on = DayField(label=_("By when"))

    class Meta:
        model = FallAction
        fields = ["text", "owner", "due_on"]


class ObservationPlanForm(forms.Form):
    def __init__(self, data: Any, plan: ObservationPlan) -> None:
        super().__init__(data)
        limits = {
            "every_minutes": (_("Every (minutes)"), falls.LEAST_MINUTES, falls.MOST_MINUTES),
            "until_hours": (_("Until (hours after the fall)"), 1, falls.MOST_HOURS),
        }
        for n, step in enumerate([*plan.steps, *[{}] * falls.MOST_STEPS][: falls.MOST_STEPS]):
            for part, (label, least, most) in limits.items():
                self.initial[f"{part}-{n}"] = step.get(part)
                self.fields[f"{part}-{n}"] = forms.IntegerField(
                    label=label, min_value=least, max_value=most, required=False
                )

    def rows(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        numbers = range(falls.MOST_STEPS)
        return [(self[f"every_minutes-{n}"], self[f"until_hours-{n}"]) for n in numbers]

    def clean(self) -> None:
        for row in self.rows():
            empty = [field for field in row if not field.data]
            if len(empty) == 1:
                self.add_error(empty[0].name, _("Fill in both, or neither."))

    def steps(self) -> list[dict[str, int]]:
        pairs = ([self.cleaned_data[field.name] for field in row] for row in self.rows())
        return [{"every_minutes": every, "until_hours": until} for every, until in pairs if every]
