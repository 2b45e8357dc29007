"""The words that an alert, or a step of one, adds to its title. Stored codes must stay listed."""

from datetime import datetime

from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_noop as _

from harweb.alerts.states import VOID, Outcome, State
from harweb.core import words
from pipeline.phrases import Catalogue, Phrase, in_words
from pipeline.reasons import REASONS


def result_words(result: str) -> str:
    """Name an outcome, or the state of an alert that has none."""
    return str(dict([*Outcome.choices, *State.choices, (VOID, gettext("Void"))])[result])


def _outcome_changed(was: str, to: str) -> str:
    both = {"was": result_words(was), "to": result_words(to)}
    return gettext("Outcome: from “%(was)s” to “%(to)s”") % both


def _time_changed(was: str, to: str) -> str:
    before, after = (words.when(datetime.fromisoformat(at)) for at in (was, to))
    return gettext("Time: from %(was)s to %(to)s") % {"was": before, "to": after}


def _night_of_bathroom_visits(count: int, low: int, high: int) -> str:
    said = ngettext(
        "%(count)d bathroom visit; usually %(usual)s",
        "%(count)d bathroom visits; usually %(usual)s",
        count,
    )
    return said % {"count": count, "usual": words.between(str(low), str(high))}


def _night_of_risings(count: int, low: int, high: int) -> str:
    said = ngettext(
        "Got out of bed %(count)d time; usually %(usual)s",
        "Got out of bed %(count)d times; usually %(usual)s",
        count,
    )
    return said % {"count": count, "usual": words.between(str(low), str(high))}


def _night_of_restless_minutes(count: int, low: int, high: int) -> str:
    length, *usual = (words.minutes(own) for own in (count, low, high))
    said = gettext("Sitting up or out of bed for %(length)s; usually %(usual)s")
    return said % {"length": length, "usual": words.between(*usual)}


DETAILS: Catalogue = {
    **REASONS,
    "untaught": _("This room has not been taught yet, so a bed exit cannot be seen."),
    "left_a_guess": _("No bed sensor confirms this. They were still, in bed or in a chair."),
    "maybe_out_of_bed": _(
        "They got up, and have not been seen back in bed. "
        "Their sensors cannot tell the bed from the floor."
    ),
    "maybe_got_up": _(
        "They moved, and then went still. Their sensors cannot confirm that they are in bed."
    ),
    "maybe_out_of_chair": _("They left their chair, and have not been seen to sit or lie down."),
    "maybe_in_bathroom": _("They have not been seen to leave the bathroom."),
    "maybe_out_of_room": _("They have not been seen back in their room."),
    "unreported_fall": _("No sensor reported this fall."),
    "back_from_away": _(
        "Are they back? Their alerts are on again. If they are still away, answer False alarm."
    ),
    "change_of_in_bed_hours": _(
        "Time in bed: about %(lately).1f hours a day over the last %(days)d days. "
        "Usually %(low).1f to %(high).1f."
    ),
    "change_of_night_risings": _(
        "Night risings: about %(lately).0f a night over the last %(days)d days. "
        "Usually %(low).0f to %(high).0f."
    ),
    "change_of_active_minutes": _(
        "Time on their feet: about %(lately).0f minutes a day over the last %(days)d days. "
        "Usually %(low).0f to %(high).0f."
    ),
    "record_the_round": _("Record it under Rounds, and this closes by itself."),
    "night_of_bathroom_visits": _night_of_bathroom_visits,
    "night_of_risings": _night_of_risings,
    "night_of_restless_minutes": _night_of_restless_minutes,
    "told": _("To %(names)s."),
    "needs_help": _("%(name)s needs help."),
    "unclaimed": _("Nobody has claimed it."),
    "unresolved": _("It was claimed, but not resolved."),
    "no_sound": _("No screen in the ward has sound on."),
    "outcome": result_words,
    "outcome_changed": _outcome_changed,
    "time_changed": _time_changed,
    "with_admission": _("With the admission."),
    "why": _("Why: %(reason)s"),
}


def detail_words(phrase: Phrase) -> str:
    return in_words(phrase, DETAILS, gettext)
