"""The filters above the list of alerts."""

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from harweb.alerts import search
from harweb.alerts.models.alerts import AlertQuerySet, rule_choices
from harweb.alerts.rules.base import HIGH, LOG, LOW, MEDIUM
from harweb.alerts.states import UNRESOLVED, Outcome, State
from harweb.dashboard.forms import DayField

ANY = ("", pgettext_lazy("no filter", "All"))
RESULTS = {
    "unresolved": (_("Not resolved"), Q(state__in=UNRESOLVED)),
    "resolved": (_("Resolved"), Q(state=State.RESOLVED)),
    **{outcome.value: (outcome.label, Q(outcome=outcome, voided=False)) for outcome in Outcome},
}


class AlertFilters(forms.Form):
    q = forms.CharField(max_length=search.LONGEST, required=False)
    kind = forms.ChoiceField(
        label=_("Alert"),
        choices=lambda: [ANY, *sorted(rule_choices(), key=lambda choice: choice[1])],
        required=False,
    )
    priority = forms.ChoiceField(
        label=_("Priority"),
        choices=[ANY, *((level, level.label) for level in (HIGH, MEDIUM, LOW, LOG))],
        required=False,
    )
    result = forms.ChoiceField(
        label=_("State"),
        choices=[ANY, *((name, label) for name, (label, _where) in RESULTS.items())],
        required=False,
    )
    first = DayField(label=_("First day"))
    last = DayField(label=_("Last day"))

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and last < first:
            self.add_error("last", _("The last day is before the first."))

    def folded(self) -> list[forms.BoundField]:
        """Return the fields that a phone folds away."""
        return [field for field in self if field.name != "q"]

    def folded_in_use(self) -> int:
        return sum(bool(field.data) for field in self.folded())

    def apply(self, alerts: AlertQuerySet) -> AlertQuerySet:
        if not self.is_valid():
            return alerts.none()
        given = self.cleaned_data
        lookups = {
            "kind": given["kind"],
            "priority": given["priority"],
            "occurred_at__date__gte": given["first"],
            "occurred_at__date__lte": given["last"],
        }
        alerts = alerts.filter(**{name: value for name, value in lookups.items() if value})
        if given["result"]:
            alerts = alerts.filter(RESULTS[given["result"]][1])
        return search.search(alerts, given["q"])
