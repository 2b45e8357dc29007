"""The care plan as a form, with a few fields for each rule."""

from dataclasses import dataclass
from datetime import time
from typing import Any

from django import forms
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext

from harweb.alerts.presets import Settings
from harweb.alerts.rules import PLAN_RULES
from harweb.alerts.rules.base import NIGHT, UNITS, Priority, Rule, Setting
from harweb.alerts.rules.sentences import sentence
from harweb.dashboard.forms import clock_input
from pipeline.errors import InputError


class Hours(models.TextChoices):
    ALL = "all", gettext_lazy("Day and night")
    SOME = "some", gettext_lazy("Only some hours")


class DelayField(forms.FloatField):
    def __init__(self, rule: Rule) -> None:
        label = _("Every (%(unit)s)") if rule.is_round else _("After (%(unit)s)")
        super().__init__(label=label % {"unit": UNITS[rule.unit_s]})
        self.rule = rule
        self.widget.attrs["min"] = rule.least_delay_s / rule.unit_s
        self.widget.attrs["max"] = rule.most_delay_s / rule.unit_s

    def validate(self, value: float) -> None:
        super().validate(value)
        try:
            self.rule.check_delay(value, unit_s=self.rule.unit_s)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error


def _fields(rule: Rule) -> dict[str, forms.Field]:
    clock: dict[str, Any] = {"widget": clock_input(), "required": False}
    return {
        "priority": forms.ChoiceField(label=_("Priority"), choices=Priority.choices),
        **({} if rule.instant else {"delay": DelayField(rule)}),
        "hours": forms.ChoiceField(
            label=pgettext("hours of a rule", "When"), choices=Hours.choices
        ),
        "start": forms.TimeField(label=pgettext("time of day", "From"), **clock),
        "end": forms.TimeField(label=pgettext("time of day", "Until"), **clock),
    }


def as_typed(settings: Settings) -> dict[str, Any]:
    typed: dict[str, Any] = {}
    for rule in PLAN_RULES:
        own = settings[rule.name]
        delay, is_all_day = own.delay_s / rule.unit_s, own.start == own.end
        # Whoever narrows a rule's hours most often means the night.
        start, end = NIGHT if is_all_day else (own.start, own.end)
        values = {
            "priority": own.priority,
            "delay": int(delay) if delay.is_integer() else delay,
            "hours": Hours.ALL if is_all_day else Hours.SOME,
            "start": start,
            "end": end,
        }
        typed |= {f"{rule.name}-{part}": value for part, value in values.items()}
    return typed


@dataclass(frozen=True)
class Row:
    rule: Rule
    fields: dict[str, forms.BoundField]
    setting: Setting | None
    """None while one of its values is wrong."""
    is_changed: bool

    @property
    def sentence(self) -> str:
        return sentence(self.rule, self.setting) if self.setting else ""

    @property
    def has_errors(self) -> bool:
        return any(field.errors for field in self.fields.values())


class PlanForm(forms.Form):
    def __init__(self, data: Any, saved: Settings) -> None:
        super().__init__(data, initial=as_typed(saved))
        self.saved = saved
        self.parts = {rule: _fields(rule) for rule in PLAN_RULES}
        for rule, fields in self.parts.items():
            self.fields |= {f"{rule.name}-{part}": field for part, field in fields.items()}
        self.settings: Settings = {} if self.is_bound else saved
        """Once it is checked, the rules whose values are right."""

    def clean(self) -> None:
        for rule, parts in self.parts.items():
            names = {part: f"{rule.name}-{part}" for part in parts}
            if all(name in self.cleaned_data for name in names.values()):
                self._clean_rule(rule, **{p: self.cleaned_data[n] for p, n in names.items()})

    def _clean_rule(
        self,
        rule: Rule,
        priority: str,
        hours: str,
        start: time | None,
        end: time | None,
        delay: float = 0,
    ) -> None:
        if hours == Hours.ALL:
            start = end = time(0)
        elif start is None or end is None or start == end:
            refusal = _("Give two different times, or choose “Day and night”.")
            self.add_error(f"{rule.name}-hours", refusal)
            return
        self.settings[rule.name] = Setting(
            Priority(priority), round(delay * rule.unit_s), start, end
        )

    def rows(self, draft: Settings) -> list[Row]:
        """Return each rule as ``draft`` has it."""
        return [
            Row(
                rule,
                {part: self[f"{rule.name}-{part}"] for part in parts},
                draft.get(rule.name),
                draft.get(rule.name) != self.saved[rule.name],
            )
            for rule, parts in self.parts.items()
        ]
