"""Care plans to start from, by the risk of falling."""

from typing import TYPE_CHECKING, NamedTuple

from django.utils.translation import gettext_lazy as _
from msgspec.structs import replace

from harweb.alerts.rules import PLAN_RULES
from harweb.alerts.rules.base import NIGHT, Setting
from harweb.alerts.rules.exits import BED_EXIT, CHAIR_EXIT

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Settings = dict[str, Setting]


class Preset(NamedTuple):
    title: "StrOrPromise"
    summary: "StrOrPromise"
    settings: Settings

    def applied_to(self, plan: Settings) -> Settings:
        """A preset is about the risk of falling, and must not end the rounds that someone has."""
        return self.settings | {rule.name: plan[rule.name] for rule in PLAN_RULES if rule.is_round}


def _settings(risk: str) -> Settings:
    return {rule.name: getattr(rule.presets, risk) for rule in PLAN_RULES}


DEFAULT = _settings("standard")
_EXITS_AT_NIGHT = {
    rule.name: replace(DEFAULT[rule.name], start=NIGHT[0], end=NIGHT[1])
    for rule in (BED_EXIT, CHAIR_EXIT)
}
PRESETS = {
    "low": Preset(
        _("Low risk"),
        _("Walks safely alone. Exits are only logged; you hear if they stay out of bed at night."),
        _settings("low"),
    ),
    "night": Preset(
        _("Exits at night"),
        _("Safe by day, unsteady at night. Bed and chair exits sound from 22:00 to 07:00."),
        DEFAULT | _EXITS_AT_NIGHT,
    ),
    "standard": Preset(_("Standard"), _("You hear of every bed and chair exit."), DEFAULT),
    "high": Preset(
        _("High risk"),
        _("Should not get up alone. You hear as soon as they sit up."),
        _settings("high"),
    ),
}
